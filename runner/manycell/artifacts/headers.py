"""The platform of a binary, as its first bytes tell it. Importing lief would take 0.5 s."""

import os
import struct
from pathlib import Path

from manycell.artifacts import elf, magic
from manycell.platforms.platform import PLATFORMS, Platform

_ELF_MACHINE_OFFSET = 18
_ELF_START_SIZE = 20
"""The header of an ELF file has named its processor after this many bytes."""
_ARCHES = {
    (row.system.binary_format, int(row.machine_number, 0)): row.arch for row in PLATFORMS.values()
}


def find_arch(binary_format: str, machine: int) -> str | None:
    """Return the processor family that has this number in the headers of a format."""
    return _ARCHES.get((binary_format, machine))


def read_object_arch(data: bytes) -> str | None:
    """Return the processor family that an object file is for."""
    if data.startswith(magic.ELF):
        (machine,) = struct.unpack_from(elf.get_byte_order(data) + "H", data, _ELF_MACHINE_OFFSET)
        return find_arch("ELF", machine)
    if data.startswith(magic.MACH_O):
        cpu_type = int.from_bytes(data[4:8], "little")
        return find_arch("Mach-O", cpu_type)
    # An object file for Windows has no magic number, and starts with its machine.
    return find_arch("PE", int.from_bytes(data[:2], "little"))


def is_binary_for(file: Path, platform: Platform) -> bool:
    """Return whether a file has a platform's format, and for ELF also its processor and width."""
    start = magic.read_start(file, _ELF_START_SIZE)
    if platform.system.binary_format == "PE":
        return start.startswith(magic.PE)
    if platform.system.binary_format == "Mach-O":
        return start.startswith((magic.MACH_O, magic.FAT_MACH_O))
    if len(start) < _ELF_START_SIZE or not start.startswith(_make_elf_prefix(platform)):
        return False
    return read_object_arch(start) == platform.arch


def is_loadable_binary(file: Path) -> bool:
    """Return whether a file is a program or a shared library, and no link to one."""
    if magic.is_named_like_object(file.name) or os.path.islink(file) or not os.path.isfile(file):
        return False
    return magic.is_compiled(file) and not magic.is_archive(file)


def make_program_signature(platform: Platform) -> tuple[bytes, bytes]:
    """Return the bytes with which a platform's programs start, and a mask of the bits that count.

    An empty mask means that all bits count.
    """
    if platform.system.binary_format != "ELF":
        return magic.PE, b""
    # After the prefix come the byte order, ten bytes that do not count, the type and the machine.
    if platform.byte_order == "little":
        layout = "<10xHH"
        prefix = _make_elf_prefix(platform) + b"\1"
    else:
        layout = ">10xHH"
        prefix = _make_elf_prefix(platform) + b"\2"
    signature = prefix + struct.pack(layout, elf.ET_EXEC, int(platform.machine_number, 0))
    # Of the file's type, the last bit is ignored: it is set in position-independent programs.
    mask = b"\xff" * len(prefix) + struct.pack(layout, 0xFFFE, 0xFFFF)
    return signature, mask


def make_od_pattern(platform: Platform) -> str:
    """Return a shell pattern for what `od -An -tx1 -N20` prints of a platform's ELF files."""
    machine = int(platform.machine_number, 0).to_bytes(2, platform.byte_order)
    return f'" {magic.ELF.hex(" ")}"*" {machine.hex(" ")}"'


def _make_elf_prefix(platform: Platform) -> bytes:
    """Return the magic number and the byte after it, which is 1 for 32 bits and 2 for 64."""
    return magic.ELF + bytes([platform.bits // 32])
