"""Leaving no value from `pass_env` in a cell's folder."""

import mmap
import os
from contextlib import suppress
from pathlib import Path

from manycell.model.masking import forms_of
from manycell.pipeline.plan import Plan
from manycell.system.files import remove_path
from manycell.system.process import environment
from manycell.workspace.checkpoint import BACKUP_FOLDER


def scrub(plan: Plan) -> None:
    """Delete each file that holds one. The next run notices what its build lacks, and makes it."""
    if not (passed := environment.find_secrets(plan.settings.pass_env)):
        return
    # What every cell sees anyway, such as PATH, is no secret, and would be in every file.
    public = environment.get_basic_variables()
    forms = forms_of({name: value for name, value in passed.items() if name not in public})
    if not (secrets := [os.fsencode(form) for form in forms if form not in str(plan.work)]):
        return
    import zipfile

    for name in ("suites", "tmp", "home"):
        with suppress(OSError):
            remove_path(plan.work / name)
    for wheel in plan.folders.build_tree.glob("*.whl"):
        with suppress(OSError, zipfile.BadZipFile):
            with zipfile.ZipFile(wheel) as archive:
                contents = map(archive.read, archive.namelist())
                has_secret = any(secret in content for content in contents for secret in secrets)
            if has_secret:
                remove_path(plan.work / "venv")
                remove_path(plan.work / BACKUP_FOLDER)
                wheel.unlink()
    from manycell.runtimes.wine import runtime as wine

    # The cache sees no passed variable.
    from_cache = plan.work / "venv", plan.work / wine.SYSTEM_FOLDER
    for folder, folders, files in os.walk(plan.work):
        folders[:] = [name for name in folders if Path(folder, name) not in from_cache]
        for file in (Path(folder, name) for name in files):
            with suppress(OSError, ValueError):
                if _holds(file, secrets) and not wine.needs(file.relative_to(plan.work)):
                    file.unlink()


def _holds(file: Path, secrets: list[bytes]) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(secret) >= 0 for secret in secrets)
