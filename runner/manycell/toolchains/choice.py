"""From a cell's axes to its toolchain."""

from collections.abc import Mapping
from pathlib import Path

from manycell.config.settings import NamedCompiler
from manycell.host import machine
from manycell.platforms import cuda
from manycell.platforms.axes import split_compiler
from manycell.platforms.platform import Platform
from manycell.system.errors import Unavailable
from manycell.toolchains import apple, clang, gcc, installed, mingw, msvc
from manycell.toolchains.base import Toolchain, Wanted

_FAMILIES = {"gcc": gcc.choose, "clang": clang.choose, "mingw": mingw.choose, "msvc": msvc.choose}


def choose(
    axes: Mapping[str, str], named: Mapping[str, NamedCompiler], root: Path, *, fortran: bool
) -> Toolchain:
    """Unavailable if this host cannot build the cell."""
    platform, name = Platform.of(axes), axes["compiler"]
    if name in named:
        return installed.named(name, named[name], platform, root)
    family, version = split_compiler(name)
    limited = axes["cuda"] != "none" and not version
    newest = cuda.surely_accepted(axes["cuda"], family) if limited else None
    wanted = Wanted(platform, family, version, newest, fortran)
    if platform.os == "macos":
        return apple.choose(wanted)
    if platform.os == "linux" and machine.host().os != "linux":
        raise Unavailable("Linux cells need a Linux host; run the cell on one, or in WSL")
    return _FAMILIES[family](wanted)
