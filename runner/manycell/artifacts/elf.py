"""The headers of ELF files.

The compiler driver imports this module at each link, so it uses only modules that load quickly.
That is why its records are plain classes and not NamedTuples.
"""

import mmap
import os
import struct

from manycell.artifacts import magic

ET_REL = 1
"""The file type of an object file."""
ET_EXEC = 2
"""The file type of a program that is not position-independent."""
SHT_NOBITS = 8
"""The type of a section that takes no room in the file, such as .bss."""
HEADER_SIZE = 64
"""The bytes that hold the header of an ELF file of either width."""

Content = bytes | mmap.mmap

_EI_CLASS = 4
_EI_DATA = 5
_ELFCLASS64 = 2
_ELFDATA2MSB = 2
_PT_INTERP = 3
_SHT_SYMTAB = 2
_STT_FILE = 4


class ElfHeader:
    """The header at the start of an ELF file."""

    def __init__(self, data: Content) -> None:
        layout = "16sHHIQQQIHHHHHH" if is_64_bit(data) else "16sHHIIIIIHHHHHH"
        (
            self.identification,
            self.file_type,
            self.machine,
            self.version,
            self.entry_point,
            self.segment_table_offset,
            self.section_table_offset,
            self.flags,
            self.header_size,
            self.segment_entry_size,
            self.segment_count,
            self.section_entry_size,
            self.section_count,
            self.names_section_index,  # The section that holds the names of all sections.
        ) = struct.unpack_from(get_byte_order(data) + layout, data)


class ElfSection:
    """The first fields of an entry in an ELF file's section table."""

    def __init__(self, data: Content, entry_offset: int) -> None:
        layout = "IIQQQQI" if is_64_bit(data) else "IIIIIII"
        (
            self.name_offset,
            self.section_type,
            self.flags,
            self.address,
            self.offset,
            self.size,
            self.linked_index,  # For a table of symbols, the section that holds their names.
        ) = struct.unpack_from(get_byte_order(data) + layout, data, entry_offset)


def get_byte_order(header: Content) -> str:
    """Return the character with which `struct` reads the numbers of an ELF file."""
    return ">" if header[_EI_DATA] == _ELFDATA2MSB else "<"


def is_64_bit(header: Content) -> bool:
    """Return whether an ELF file has 64-bit addresses."""
    return header[_EI_CLASS] == _ELFCLASS64


def parse_sections(data: Content, header: ElfHeader) -> list[ElfSection]:
    """Return the section table of an ELF file, given the whole file."""
    return [
        ElfSection(data, header.section_table_offset + index * header.section_entry_size)
        for index in range(header.section_count)
    ]


def read_string(data: Content, table: ElfSection, offset: int) -> bytes:
    """Return one entry of a table of strings, given the whole file."""
    start = table.offset + offset
    end = data.find(b"\0", start)
    if end < 0:
        raise ValueError("a table of strings has no end")
    return data[start:end]


def read_section(data: Content, name: bytes) -> bytes:
    """Return the content of a section, given the whole file. It is empty if there is none."""
    header = ElfHeader(data)
    sections = parse_sections(data, header)
    for section in sections:
        if section.section_type == SHT_NOBITS:
            continue
        if read_string(data, sections[header.names_section_index], section.name_offset) == name:
            return data[section.offset : section.offset + section.size]
    return b""


def list_source_names(data: bytes) -> list[str]:
    """Return the base names of the sources that an ELF file's symbols say it was made from."""
    sections = parse_sections(data, ElfHeader(data))
    # Of each symbol, this reads the place of its name, and the byte that has its type.
    layout = get_byte_order(data) + ("IB19x" if is_64_bit(data) else "I8xB3x")
    names = []
    for section in sections:
        if section.section_type != _SHT_SYMTAB:
            continue
        table = data[section.offset : section.offset + section.size]
        for name_offset, info in struct.iter_unpack(layout, table):
            if info == _STT_FILE:
                name = read_string(data, sections[section.linked_index], name_offset)
                names.append(os.path.basename(os.fsdecode(name)))
    return names


def is_object(start: bytes) -> bool:
    """Return whether some bytes are the start of an ELF object file."""
    return _is_header(start[:HEADER_SIZE]) and ElfHeader(start).file_type == ET_REL


def has_fixed_address(file: str | os.PathLike[str]) -> bool:
    """Return whether a file is an ELF program that is not position-independent."""
    start = magic.read_start(file, HEADER_SIZE)
    return _is_header(start) and ElfHeader(start).file_type == ET_EXEC


def read_interpreter(file: str | os.PathLike[str]) -> str | None:
    """Return the dynamic loader that an ELF program names.

    It is empty for a static program, and None for a library or any other file.
    """
    # Some libraries can be run too, the C library among them.
    if os.path.basename(file).rstrip("0123456789.").endswith(".so"):
        return None
    with open(file, "rb") as opened:
        start = opened.read(HEADER_SIZE)
        if not _is_header(start):
            return None
        header = ElfHeader(start)
        opened.seek(header.segment_table_offset)
        table = opened.read(header.segment_entry_size * header.segment_count)
        # Of each segment, this reads the type, the offset in the file and the size in the file.
        layout = get_byte_order(start) + ("I4xQ16xQ" if is_64_bit(start) else "II8xI")
        last_entry = len(table) - struct.calcsize(layout)
        for entry in range(0, last_entry + 1, header.segment_entry_size or 1):
            segment_type, offset, size = struct.unpack_from(layout, table, entry)
            if segment_type == _PT_INTERP:
                opened.seek(offset)
                return os.fsdecode(opened.read(size).partition(b"\0")[0])
    return "" if header.file_type == ET_EXEC else None


def _is_header(start: bytes) -> bool:
    return start.startswith(magic.ELF) and len(start) == HEADER_SIZE
