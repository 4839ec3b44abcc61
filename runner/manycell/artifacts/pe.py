"""The headers of Windows programs and DLLs (PE), and of their object files (COFF).

The compiler driver imports this module at each link, so it uses only modules that load quickly.
That is why its records are plain classes and not NamedTuples.
"""

import mmap
import os
import struct

from manycell.artifacts import magic

IMAGE_FILE_DLL = 0x2000
"""The bit of a header's characteristics that marks a DLL."""
IMAGE_SYM_CLASS_EXTERNAL = 2
"""The storage class of a symbol that other object files can refer to."""
RELOCATION_SIZE = 10

_HEADERS_SIZE = 4096
"""The bytes that hold the headers and the section table of a PE file."""
_IMAGE_SYM_CLASS_FILE = 103
_COFF_HEADER_SIZE = 20
_SECTION_HEADER_SIZE = 40
_SYMBOL_SIZE = 18
_SIGNATURE = b"PE\0\0"
_SIGNATURE_POINTER = slice(60, 64)
"""The field of the DOS header that holds the offset of the signature."""

# The offsets, from the COFF header, of the fields that stripping changes.
_SECTION_COUNT_FIELD = 2
_SYMBOL_TABLE_FIELD = 8
_IMAGE_SIZE_FIELD = 76


class CoffHeader:
    """The header that starts an object file, and that follows the signature in a PE file."""

    def __init__(self, data: bytes, offset: int) -> None:
        (
            self.machine,
            self.section_count,
            self.timestamp,
            self.symbol_table_offset,
            self.symbol_count,
            self.optional_header_size,  # An object file has no optional header.
            self.characteristics,
        ) = struct.unpack_from("<HHIIIHH", data, offset)
        self.optional_header_offset = offset + _COFF_HEADER_SIZE
        self.section_table_offset = self.optional_header_offset + self.optional_header_size
        self.section_table_end = (
            self.section_table_offset + _SECTION_HEADER_SIZE * self.section_count
        )
        self.string_table_offset = self.symbol_table_offset + _SYMBOL_SIZE * self.symbol_count


class CoffSection:
    """An entry in the section table."""

    def __init__(self, data: bytes, entry_offset: int) -> None:
        (
            self.short_name,  # The name, or a slash and the name's offset in the string table.
            self.size_in_memory,
            self.address,
            self.size_in_file,
            self.offset,  # 0 if the section has no content in the file.
            self.relocations_offset,
            self.line_numbers_offset,
            self.relocation_count,
            self.line_number_count,
            self.characteristics,
        ) = struct.unpack_from("<8sIIIIIIHHI", data, entry_offset)


class CoffSymbol:
    """An entry in the symbol table."""

    def __init__(self, data: bytes, entry_offset: int) -> None:
        (
            self.short_name,
            self.value,
            self.section_number,
            self.symbol_type,
            self.storage_class,
            self.auxiliary_count,
        ) = struct.unpack_from("<8sIhHBB", data, entry_offset)


def find_coff_header(data: bytes) -> int | None:
    """Return the offset of the COFF header in a PE file, or None if it is another kind of file."""
    signature_offset = int.from_bytes(data[_SIGNATURE_POINTER], "little")
    if not data.startswith(magic.PE) or not data.startswith(_SIGNATURE, signature_offset):
        return None
    header_offset = signature_offset + len(_SIGNATURE)
    return header_offset if header_offset + _COFF_HEADER_SIZE <= len(data) else None


def parse_sections(data: bytes, header: CoffHeader) -> list[CoffSection]:
    """Return the section table of a PE file or an object file."""
    offsets = range(header.section_table_offset, header.section_table_end, _SECTION_HEADER_SIZE)
    return [CoffSection(data, offset) for offset in offsets]


def parse_symbols(data: bytes, header: CoffHeader) -> list[CoffSymbol]:
    """Return the symbol table, in which auxiliary entries are read like symbols."""
    offsets = range(header.symbol_table_offset, header.string_table_offset, _SYMBOL_SIZE)
    return [CoffSymbol(data, offset) for offset in offsets]


def read_section_name(data: bytes, header: CoffHeader, section: CoffSection) -> bytes:
    """Return a section's whole name, which is in the string table if it is long."""
    name: bytes = section.short_name.rstrip(b"\0")
    if not name.startswith(b"/"):
        return name
    start = header.string_table_offset + int(name.removeprefix(b"/"))
    end = data.find(b"\0", start)
    return data[start:end]


def list_source_names(data: bytes) -> list[str]:
    """Return the base names of the sources that the symbols of a PE file or an object name."""
    header = CoffHeader(data, find_coff_header(data) or 0)
    names = []
    index = 0
    while index < header.symbol_count:
        offset = header.symbol_table_offset + index * _SYMBOL_SIZE
        symbol = CoffSymbol(data, offset)
        index += 1 + symbol.auxiliary_count
        if symbol.storage_class != _IMAGE_SYM_CLASS_FILE:
            continue
        # The auxiliary entries hold the name. For a long one, GNU tools give its place instead.
        name = data[offset + _SYMBOL_SIZE : header.symbol_table_offset + index * _SYMBOL_SIZE]
        if name.startswith(b"\0"):
            start = header.string_table_offset + int.from_bytes(name[4:8], "little")
            name = data[start : data.index(b"\0", start)]
        names.append(os.path.basename(os.fsdecode(name.partition(b"\0")[0])))
    return names


def read_section(data: bytes | mmap.mmap, name: bytes) -> bytes:
    """Return the content of a section with a short name, given a whole PE file. It may be empty."""
    start = data[:_HEADERS_SIZE]
    header_offset = find_coff_header(start)
    sections = parse_sections(start, CoffHeader(start, header_offset)) if header_offset else []
    for section in sections:
        if section.short_name.rstrip(b"\0") == name and section.offset:
            size = min(section.size_in_memory, section.size_in_file)
            return data[section.offset : section.offset + size]
    return b""


def read_kind(file: str | os.PathLike[str]) -> str | None:
    """Return "library" for a DLL, "executable" for a Windows program, and None for other files."""
    start = magic.read_start(file, _HEADERS_SIZE)
    header_offset = find_coff_header(start)
    if header_offset is None:
        return None
    header = CoffHeader(start, header_offset)
    return "library" if header.characteristics & IMAGE_FILE_DLL else "executable"


def strip_debug_sections(data: bytes) -> bytes:
    """Return a PE file without the debug sections that GNU ld has put at its end.

    They are most of the size of Wine's DLLs, and a host need not have a `strip` that reads PE.
    The symbols stay. Any other file is returned as it is.
    """
    header_offset = find_coff_header(data)
    if header_offset is None:
        return data
    header = CoffHeader(data, header_offset)
    if not header.symbol_table_offset:
        return data

    sections = parse_sections(data, header)
    kept = len(sections)
    while kept > 1 and read_section_name(data, header, sections[kept - 1]).startswith(b".debug_"):
        kept -= 1
    if kept == len(sections):
        return data

    # The symbol table moves up to where the first dropped section was.
    first_dropped = sections[kept]
    stripped = bytearray(data[: first_dropped.offset] + data[header.symbol_table_offset :])
    freed_size = _SECTION_HEADER_SIZE * (len(sections) - kept)
    stripped[header.section_table_end - freed_size : header.section_table_end] = bytes(freed_size)
    struct.pack_into("<H", stripped, header_offset + _SECTION_COUNT_FIELD, kept)
    struct.pack_into("<I", stripped, header_offset + _SYMBOL_TABLE_FIELD, first_dropped.offset)
    struct.pack_into("<I", stripped, header_offset + _IMAGE_SIZE_FIELD, first_dropped.address)
    return bytes(stripped)
