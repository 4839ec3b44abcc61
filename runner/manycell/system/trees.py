"""Functions that list the files below a folder."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

_SKIPPED_FOLDERS = (".git", ".manycell", ".nox")


def walk_files(top: Path) -> Iterator[Path]:
    """Yield the files below a folder in a fixed order, without tools' hidden folders.

    If `top` is a file, only that file is yielded.
    """
    if top.is_file():
        yield top
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if name not in _SKIPPED_FOLDERS)
        for name in sorted(names):
            if os.path.isfile(os.path.join(folder, name)):
                yield Path(folder, name)


def expand_glob(pattern: str, folder: Path) -> list[str]:
    """Return the paths that a glob matches, relative to a folder unless the glob is absolute.

    A wildcard matches no hidden name, and `**` follows no link, since links can form a loop.
    """
    if os.path.exists(folder / pattern):
        return [pattern]
    # The anchor is "/" or a drive for an absolute glob, and empty for a relative one.
    anchor = Path(pattern).anchor
    parts = [_collapse_stars(part) for part in Path(pattern).relative_to(anchor).parts]
    if not parts:
        return []

    hidden_globs = [part for part in parts if part.startswith(".")]
    top = folder / anchor
    matches = []
    for path in top.glob("/".join(parts)):
        relative = path.relative_to(top)
        if all(_is_allowed_name(name, hidden_globs) for name in relative.parts):
            matches.append(Path(anchor, relative).as_posix())
    return sorted(matches)


def _collapse_stars(part: str) -> str:
    """Turn `**.png` into `*.png`, since pathlib accepts `**` only as a whole part of a glob."""
    if part == "**":
        return part
    return re.sub(r"\*+", "*", part)


def _is_allowed_name(name: str, hidden_globs: list[str]) -> bool:
    """Return whether a name is not hidden, or a glob that starts with a dot has asked for it."""
    if not name.startswith("."):
        return True
    return any(fnmatchcase(name, glob) for glob in hidden_globs)
