"""Choosing the runtime that starts a cell's programs."""

from pathlib import Path

from manycell.axes import CPU, Cell
from manycell.axes.libc import Libc
from manycell.host import apt_sources, machine
from manycell.platforms.platform import Platform
from manycell.runtimes.base import RuntimeSource
from manycell.runtimes.native32 import Native32Source
from manycell.runtimes.own_libc import OwnLibcSource
from manycell.runtimes.qemu.runtime import QemuSource
from manycell.runtimes.wine.runtime import WineSource
from manycell.system.errors import Unavailable


def choose_runtime(cell: Cell, host_tools: bool, libc: Libc) -> RuntimeSource:
    """Return the runtime for a cell, or raise Unavailable if this host cannot run its programs."""
    platform = cell.platform
    host = machine.detect_host()
    cpu = cell[CPU]
    are_both_x86 = platform.arch == host.arch == "x86"
    if libc:
        return OwnLibcSource(platform=platform, libc=libc)

    if platform.os == host.os == "linux" and (cpu or platform != host):
        if are_both_x86 and not cpu:
            return Native32Source(platform=platform)
        installed = _find_installed_qemu(platform) if host_tools else None
        return QemuSource(platform=platform, cpu=cpu, installed=installed)
    if cpu:
        raise Unavailable(f"only Linux cells can run as a {cpu}; run this one on such a processor")

    if platform == host:
        return RuntimeSource(platform=platform)
    if platform.os == "windows" and are_both_x86:
        if host.os == "windows":
            return RuntimeSource(platform=platform)
        if host.os == "linux":
            return WineSource(platform=platform)
    raise Unavailable(f"this host cannot execute {platform} programs; run the cell on such a host")


def _find_installed_qemu(platform: Platform) -> Path | None:
    """Return the host's QEMU, if it is from the release of Debian that would be fetched."""
    # Before 7.2 QEMU has no AVX, and the scripts count on details of the fetched version.
    if not apt_sources.is_host_release(platform.release):
        return None
    return machine.find_host_tool(f"qemu-{platform.qemu}-static", f"qemu-{platform.qemu}")
