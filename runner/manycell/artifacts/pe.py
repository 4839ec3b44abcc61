"""The headers of Windows programs and DLLs.

The compiler driver imports this module at each link, so it uses only the standard library.
"""

import os
import struct

from manycell.artifacts import magic

_IMAGE_FILE_DLL = 0x2000
_COFF_HEADER_SIZE = 20
_SECTION_HEADER_SIZE = 40
_SYMBOL_SIZE = 18


def find_coff_header(data: bytes) -> int | None:
    """Return the offset of the COFF header in a PE file, or None if it is another kind of file."""
    signature = int.from_bytes(data[60:64], "little")
    header = signature + 4
    if not data.startswith(magic.PE) or data[signature:header] != b"PE\0\0":
        return None
    return header if header + _COFF_HEADER_SIZE <= len(data) else None


def read_kind(file: str | os.PathLike[str]) -> str | None:
    """Return "library" for a DLL, "executable" for a Windows program, and None for other files."""
    start = magic.read_start(file, 4096)
    header = find_coff_header(start)
    if header is None:
        return None
    (characteristics,) = struct.unpack_from("<H", start, header + 18)
    return "library" if characteristics & _IMAGE_FILE_DLL else "executable"


def strip_debug_sections(data: bytes) -> bytes:
    """Return a PE file without the debug sections that GNU ld has put at its end.

    They are most of the size of Wine's DLLs, and a host need not have a `strip` that reads PE.
    The symbols stay. Any other file is returned as it is.
    """
    header = find_coff_header(data)
    if header is None:
        return data
    count, symbols, symbol_count, optional_size = struct.unpack_from("<2xH4xIIH", data, header)
    if not symbols:
        return data
    section_table = header + _COFF_HEADER_SIZE + optional_size
    string_table = symbols + _SYMBOL_SIZE * symbol_count

    kept = count
    while kept > 1:
        section = section_table + _SECTION_HEADER_SIZE * (kept - 1)
        if not _read_section_name(data, section, string_table).startswith(b".debug_"):
            break
        kept -= 1
    if kept == count:
        return data

    first_dropped = section_table + _SECTION_HEADER_SIZE * kept
    size_in_memory, size_in_file = struct.unpack_from("<12xI4xI", data, first_dropped)
    stripped = bytearray(data[:size_in_file] + data[symbols:])
    dropped_size = _SECTION_HEADER_SIZE * (count - kept)
    stripped[first_dropped : first_dropped + dropped_size] = bytes(dropped_size)
    struct.pack_into("<H", stripped, header + 2, kept)  # NumberOfSections
    struct.pack_into("<I", stripped, header + 8, size_in_file)  # PointerToSymbolTable
    struct.pack_into("<I", stripped, header + 76, size_in_memory)  # SizeOfImage
    return bytes(stripped)


def _read_section_name(data: bytes, section: int, string_table: int) -> bytes:
    """Return the first eight bytes of a section's name, which may be in the string table."""
    name = data[section : section + 8]
    if not name.startswith(b"/"):
        return name
    start = string_table + int(name[1:].rstrip(b"\0"))
    return data[start : start + 8]
