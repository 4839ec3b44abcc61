"""From a cell to its toolchain."""

from collections.abc import Mapping
from pathlib import Path

from manycell.axes.cell import Cell
from manycell.axes.compiler import COMPILER
from manycell.axes.cuda import CUDA, surely_accepted
from manycell.config.settings import NamedCompiler
from manycell.host import machine
from manycell.system.errors import Unavailable
from manycell.toolchains import apple, clang, gcc, installed, mingw, msvc
from manycell.toolchains.base import Toolchain, Wanted

_FAMILIES = {"gcc": gcc.choose, "clang": clang.choose, "mingw": mingw.choose, "msvc": msvc.choose}


def choose(
    cell: Cell, named: Mapping[str, NamedCompiler], root: Path, *, fortran: bool
) -> Toolchain:
    """Unavailable if this host cannot build the cell."""
    platform, (family, version), toolkit = cell.platform, cell[COMPILER], cell[CUDA]
    if family in named:
        return installed.named(family, named[family], platform, root)
    newest = surely_accepted(toolkit, family) if toolkit and not version else None
    wanted = Wanted(platform, family, version, newest, fortran)
    if platform.os == "macos":
        return apple.choose(wanted)
    if platform.os == "linux" and machine.host().os != "linux":
        raise Unavailable("Linux cells need a Linux host; run the cell on one, or in WSL")
    return _FAMILIES[family](wanted)
