"""From a cell's axes to its target and its Python."""

import os
from pathlib import Path

from manycell.axes.cell import Cell
from manycell.axes.cpu import CPU
from manycell.config.settings import Interpreter
from manycell.host import machine
from manycell.provision import archive
from manycell.runtimes.base import PythonSource, Target
from manycell.runtimes.linux import Narrow, Qemu
from manycell.runtimes.native import Native
from manycell.runtimes.wine import Wine
from manycell.system.errors import StageError, Unavailable

_IN_ARCHIVE = ("python.exe", "*/python.exe", "bin/python3", "*/bin/python3", "*/*/bin/python3")


def choose(cell: Cell) -> Target:
    """Unavailable if this host cannot execute the cell's programs."""
    platform, host, cpu = cell.platform, machine.host(), cell[CPU]
    both_x86 = platform.arch == host.arch == "x86"
    if platform.os == host.os == "linux" and (cpu or platform != host):
        return Narrow(platform) if both_x86 and not cpu else Qemu(platform, cpu)
    if cpu:
        raise Unavailable(f"only Linux cells can run as a {cpu}; run this one on such a processor")
    if platform == host or (platform.os == host.os == "windows" and both_x86):
        return Native(platform)
    if (platform.os, host.os) == ("windows", "linux") and both_x86:
        return Wine(platform)
    raise Unavailable(f"this host cannot execute {platform} programs; run the cell on such a host")


def python(
    target: Target, version: str | None, given: Interpreter | None, root: Path
) -> PythonSource:
    if given and given.archive:
        if not given.sha256:
            raise StageError("`interpreter: archive` needs a `sha256`. `sha256sum FILE` prints it")
        bundle = archive.bundle("interpreter", given.archive, given.sha256, root)
        return PythonSource(bundle=bundle, globs=(given.path,) if given.path else _IN_ARCHIVE)
    if given and given.path:
        path = root / os.path.expanduser(given.path)
        return PythonSource(path if path.exists() else machine.program(given.path) or path)
    return target.python(version)
