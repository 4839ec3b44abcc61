"""Asking git which files it tracks, and which it ignores."""

import os
import posixpath
from pathlib import Path

from msgspec import Struct

from manycell.system.process import environment, read_raw_output

_GIT_CONFIG_VARIABLES = ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")
"""The variables through which git finds the user's global list of ignored names."""


class GitListing(Struct, frozen=True):
    """What git knows about the files below one folder. Paths are absolute, with forward slashes."""

    tracked: set[str]
    tracked_folders: set[str]
    """The folders that hold a tracked file, at any depth."""
    ignored: set[str]
    """The ignored paths. A folder that is ignored as a whole is listed without its contents."""


def find_git_top(folder: Path) -> Path | None:
    """Return the top folder of the repository that a folder belongs to, if any.

    A folder whose contents git ignores altogether does not belong to the repository around it.
    """
    output = _run_git(folder, "rev-parse", "--show-toplevel")
    if not output:
        return None
    top = Path(output.removesuffix("\n")).resolve()
    if not folder.is_relative_to(top):
        return None
    if folder != top and _is_wholly_ignored(folder):
        return None
    return top


def _is_wholly_ignored(folder: Path) -> bool:
    """Return whether a folder holds neither a tracked file nor a file that could be added."""
    tracked = _run_git(folder, "ls-files", "--cached")
    if tracked:
        return False
    untracked = _run_git(folder, "ls-files", "--others", "--exclude-standard")
    return not untracked


def read_git_listing(folder: str) -> GitListing | None:
    """Return the tracked and the ignored paths below a folder, or None if git fails."""
    tracked = _list_paths(folder, "--cached")
    ignored = _list_paths(folder, "--others", "--ignored", "--exclude-standard", "--directory")
    if tracked is None or ignored is None:
        return None

    tracked_folders: set[str] = set()
    for path in tracked:
        parent = posixpath.dirname(path)
        while parent not in tracked_folders:
            tracked_folders.add(parent)
            parent = posixpath.dirname(parent)
    return GitListing(tracked, tracked_folders, ignored)


def _list_paths(folder: str, *options: str) -> set[str] | None:
    """Return the absolute paths that `git ls-files` lists with these options, or None on error."""
    output = _run_git(folder, "ls-files", "-z", *options)
    if output is None:
        return None
    prefix = folder.removesuffix("/")
    return {f"{prefix}/{name.removesuffix('/')}" for name in output.split("\0") if name}


def _run_git(folder: Path | str, *args: str) -> str | None:
    """Return the output of a git command in a folder, or None if the command fails."""
    # A repository's settings can name any program as its file system monitor. Merely reading a
    # project must not run that program.
    command = ["git", "-c", "core.fsmonitor=", "-C", str(folder), *args]
    output = read_raw_output(command, environment.select_variables(_GIT_CONFIG_VARIABLES))
    if output is None:
        return None
    return os.fsdecode(output)
