"""What an ELF file says about how it starts.

The compiler driver imports this module at each link, so it uses only the standard library.
"""

import os
import struct

from manycell.artifacts import magic

_HEADER_SIZE = 64
_ET_EXEC = 2
_PT_INTERP = 3


def get_byte_order(header: bytes) -> str:
    """Return the character with which `struct` reads the numbers of an ELF file."""
    return ">" if header[5] == 2 else "<"


def is_64_bit(header: bytes) -> bool:
    """Return whether an ELF file has 64-bit addresses."""
    return header[4] == 2


def has_fixed_address(file: str | os.PathLike[str]) -> bool:
    """Return whether a file is an ELF program that is not position-independent."""
    header = magic.read_start(file, _HEADER_SIZE)
    if not _is_header(header):
        return False
    file_type: int = struct.unpack_from(get_byte_order(header) + "H", header, 16)[0]
    return file_type == _ET_EXEC


def read_interpreter(file: str | os.PathLike[str]) -> str | None:
    """Return the dynamic loader that an ELF program names.

    It is empty for a static program, and None for a library or any other file.
    """
    # Some libraries can be run too, the C library among them.
    if os.path.basename(file).rstrip("0123456789.").endswith(".so"):
        return None
    with open(file, "rb") as opened:
        header = opened.read(_HEADER_SIZE)
        if not _is_header(header):
            return None
        order = get_byte_order(header)
        if is_64_bit(header):
            header_layout = order + "16xH14xQ14xHH"
            segment_layout = order + "I4xQ16xQ"
        else:
            header_layout = order + "16xH10xI10xHH"
            segment_layout = order + "II8xI"
        file_type, table_offset, entry_size, count = struct.unpack_from(header_layout, header)
        opened.seek(table_offset)
        table = opened.read(entry_size * count)
        last_entry = len(table) - struct.calcsize(segment_layout)
        for entry in range(0, last_entry + 1, entry_size or 1):
            segment_type, offset, length = struct.unpack_from(segment_layout, table, entry)
            if segment_type == _PT_INTERP:
                opened.seek(offset)
                return os.fsdecode(opened.read(length).partition(b"\0")[0])
    return "" if file_type == _ET_EXEC else None


def _is_header(start: bytes) -> bool:
    return start.startswith(magic.ELF) and len(start) == _HEADER_SIZE
