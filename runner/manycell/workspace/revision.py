"""Identifying the project that a run tests, and its commit."""

import re
from pathlib import Path
from typing import NamedTuple

from manycell.system.files import read_text
from manycell.system.keys import compute_key
from manycell.system.process import query_program
from manycell.workspace import file_kinds

_PROJECT_NAME_PATTERNS = {
    # Example: name = "demo", on any line of the [project] table
    "pyproject.toml": r"""^\[project\]\s*\n(?:(?!\[).*\n)*?name\s*=\s*["']([^"']+)""",
    # Example: project(demo C)
    "CMakeLists.txt": r'(?i)^\s*project\s*\(\s*"?([\w.+-]+)["\s)]',
    # Example: project('demo', 'c')
    "meson.build": r"^\s*project\s*\(\s*'([^']+)",
    # Example: AC_INIT([demo], [1.0])
    "configure.ac": r"^AC_INIT\(\s*\[?([\w .+-]+)\]?\s*,",
}
_MAX_TITLE_LENGTH = 200
_UNTRACKED_MARK = "??"
"""The start of an untracked file's line in the output of `git status --porcelain`."""


class Revision(NamedTuple):
    """The state of a project's git checkout."""

    commit: str | None = None
    """The hash of HEAD, or None if the project is not in git."""
    title: str = ""
    """The first line of the commit message."""
    dirty: bool = False
    """Whether a tracked file has been changed, or an untracked source file added."""
    untracked: str = ""
    """A hash of the names of the untracked files, or empty if there are none."""


def find_project_name(root: Path) -> str:
    """Return the name that the project's build files declare, or else the name of its folder."""
    for file_name, pattern in _PROJECT_NAME_PATTERNS.items():
        build_file = root / file_name
        if not build_file.is_file():
            continue
        match = re.search(pattern, read_text(build_file), re.MULTILINE)
        if match:
            return match[1].strip()
    return root.name


def read_revision(root: Path) -> Revision:
    """Return the commit that is checked out in a folder, and whether the files differ from it."""
    # A repository further up may track nothing in this folder.
    if not _probe_git(root, "ls-tree", "--name-only", "HEAD"):
        return Revision()

    last_commit = _probe_git(root, "log", "-1", "--no-show-signature", "--format=%H %s") or ""
    commit, _, title = last_commit.partition(" ")
    revision = Revision(commit=commit or None, title=title[:_MAX_TITLE_LENGTH])

    status = _probe_git(root, "status", "--porcelain", "--untracked-files=all")
    if status is None:
        return revision._replace(dirty=True)
    status_lines = [line for line in status.splitlines() if ".manycell/" not in line]
    untracked_lines = [line for line in status_lines if line.startswith(_UNTRACKED_MARK)]
    return revision._replace(
        dirty=any(_is_relevant_change(line) for line in status_lines),
        untracked=compute_key(untracked_lines) if untracked_lines else "",
    )


def _probe_git(folder: Path, *args: str) -> str | None:
    # Without this option, `git status` would rewrite the user's index.
    return query_program(["git", "--no-optional-locks", "-C", folder, *args])


def _is_relevant_change(status_line: str) -> bool:
    """Return whether a line of `git status --porcelain` makes the checkout dirty.

    CI leaves caches and artifacts in its checkout, so an untracked file counts only if it is code.
    """
    if not status_line.startswith(_UNTRACKED_MARK):
        return True
    # The line ends with the file's name, which git puts in quotes if it is unusual.
    unquoted_line = status_line.rstrip('"')
    return file_kinds.is_source(unquoted_line) or unquoted_line.endswith(".py")
