"""From a cell to its toolchain."""

from collections.abc import Mapping
from pathlib import Path

from manycell.axes import COMPILER, Cell
from manycell.axes.cuda import CUDA, surely_accepted
from manycell.config.settings import NamedCompiler
from manycell.host import machine
from manycell.system.errors import Unavailable
from manycell.toolchains import apple, clang, gcc, installed, mingw, msvc
from manycell.toolchains.base import CompilerRequest, Toolchain

_FAMILIES = {"gcc": gcc.choose, "clang": clang.choose, "mingw": mingw.choose, "msvc": msvc.choose}


def choose(
    cell: Cell, named: Mapping[str, NamedCompiler], root: Path, fortran: bool, host_tools: bool
) -> Toolchain:
    """Unavailable if this host cannot build the cell."""
    platform, (family, version), toolkit = cell.platform, cell[COMPILER], cell[CUDA]
    if family in named:
        return installed.named(family, named[family], platform, root)
    newest = surely_accepted(toolkit, family) if toolkit and not version else None
    request = CompilerRequest(platform, family, version, newest, fortran, host_tools)
    if platform.os == "macos":
        return apple.choose(request)
    if platform.os == "linux" and machine.host().os != "linux":
        raise Unavailable("Linux cells need a Linux host; run the cell on one, or in WSL")
    return _FAMILIES[family](request)
