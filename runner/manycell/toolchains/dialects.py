"""How each kind of compiler spells the options that manycell itself gives."""

from dataclasses import dataclass, replace

from manycell.axes.cell import Cell
from manycell.axes.compiler import COMPILER


@dataclass(frozen=True)
class Dialect:
    """Each text is words with spaces between them. `{}` stands for a file or a folder."""

    types: dict[str, str]
    include: str
    library: str
    object_file: str
    shared_library: str
    wrapv: str = ""
    setuptools: str = ""
    """setuptools' name for the compiler, where it would take another by itself."""


def words(text: str, *paths: object) -> list[str]:
    return [word.format(path) for word in text.split() for path in paths]


_GNU = Dialect(
    types={
        "release": "-O3 -DNDEBUG",
        "debug": "-g",
        "relwithdebinfo": "-O2 -g -DNDEBUG",
        "minsizerel": "-Os -DNDEBUG",
    },
    include="-isystem{}",
    library="-L{}",
    object_file="-o {}",
    shared_library="-shared -O1 -o {}",
    wrapv="-fwrapv",
)
_MSVC = Dialect(
    types={
        "release": "/O2 /DNDEBUG",
        "debug": "/Od /Z7",
        "relwithdebinfo": "/O2 /Z7 /DNDEBUG",
        "minsizerel": "/O1 /DNDEBUG",
    },
    include="-I{}",
    library="/LIBPATH:{}",
    object_file="/nologo /Fo{}",
    shared_library="/nologo /LD /MD /Fe{}",
)
_BY_SYSTEM = {
    # ld looks for the libraries of libraries only where it is told.
    "linux": replace(
        _GNU, library="-L{} -Wl,-rpath-link,{}", shared_library=f"{_GNU.shared_library} -fPIC -ldl"
    ),
    "windows": replace(
        _GNU, shared_library=f"{_GNU.shared_library} -static-libgcc", setuptools="mingw32"
    ),
}


def of(cell: Cell) -> Dialect:
    return _MSVC if cell[COMPILER].family == "msvc" else _BY_SYSTEM.get(cell.platform.os, _GNU)
