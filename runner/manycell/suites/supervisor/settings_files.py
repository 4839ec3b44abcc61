"""pytest looks for its settings in all folders above the tests, and the user's are among those."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from manycell.suites.base import SuiteContext
from manycell.system.files import read_text, write_atomic

# By its name, what a file must hold for pytest to take it.
_SECTIONS = {
    "pytest.ini": "",
    ".pytest.ini": "",
    "pytest.toml": "",
    ".pytest.toml": "",
    "pyproject.toml": r"\[tool\.pytest|^\s*pytest\.\w+",
    "tox.ini": r"^\[pytest\]",
    "setup.cfg": r"^\[tool:pytest\]",
}
_OWN_CHOICE = ("-c", "--config-file", "--rootdir")


def pytest_settings(folder: Path) -> list[Path]:
    """Return the files of a folder that may hold pytest's settings."""
    return [folder / name for name in _SECTIONS if os.path.isfile(folder / name)]


def options(run: SuiteContext, paths: Iterable[str]) -> list[str]:
    """Return those that keep pytest from settings outside the copy, if it would take any."""
    folders = run.folders
    words = [*run.suite.args, *run.pytest_args, *run.env.get("PYTEST_ADDOPTS", "").split()]
    starts = [Path(os.path.normpath(folders.project / path.partition("::")[0])) for path in paths]
    searched = [
        folder for start in starts or [folders.project] for folder in (start, *start.parents)
    ]
    inside = [folder for folder in dict.fromkeys(searched) if folder.is_relative_to(folders.copy)]
    if any(word.startswith(_OWN_CHOICE) for word in words) or any(map(_has_settings, inside)):
        return []
    if not any(map(_has_settings, folders.work.parents)):
        return []
    write_atomic(empty := run.folder / "pytest.ini", "[pytest]\n")
    root = run.runtime.path(next(filter(_is_package, inside), folders.project))
    return ["-c", run.runtime.path(empty), f"--rootdir={root}", f"--confcutdir={root}"]


def _has_settings(folder: Path) -> bool:
    files = pytest_settings(folder)
    return any(re.search(_SECTIONS[file.name], read_text(file), re.MULTILINE) for file in files)


def _is_package(folder: Path) -> bool:
    return (folder / "pyproject.toml").exists() or (folder / "setup.py").exists()
