"""CUDA's fat binaries, which hold a binary's kernels once for each GPU architecture.

A section can have several fat binaries. Each is a header followed by entries, and each entry is a
header followed by the machine code or the PTX for one architecture.
"""

import struct
from collections.abc import Iterator

SECTION_PREFIX = ".nv_fatb"
"""The start of the section's name, `.nv_fatbin`, which a PE file cuts to eight characters."""

_MAGIC = struct.pack("<I", 0xBA55ED50)
_HEADER = struct.Struct("<6xHQ")
"""A fat binary's header, of which this reads its own size and the size of all entries."""
_ENTRY_HEADER = struct.Struct("<H2xIQ12xI")
"""An entry's header: the kind, the header's size, the code's size and the architecture."""
_ENTRY_FLAGS_OFFSET = 40
_ENTRY_FLAGS_SIZE = 4
_KIND_PTX = 1
_FLAG_ONE_ARCHITECTURE = 1 << 20
_FLAG_ONE_FAMILY = 1 << 21


def find_sm_targets(section: bytes) -> Iterator[str]:
    """Yield the target of each entry in a section as nvcc names it, such as "sm_90a"."""
    start = section.find(_MAGIC)
    while start >= 0:
        header_size, entries_size = _HEADER.unpack_from(section, start)
        # Here and for the entries, `max` ensures progress even if a size is wrong.
        end = start + max(header_size + entries_size, len(_MAGIC))
        yield from _read_entries(section, start + header_size, min(end, len(section)))
        start = section.find(_MAGIC, end)


def _read_entries(section: bytes, start: int, end: int) -> Iterator[str]:
    """Yield the target of each entry between two offsets."""
    offset = start
    while offset + _ENTRY_HEADER.size <= end:
        kind, header_size, code_size, architecture = _ENTRY_HEADER.unpack_from(section, offset)
        flags_offset = offset + _ENTRY_FLAGS_OFFSET
        flags = int.from_bytes(section[flags_offset : flags_offset + _ENTRY_FLAGS_SIZE], "little")
        yield _name_target(kind, architecture, flags)
        offset += max(header_size + code_size, _ENTRY_HEADER.size)


def _name_target(kind: int, architecture: int, flags: int) -> str:
    prefix = "compute" if kind == _KIND_PTX else "sm"
    if flags & _FLAG_ONE_ARCHITECTURE:
        return f"{prefix}_{architecture}a"
    if flags & _FLAG_ONE_FAMILY:
        return f"{prefix}_{architecture}f"
    return f"{prefix}_{architecture}"
