"""The tests' own home folder, so that cells share no `~/.cache` and cannot change the user's."""

import os
import shutil
import site
from collections.abc import Mapping
from pathlib import Path

from manycell.system.files import empty_folder, write_atomic

_GIT_CONFIG = "[user]\nname = manycell\nemail = manycell@example.invalid\n"
# These managers put small programs on PATH, which look for the real ones in the user's home.
_TOOL_HOMES = {
    "RUSTUP_HOME": ".rustup",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
}
_VERSION_FILE = ".tool-versions"
_WINDOWS_FOLDERS = {
    "USERPROFILE": "",
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
}
VARIABLES = ("HOME", *_WINDOWS_FOLDERS)


def list_home_variables(home: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that move the home of `env` there, and let the host's tools start."""
    users = Path(os.path.expanduser("~"))
    variables = {"HOME": str(home)}
    for name, folder in _WINDOWS_FOLDERS.items():
        if name in env:
            variables[name] = str(home / folder)
    tool_homes = {name: os.environ.get(name) or users / own for name, own in _TOOL_HOMES.items()}
    # For programs from `pip install --user`.
    tool_homes["PYTHONUSERBASE"] = site.getuserbase()
    for name, tool_home in tool_homes.items():
        if name not in env and os.path.isdir(tool_home):
            variables[name] = str(tool_home)
    return variables


def make_home(home: Path, env: Mapping[str, str]) -> None:
    """Make the folder anew, with a git identity."""
    empty_folder(home)
    write_atomic(home / ".gitconfig", _GIT_CONFIG)
    for name, folder in _WINDOWS_FOLDERS.items():
        if name in env:
            (home / folder).mkdir(parents=True, exist_ok=True)
    versions = Path(os.path.expanduser("~"), _VERSION_FILE)
    if os.path.isfile(versions):
        shutil.copyfile(versions, home / _VERSION_FILE)
