"""How each kind of compiler spells the options that manycell itself gives."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import COMPILER, Cell
from manycell.driver.orders import SortedFlags
from manycell.system.keys import compute_key
from manycell.toolchains import flag_sorting


class BuildType(NamedTuple):
    """One build type, such as `release`, in the words of each tool."""

    cmake: str
    """Its name as CMAKE_BUILD_TYPE."""
    meson: str
    """Its name as Meson's `buildtype`."""
    gnu_flags: str
    """Its flags for gcc and clang."""
    cl_flags: str
    """Its flags for MSVC."""


BUILD_TYPES = {
    "release": BuildType(
        cmake="Release", meson="release", gnu_flags="-O3 -DNDEBUG", cl_flags="/O2 /DNDEBUG"
    ),
    "debug": BuildType(cmake="Debug", meson="debug", gnu_flags="-g", cl_flags="/Od /Z7"),
    "relwithdebinfo": BuildType(
        cmake="RelWithDebInfo",
        meson="debugoptimized",
        gnu_flags="-O2 -g -DNDEBUG",
        cl_flags="/O2 /Z7 /DNDEBUG",
    ),
    "minsizerel": BuildType(
        cmake="MinSizeRel", meson="minsize", gnu_flags="-Os -DNDEBUG", cl_flags="/O1 /DNDEBUG"
    ),
}


class Dialect(Struct, frozen=True):
    """The flags and the habits of one kind of compiler.

    Flags are separated by spaces. In a template, `{}` stands for a file or a folder.
    """

    get_type_flags: Callable[[BuildType], str]
    """A function that returns the flags for a build type."""
    sort_flags: Callable[[Sequence[str]], SortedFlags]
    """A function that sorts the matrix's flags by where the driver puts them."""
    drop_warning_flags: Callable[[Sequence[str]], list[str]]
    include_template: str
    """The template that adds a folder of a dependency's headers."""
    library_template: str
    """The template that adds a folder of libraries."""
    object_file_template: str
    """The template that names the object file to write."""
    shared_library_template: str
    """The template that builds one of manycell's own helpers as a shared library."""
    wrapv: str = ""
    """The flag that makes signed overflow wrap around, if there is one."""
    setuptools_compiler: str = ""
    """setuptools' name for the compiler, where it would take another by itself."""
    takes_cl_flags: bool = False
    """Whether it has the command line of MSVC, whose linker is a program of its own."""
    has_nmake: bool = False
    """Whether a build may start nmake."""
    has_servers: bool = False
    """Whether its tools leave a process running that later builds use."""


_GNU = Dialect(
    get_type_flags=lambda build_type: build_type.gnu_flags,
    sort_flags=flag_sorting.sort_flags,
    drop_warning_flags=flag_sorting.drop_warning_flags,
    include_template="-isystem{}",
    library_template="-L{}",
    object_file_template="-o {}",
    shared_library_template="-shared -O1 -o {}",
    wrapv="-fwrapv",
)
_GNU_FOR_LINUX = replace(
    _GNU,
    # ld looks for the libraries of libraries only where it is told.
    library_template="-L{} -Wl,-rpath-link,{}",
    shared_library_template=f"{_GNU.shared_library_template} -fPIC -ldl",
)
_GNU_FOR_WINDOWS = replace(
    _GNU,
    shared_library_template=f"{_GNU.shared_library_template} -static-libgcc",
    setuptools_compiler="mingw32",
)
_MSVC = Dialect(
    get_type_flags=lambda build_type: build_type.cl_flags,
    sort_flags=flag_sorting.sort_cl_flags,
    drop_warning_flags=flag_sorting.drop_cl_warning_flags,
    include_template="-I{}",
    library_template="/LIBPATH:{}",
    object_file_template="/nologo /Fo{}",
    shared_library_template="/nologo /LD /MD /Fe{}",
    takes_cl_flags=True,
    has_nmake=True,
    has_servers=True,
)


def get_dialect(cell: Cell) -> Dialect:
    """Return the dialect of a cell's compiler."""
    if cell[COMPILER].takes_cl_flags:
        return _MSVC
    if cell.platform.os == "linux":
        return _GNU_FOR_LINUX
    if cell.platform.os == "windows":
        return _GNU_FOR_WINDOWS
    return _GNU


def expand_flag_template(text: str, *paths: object) -> list[str]:
    """Return the flags of a dialect's template, each of them once for each path."""
    flags = []
    for word in text.split():
        flags += [word.format(path) for path in paths]
    return flags


def make_private_server_variables(cell: Cell, work: Path) -> dict[str, str]:
    """Return the variables that keep a cell from sharing MSVC's server processes with others.

    mspdbsrv and MSBuild's nodes die with the job that started them, and would fail the builds of
    other cells that had found them running. The values differ for each cell, and belong in no key.
    """
    if not get_dialect(cell).has_servers:
        return {}
    return {
        "_MSPDBSRV_ENDPOINT_": f"manycell-{compute_key(work)}",
        "MSBUILDDISABLENODEREUSE": "1",
    }
