"""Listing the files below a folder, and telling what kind of file one is."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from manycell.system.elf import LAUNCHER
from manycell.system.patterns import lazy

_MAGIC = (b"\x7fELF", b"MZ=;", b"MZ\x90", b"MZx", b"\xcf\xfa\xed\xfe", b"!<arch>", LAUNCHER)
_OBJECT_ENDINGS = (".o", ".obj", ".gch", ".pch", ".mod")
_COMPILED = lazy(r"\.(c|cc|cpp|cxx|cu|f\d*|s)$", re.IGNORECASE)
_INCLUDED = lazy(r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc)$", re.IGNORECASE)
_SCRIPT = lazy(
    r"(CMakeLists\.txt|\.cmake|meson\.build|[Mm]akefile(\.\w+)?|\.mk|\.sh|\.m4|configure(\.ac|\.in)?)$"
)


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
    top, found = folder / anchor, []
    for path in top.glob("/".join(parts)) if parts else ():
        relative = path.relative_to(top)
        dotted = (name for name in relative.parts if name.startswith("."))
        if all(any(fnmatchcase(name, part) for part in hidden) for name in dotted):
            found.append(Path(anchor, relative).as_posix())
    return sorted(found)


def _read_start(file: Path | str) -> bytes:
    with suppress(OSError), open(file, "rb", buffering=0) as opened:
        return opened.read(32)
    return b""


def is_compiled(file: Path) -> bool:
    """Return whether a file is a program or a library, for any platform."""
    return _read_start(file).startswith(_MAGIC)


def is_compiler_output(file: Path | str) -> bool:
    """Return whether a file is a program, a library, an object or a precompiled header."""
    start = _read_start(file)
    # Text files have these endings too, such as a 3D model or go.mod.
    return start.startswith(_MAGIC) or (is_named_like_object(str(file)) and b"\0" in start)


def is_named_like_object(name: str) -> bool:
    return name.endswith(_OBJECT_ENDINGS)


def is_source(name: str) -> bool:
    """Whether a compiler reads such a file: C, C++, CUDA, Fortran or assembly, or a header."""
    return is_header(name) or bool(_COMPILED.search(name))


def is_header(name: str) -> bool:
    return bool(_INCLUDED.search(name))


def is_build_script(name: str) -> bool:
    """Return whether a file of that name tells a build what to do."""
    return bool(_SCRIPT.search(name))
