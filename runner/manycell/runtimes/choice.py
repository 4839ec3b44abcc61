"""From a cell to what starts its programs. A runtime is imported only if a cell has it."""

from manycell.axes import CPU, Cell
from manycell.axes.libc import Libc
from manycell.host import apt_sources, machine
from manycell.runtimes.base import RuntimeSource
from manycell.system.errors import Unavailable


def choose(cell: Cell, host_tools: bool, libc: Libc) -> RuntimeSource:
    """Unavailable if this host cannot execute the cell's programs."""
    platform = cell.platform
    host = machine.detect_host()
    cpu = cell[CPU]
    both_x86 = platform.arch == host.arch == "x86"
    if libc:
        from manycell.runtimes.own_libc import OwnLibc

        return OwnLibc(platform, libc)
    if platform.os == host.os == "linux" and (cpu or platform != host):
        if both_x86 and not cpu:
            from manycell.runtimes.native32 import Native32

            return Native32(platform)
        from manycell.runtimes.qemu.runtime import Qemu

        names = f"qemu-{platform.qemu}-static", f"qemu-{platform.qemu}"
        # Before 7.2 QEMU has no AVX, and the scripts count on details of the fetched version.
        is_known = host_tools and apt_sources.is_host_release(platform.release)
        return Qemu(platform, cpu, machine.find_host_tool(*names) if is_known else None)
    if cpu:
        raise Unavailable(f"only Linux cells can run as a {cpu}; run this one on such a processor")
    if platform == host or (platform.os == host.os == "windows" and both_x86):
        return RuntimeSource(platform)
    if (platform.os, host.os) == ("windows", "linux") and both_x86:
        from manycell.runtimes.wine.runtime import Wine

        return Wine(platform)
    raise Unavailable(f"this host cannot execute {platform} programs; run the cell on such a host")
