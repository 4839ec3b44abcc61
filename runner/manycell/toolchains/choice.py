"""Choosing the toolchain for a cell."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from manycell.axes import COMPILER, CPU, CUDA, LIBC, Cell
from manycell.axes.cuda import find_newest_accepted_compiler
from manycell.axes.libc import Libc
from manycell.config.settings import NamedCompiler
from manycell.host import machine
from manycell.system.errors import Unavailable
from manycell.toolchains import apple, clang, gcc, installed, mingw, msvc, musl
from manycell.toolchains.base import CompilerRequest, Toolchain
from manycell.toolchains.clang_cl.toolchain import choose_clang_cl
from manycell.toolchains.cuda import ToolkitSource
from manycell.workspace.snapshot import FileList

_CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".hh", ".hpp", ".hxx", ".pyx")
"""The suffixes of the files for which a project may need a C++ compiler."""
_CHOOSERS_BY_FAMILY: dict[str, Callable[[CompilerRequest], Toolchain]] = {
    "clang": clang.choose_clang,
    "gcc": gcc.choose_gcc,
    "mingw": mingw.choose_mingw,
    "msvc": msvc.choose_msvc,
}


def choose_toolchain(
    cell: Cell,
    named: Mapping[str, NamedCompiler],
    root: Path,
    fortran: bool,
    host_tools: bool,
    toolkit: ToolkitSource | None,
    libc: Libc,
    source: FileList,
    windows_sdk: Path | None,
    accepts_host_compiler: Callable[[CompilerRequest], bool],
    cxx: bool | None = None,
) -> Toolchain:
    """Return the toolchain for a cell, or raise Unavailable if this host cannot build the cell.

    `named` is the matrix file's `compilers:`, whose paths start at `root`. `libc` is the C library
    that the cell or one of its instruments asks for, and `source` has the project's files.
    `cxx` says whether the project has C++, if that is not to be told from those.
    """
    platform = cell.platform
    family, version = cell[COMPILER]
    if cell[LIBC]:
        _check_libc_cell(cell, fortran)
    if family in named:
        return installed.locate_named_compiler(family, named[family], platform, root)

    request = CompilerRequest(
        platform=platform,
        family=family,
        version=version,
        newest_accepted=_find_version_limit(family, version, toolkit),
        fortran=fortran,
        host_tools=host_tools and not libc,
        libc=libc,
    )
    if family == "clang-cl":
        return choose_clang_cl(request, windows_sdk, has_cxx=bool(toolkit) or _has_cxx(cxx, source))
    if platform.os == "macos":
        return apple.choose_macos_toolchain(request)
    if platform.os == "linux" and machine.detect_host().os != "linux":
        raise Unavailable("Linux cells need a Linux host; run the cell on one, or in WSL")
    if toolkit and platform.os == "linux" and _has_too_new_glibc(request, toolkit):
        # conda-forge's compilers bring an older glibc.
        request = replace(request, host_tools=False)
    if not accepts_host_compiler(request):
        request = replace(request, host_tools=False)

    toolchain = _CHOOSERS_BY_FAMILY[family](request)
    if libc.is_musl:
        return musl.MuslToolchain(
            request=request, for_glibc=toolchain, has_cxx=_has_cxx(cxx, source)
        )
    return toolchain


def _has_cxx(setting: bool | None, source: FileList) -> bool:
    if setting is not None:
        return setting
    return not source.suffixes.isdisjoint(_CXX_SUFFIXES)


def _check_libc_cell(cell: Cell, fortran: bool) -> None:
    """Raise Unavailable if a cell combines `libc` with something that cannot go with it."""
    libc = cell[LIBC]
    if cell.platform != machine.detect_host() or cell[CPU]:
        raise Unavailable(
            f"{libc} cells run only on the host's own processor and width, with no emulator; "
            "run the cell on such a host"
        )
    if not cell[COMPILER].is_built_in or cell[CUDA]:
        raise Unavailable(
            f"{libc} cells take gcc or clang, and no CUDA; change the cell, or exclude it"
        )
    if fortran and libc.is_musl:
        raise Unavailable("there is no Fortran library for musl; exclude the cell")


def _find_version_limit(
    family: str, version: str | None, toolkit: ToolkitSource | None
) -> int | None:
    """Return the newest compiler version that a CUDA toolkit accepts, if there is a choice."""
    # With clang-cl, nvcc takes no part.
    if family == "clang-cl":
        return None
    # A year of Visual Studio still leaves a choice of toolsets.
    leaves_choice = not version or family == "msvc"
    if toolkit and leaves_choice:
        return find_newest_accepted_compiler(toolkit.version, family)
    return None


def _has_too_new_glibc(request: CompilerRequest, toolkit: ToolkitSource) -> bool:
    """Return whether the host's compiler brings headers of glibc that nvcc cannot read."""
    compiler = installed.find_host_compiler(replace(request, fortran=False))
    if not compiler or not compiler.cxx:
        return False
    return not toolkit.accepts_headers_of(compiler.cxx)
