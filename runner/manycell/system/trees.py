"""Listing the files below a folder, and telling what kind of file one is."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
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
