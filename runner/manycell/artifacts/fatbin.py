"""CUDA's fat binaries, which hold a binary's kernels once for each GPU architecture.

A section can have several fat binaries. Each is a header followed by entries, and each entry is a
header followed by the machine code or the PTX for one architecture.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

SECTION_PREFIX = ".nv_fatb"
"""The start of the section's name, `.nv_fatbin`, which a PE file cuts to eight characters."""

_MAGIC = struct.pack("<I", 0xBA55ED50)
_HEADER = struct.Struct("<6xHQ")
"""A fat binary's header, of which this reads its own size and the size of all entries."""
_ENTRY_HEADER = struct.Struct("<H2xIQ12xI")
"""An entry's header: the kind, the header's size, the code's size and the architecture."""
_ENTRY_FLAGS_OFFSET = 40
_ENTRY_FLAGS_SIZE = 4
_COMPRESSION = struct.Struct("<16xI20xI12xQ")
"""More of an entry's header: the compressed size, the flags, and the size when decompressed."""
_KIND_PTX = 1
_KIND_CUBIN = 2
_FLAG_LZ4 = 1 << 13
_FLAG_ZSTD = 1 << 15
_FLAG_ONE_ARCHITECTURE = 1 << 20
_FLAG_ONE_FAMILY = 1 << 21


class FatbinEntry(NamedTuple):
    """The code for one target."""

    target: str
    """As nvcc names it, such as "sm_90a" for machine code and "compute_75" for PTX."""
    content: memoryview
    """The entry, with its header."""

    @property
    def is_machine_code(self) -> bool:
        """Whether it is a cubin."""
        return bool(_ENTRY_HEADER.unpack_from(self.content)[0] == _KIND_CUBIN)

    def read_code(self) -> bytes:
        """Return the code, and decompress it if need be."""
        import cramjam

        header_size = _ENTRY_HEADER.unpack_from(self.content)[1]
        compressed_size, flags, size = _COMPRESSION.unpack_from(self.content)
        code = self.content[header_size:]
        try:
            if flags & _FLAG_ZSTD:
                return bytes(cramjam.zstd.decompress(code[:compressed_size]))
            if flags & _FLAG_LZ4:
                return bytes(cramjam.lz4.decompress_block(code[:compressed_size], size))
        except cramjam.DecompressionError as error:
            raise ValueError(str(error)) from None
        return bytes(code)


def list_entries(section: bytes) -> Iterator[FatbinEntry]:
    """Yield each entry of each fat binary in a section."""
    start = section.find(_MAGIC)
    while start >= 0:
        header_size, entries_size = _HEADER.unpack_from(section, start)
        # Here and for the entries, `max` ensures progress even if a size is wrong.
        end = start + max(header_size + entries_size, len(_MAGIC))
        yield from _read_entries(section, start + header_size, min(end, len(section)))
        start = section.find(_MAGIC, end)


def _read_entries(section: bytes, start: int, end: int) -> Iterator[FatbinEntry]:
    """Yield each entry between two offsets."""
    offset = start
    while offset + _ENTRY_HEADER.size <= end:
        kind, header_size, code_size, architecture = _ENTRY_HEADER.unpack_from(section, offset)
        flags_offset = offset + _ENTRY_FLAGS_OFFSET
        flags = int.from_bytes(section[flags_offset : flags_offset + _ENTRY_FLAGS_SIZE], "little")
        size = max(header_size + code_size, _ENTRY_HEADER.size)
        content = memoryview(section)[offset : offset + size]
        yield FatbinEntry(_name_target(kind, architecture, flags), content)
        offset += size


def _name_target(kind: int, architecture: int, flags: int) -> str:
    prefix = "compute" if kind == _KIND_PTX else "sm"
    if flags & _FLAG_ONE_ARCHITECTURE:
        return f"{prefix}_{architecture}a"
    if flags & _FLAG_ONE_FAMILY:
        return f"{prefix}_{architecture}f"
    return f"{prefix}_{architecture}"
