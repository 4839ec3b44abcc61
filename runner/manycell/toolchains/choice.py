"""From a cell to its toolchain."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from manycell.axes import COMPILER, CPU, CUDA, LIBC, Cell
from manycell.axes.cuda import find_newest_accepted_compiler
from manycell.axes.libc import Libc
from manycell.config.settings import NamedCompiler
from manycell.host import machine
from manycell.system.errors import Unavailable
from manycell.toolchains import installed
from manycell.toolchains.base import CompilerRequest, Toolchain
from manycell.toolchains.cuda import ToolkitSource
from manycell.workspace.snapshot import FileList


def choose(
    cell: Cell,
    named: Mapping[str, NamedCompiler],
    root: Path,
    fortran: bool,
    host_tools: bool,
    toolkit: ToolkitSource | None,
    libc: Libc,
    source: FileList,
    accepts_host_compiler: Callable[[CompilerRequest], bool],
) -> Toolchain:
    """Unavailable if this host cannot build the cell."""
    platform = cell.platform
    (family, version) = cell[COMPILER]
    if cell[LIBC] and (why := _why_not_with_libc(cell, fortran)):
        raise Unavailable(why)
    if family in named:
        return installed.named(family, named[family], platform, root)
    # A year of Visual Studio still leaves a choice of toolsets.
    is_open = not version or family == "msvc"
    newest = find_newest_accepted_compiler(toolkit.version, family) if toolkit and is_open else None
    request = CompilerRequest(
        platform, family, version, newest, fortran, host_tools and not libc, libc
    )
    if platform.os == "macos":
        from manycell.toolchains import apple

        return apple.choose(request)
    if platform.os == "linux" and machine.detect_host().os != "linux":
        raise Unavailable("Linux cells need a Linux host; run the cell on one, or in WSL")
    if toolkit and platform.os == "linux" and _has_too_new_glibc(request, toolkit):
        # conda-forge's compilers bring an older one.
        request = replace(request, host_tools=False)
    if not accepts_host_compiler(request):
        request = replace(request, host_tools=False)
    if libc.is_musl:
        from manycell.toolchains import musl

        has_cxx = not source.suffixes.isdisjoint(musl.CXX_ENDINGS)
        return musl.ForMusl(request, _of_family(request), has_cxx)
    return _of_family(request)


def _of_family(request: CompilerRequest) -> Toolchain:
    """Each family has a module of its name, which is imported only if a cell needs it."""
    toolchain: Toolchain = import_module(f"manycell.toolchains.{request.family}").choose(request)
    return toolchain


def _why_not_with_libc(cell: Cell, fortran: bool) -> str | None:
    libc = cell[LIBC]
    if cell.platform != machine.detect_host() or cell[CPU]:
        return f"{libc} cells run only on the host's own processor and width, with no emulator"
    if not cell[COMPILER].is_built_in or cell[CUDA]:
        return f"{libc} cells take gcc or clang, and no CUDA"
    return "there is no Fortran library for musl" if fortran and libc.is_musl else None


def _has_too_new_glibc(request: CompilerRequest, toolkit: ToolkitSource) -> bool:
    own = installed.find(replace(request, fortran=False))
    return bool(own and own.cxx and not toolkit.accepts_headers_of(own.cxx))
