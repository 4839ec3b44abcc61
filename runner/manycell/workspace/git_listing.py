"""Asking git which files it tracks, and which it ignores."""

import os
import posixpath
from pathlib import Path

from msgspec import Struct

from manycell.system.process import environment, read_output

# They say where the user's own list of ignored names is.
_GIT_SETTINGS = ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")


class GitListing(Struct, frozen=True):
    """What git knows of the files below one folder. Paths are absolute, with forward slashes."""

    tracked: set[str]
    tracked_folders: set[str]
    ignored: set[str]
    """A folder that is ignored whole stands for all that it holds."""


def _ask_git(folder: Path | str, *words: str) -> str | None:
    # A repository's settings can name a program as its monitor, and only reading runs none.
    command = ["git", "-c", "core.fsmonitor=", "-C", str(folder), *words]
    output = read_output(command, environment.matching(_GIT_SETTINGS))
    return None if output is None else os.fsdecode(output)


def find_top(folder: Path) -> Path | None:
    """Return the top of a folder's repository. A folder that git ignores whole has none."""
    answer = _ask_git(folder, "rev-parse", "--show-toplevel")
    if not answer:
        return None
    top = Path(answer.removesuffix("\n")).resolve()
    if not folder.is_relative_to(top):
        return None
    if top == folder or _ask_git(folder, "ls-files", "--cached"):
        return top
    is_ignored = not _ask_git(folder, "ls-files", "--others", "--exclude-standard")
    return None if is_ignored else top


def list_folder(folder: str) -> GitListing | None:
    """Return None where git has no answer."""
    tracked = _list_paths(folder, "--cached")
    ignored = _list_paths(folder, "--others", "--ignored", "--exclude-standard", "--directory")
    if tracked is None or ignored is None:
        return None
    folders: set[str] = set()
    for path in tracked:
        parent = posixpath.dirname(path)
        while parent not in folders:
            folders.add(parent)
            parent = posixpath.dirname(parent)
    return GitListing(tracked, folders, ignored)


def _list_paths(folder: str, *options: str) -> set[str] | None:
    answer = _ask_git(folder, "ls-files", "-z", *options)
    if answer is None:
        return None
    prefix = folder.removesuffix("/")
    return {f"{prefix}/{name.removesuffix('/')}" for name in answer.split("\0") if name}
