"""Keeping pytest from the settings in the user's folders, which lie above the cell's copy."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from manycell.suites.context import SuiteContext
from manycell.system.files import read_text, write_atomic
from manycell.workspace.folders import CellFolders

# For each file name, a regex that the content must match for pytest to read its settings there.
_SECTIONS = {
    "pytest.ini": "",
    ".pytest.ini": "",
    "pytest.toml": "",
    ".pytest.toml": "",
    "pyproject.toml": r"\[tool\.pytest|^\s*pytest\.\w+",
    "tox.ini": r"^\[pytest\]",
    "setup.cfg": r"^\[tool:pytest\]",
}
_CONFIG_OPTIONS = ("-c", "--config-file", "--rootdir")


def find_pytest_settings(folder: Path) -> list[Path]:
    """Return the files of a folder that may hold pytest's settings."""
    return [folder / name for name in _SECTIONS if os.path.isfile(folder / name)]


def list_confining_options(context: SuiteContext, paths: Iterable[str]) -> list[str]:
    """Return the options that keep pytest from settings outside the copy, if it would take any."""
    testbed = context.testbed
    folders = testbed.folders
    words = [
        *context.suite.args,
        *context.pytest.arguments,
        *testbed.env.get("PYTEST_ADDOPTS", "").split(),
    ]
    if any(word.startswith(_CONFIG_OPTIONS) for word in words):
        return []
    searched = _list_searched_folders(paths, folders)
    if any(map(_has_settings, searched)) or not any(map(_has_settings, folders.work.parents)):
        return []
    empty_settings = context.folder / "pytest.ini"
    write_atomic(empty_settings, "[pytest]\n")
    root = testbed.runtime.spell_path(next(filter(_is_package, searched), folders.project))
    return [
        "-c",
        testbed.runtime.spell_path(empty_settings),
        f"--rootdir={root}",
        f"--confcutdir={root}",
    ]


def _list_searched_folders(paths: Iterable[str], folders: CellFolders) -> list[Path]:
    """Return the folders of the copy in which pytest looks for settings, given these arguments."""
    starts = [Path(os.path.normpath(folders.project / path.partition("::")[0])) for path in paths]
    searched = []
    for start in starts or [folders.project]:
        searched += [start, *start.parents]
    return [folder for folder in dict.fromkeys(searched) if folder.is_relative_to(folders.copy)]


def _has_settings(folder: Path) -> bool:
    files = find_pytest_settings(folder)
    return any(re.search(_SECTIONS[file.name], read_text(file), re.MULTILINE) for file in files)


def _is_package(folder: Path) -> bool:
    return (folder / "pyproject.toml").exists() or (folder / "setup.py").exists()
