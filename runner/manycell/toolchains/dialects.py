"""How each kind of compiler spells the options that manycell itself gives."""

from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import COMPILER, Cell
from manycell.system.keys import compute_key


class BuildType(NamedTuple):
    cmake: str
    meson: str
    gnu: str
    cl: str


BUILD_TYPES = {
    "release": BuildType("Release", "release", "-O3 -DNDEBUG", "/O2 /DNDEBUG"),
    "debug": BuildType("Debug", "debug", "-g", "/Od /Z7"),
    "relwithdebinfo": BuildType(
        "RelWithDebInfo", "debugoptimized", "-O2 -g -DNDEBUG", "/O2 /Z7 /DNDEBUG"
    ),
    "minsizerel": BuildType("MinSizeRel", "minsize", "-Os -DNDEBUG", "/O1 /DNDEBUG"),
}


class Dialect(Struct, frozen=True):
    """Each text is words with spaces between them. `{}` stands for a file or a folder."""

    type_flags: Callable[[BuildType], str]
    include: str
    library: str
    object_file: str
    shared_library: str
    wrapv: str = ""
    setuptools: str = ""
    """setuptools' name for the compiler, where it would take another by itself."""
    reads_cl_variables: bool = False
    """Whether its tools take flags from _CL_ and _LINK_."""
    has_nmake: bool = False
    has_servers: bool = False
    """Whether its tools leave a process running that later builds use."""


def words(text: str, *paths: object) -> list[str]:
    return [word.format(path) for word in text.split() for path in paths]


_GNU = Dialect(attrgetter("gnu"), "-isystem{}", "-L{}", "-o {}", "-shared -O1 -o {}", "-fwrapv")
_MSVC = Dialect(
    attrgetter("cl"),
    "-I{}",
    "/LIBPATH:{}",
    "/nologo /Fo{}",
    "/nologo /LD /MD /Fe{}",
    reads_cl_variables=True,
    has_nmake=True,
    has_servers=True,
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


def own_servers(cell: Cell, work: Path) -> dict[str, str]:
    """Variables for one cell alone, which belong in no key.

    mspdbsrv and MSBuild's nodes die with the job that started them, and would fail the builds of
    other cells that had found them running.
    """
    variables = {
        "_MSPDBSRV_ENDPOINT_": f"manycell-{compute_key(work)[:16]}",
        "MSBUILDDISABLENODEREUSE": "1",
    }
    return variables if of(cell).has_servers else {}
