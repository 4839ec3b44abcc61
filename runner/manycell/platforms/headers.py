"""Which processor a binary is for, from its first bytes. Importing lief would take 0.5 s."""

import struct
from contextlib import suppress
from pathlib import Path

from manycell.platforms.platform import PLATFORMS, Platform

_ELF, _MACH_O, _FAT_MACH_O = b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
_ARCHES = {(row.system.binary_format, int(row.machine, 0)): row.arch for row in PLATFORMS.values()}


def arch_of(binary_format: str, machine: int) -> str | None:
    return _ARCHES.get((binary_format, machine))


def arch_of_object(data: bytes) -> str | None:
    """An object file for Windows has no magic number, and starts with its machine."""
    if data.startswith(_ELF):
        return arch_of("ELF", struct.unpack_from(">H" if data[5] == 2 else "<H", data, 18)[0])
    if data.startswith(_MACH_O):
        return arch_of("Mach-O", int.from_bytes(data[4:8], "little"))
    return arch_of("PE", int.from_bytes(data[:2], "little"))


def is_binary_for(file: Path, platform: Platform) -> bool:
    head = b""
    with suppress(OSError), open(file, "rb") as opened:
        head = opened.read(20)
    if platform.system.binary_format == "PE":
        return head.startswith(b"MZ")
    if platform.system.binary_format == "Mach-O":
        return head.startswith((_MACH_O, _FAT_MACH_O))
    start = _ELF + bytes([platform.bits // 32])
    return head.startswith(start) and len(head) == 20 and arch_of_object(head) == platform.arch
