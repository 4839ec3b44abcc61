"""Making sure that no value from `pass_env` stays behind in a cell's folder."""

import mmap
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from manycell.model.masking import index_secret_spellings
from manycell.pipeline.plan import Plan
from manycell.runtimes.wine import runtime as wine
from manycell.system.files import remove_path
from manycell.system.process import environment
from manycell.workspace.checkpoint import BACKUP_FOLDER

# The folders that only tests write to, and that no later run needs.
_SCRATCH_FOLDERS = ("suites", "tmp", "home")
_VENV_FOLDER = "venv"


def delete_files_with_secrets(plan: Plan) -> None:
    """Delete each file in a cell's folder that holds a secret.

    The next run notices what its build lacks, and makes it again.
    """
    secrets = _list_secret_bytes(plan)
    if not secrets:
        return
    for name in _SCRATCH_FOLDERS:
        with suppress(OSError):
            remove_path(plan.work / name)

    for wheel in plan.folders.build_tree.glob("*.whl"):
        with suppress(OSError, zipfile.BadZipFile):
            if _has_secret_in_wheel(wheel, secrets):
                # The virtualenv has the wheel's content, and the backups have the wheel itself.
                remove_path(plan.work / _VENV_FOLDER)
                remove_path(plan.work / BACKUP_FOLDER)
                wheel.unlink()

    for file in _walk_cells_own_files(plan.work):
        # mmap raises ValueError for an empty file.
        with suppress(OSError, ValueError):
            if _has_secret_in_file(file, secrets) and not wine.is_wine_file(
                file.relative_to(plan.work)
            ):
                file.unlink()


def _list_secret_bytes(plan: Plan) -> list[bytes]:
    """Return each form in which a file could hold the value of a passed variable."""
    passed = environment.find_secrets(plan.settings.pass_env)
    # What every cell sees anyway, such as PATH, is no secret, and would be in every file.
    public_names = environment.get_basic_variables()
    secret_variables = {name: value for name, value in passed.items() if name not in public_names}
    # The same goes for any part of the path of the cell's folder.
    forms = [
        form for form in index_secret_spellings(secret_variables) if form not in str(plan.work)
    ]
    return [os.fsencode(form) for form in forms]


def _walk_cells_own_files(work: Path) -> Iterator[Path]:
    """Yield the files in a cell's folder, except those from the cache, which sees no secret."""
    folders_from_cache = (work / _VENV_FOLDER, work / wine.SYSTEM_FOLDER)
    for folder, subfolders, file_names in os.walk(work):
        subfolders[:] = [
            name for name in subfolders if Path(folder, name) not in folders_from_cache
        ]
        for name in file_names:
            yield Path(folder, name)


def _has_secret_in_wheel(wheel: Path, secrets: Sequence[bytes]) -> bool:
    """Return whether a wheel holds a secret, which its compression would hide from a search."""
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            content = archive.read(name)
            if any(secret in content for secret in secrets):
                return True
    return False


def _has_secret_in_file(file: Path, secrets: Sequence[bytes]) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(secret) >= 0 for secret in secrets)
