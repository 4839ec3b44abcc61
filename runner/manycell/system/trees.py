"""Listing the files below a folder."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path


def walk(top: Path) -> Iterator[Path]:
    """Yield the files below a folder in a fixed order, without tools' hidden folders."""
    if top.is_file():
        yield top
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if name not in (".git", ".manycell", ".nox"))
        for name in sorted(names):
            if os.path.isfile(os.path.join(folder, name)):
                yield Path(folder, name)


def expand_glob(pattern: str, folder: Path) -> list[str]:
    """Return the paths that a glob matches, relative to a folder unless the glob is absolute.

    A wildcard matches no hidden name, and `**` follows no link, since links can form a loop.
    """
    if os.path.exists(folder / pattern):
        return [pattern]
    anchor = Path(pattern).anchor
    parts = Path(pattern).relative_to(anchor).parts
    parts = tuple(part if part == "**" else re.sub(r"\*+", "*", part) for part in parts)
    hidden = [part for part in parts if part.startswith(".")]
    top = folder / anchor
    found = []
    for path in top.glob("/".join(parts)) if parts else ():
        relative = path.relative_to(top)
        dotted = (name for name in relative.parts if name.startswith("."))
        if all(any(fnmatchcase(name, part) for part in hidden) for name in dotted):
            found.append(Path(anchor, relative).as_posix())
    return sorted(found)
