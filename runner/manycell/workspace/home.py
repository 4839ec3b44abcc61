"""The tests' own home folder, so that cells share no `~/.cache` and cannot change the user's."""

import os
import shutil
import site
from collections.abc import Mapping
from pathlib import Path

from manycell.system.files import make_empty_folder, write_atomic

_GIT_CONFIG = "[user]\nname = manycell\nemail = manycell@example.invalid\n"

_VERSION_MANAGER_FOLDERS = {
    "RUSTUP_HOME": ".rustup",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
}
"""For each version manager, the variable that locates its folder, and that folder's default.

These managers put shims on PATH, which look for the real programs in the user's home folder.
"""
_TOOL_VERSIONS_FILE = ".tool-versions"
"""The file in the home folder from which asdf and mise read the default versions."""

_WINDOWS_FOLDERS = {
    "USERPROFILE": "",
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
}
"""The variables through which Windows programs find the home folder and the folders in it."""

HOME_FOLDER_VARIABLES = ("HOME", *_WINDOWS_FOLDERS)
"""The names of all variables that point to the home folder or into it."""


def list_home_variables(home: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to add to `env` so that programs take `home` for the home folder.

    The host's tools that live in the user's real home folder still start.
    """
    variables = {"HOME": str(home)}
    for variable, subfolder in _WINDOWS_FOLDERS.items():
        if variable in env:
            variables[variable] = str(home / subfolder)
    for variable, tool_folder in _list_tool_folders().items():
        if variable not in env and os.path.isdir(tool_folder):
            variables[variable] = tool_folder
    return variables


def _list_tool_folders() -> dict[str, str]:
    """Return the folders where the user's tools may be installed, by the variable for each."""
    users_home = Path(os.path.expanduser("~"))
    tool_folders = {}
    for variable, default in _VERSION_MANAGER_FOLDERS.items():
        tool_folders[variable] = os.environ.get(variable) or str(users_home / default)
    # Programs from `pip install --user` find their packages through this variable.
    tool_folders["PYTHONUSERBASE"] = site.getuserbase()
    return tool_folders


def create_test_home(home: Path, env: Mapping[str, str]) -> None:
    """Create a fresh home folder with a git identity, in the place of any earlier one."""
    make_empty_folder(home)
    write_atomic(home / ".gitconfig", _GIT_CONFIG)
    for variable, subfolder in _WINDOWS_FOLDERS.items():
        if variable in env:
            (home / subfolder).mkdir(parents=True, exist_ok=True)
    users_tool_versions = Path(os.path.expanduser("~"), _TOOL_VERSIONS_FILE)
    if os.path.isfile(users_tool_versions):
        shutil.copyfile(users_tool_versions, home / _TOOL_VERSIONS_FILE)
