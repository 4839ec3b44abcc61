"""A hash of a binary that leaves out its debug information, so that a moved line is no change.

`--changed` asks for it on every run, and lief would take longer to import than the whole run.
So each format has a function here that splits a file into the parts that count.
"""

import hashlib
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from manycell.artifacts import archives, elf, magic, pe
from manycell.system.keys import FileStamp, hash_content, stamp_file

_MAX_HASHED_BYTES = 64 * 1024 * 1024
_DEBUG_SECTIONS = (b".debug", b".rela.debug", b".rel.debug", b".note.gnu.build-id", b".buildid")
# The compiler's options, and the path of the run marker, name the cell's folder.
_IGNORED_SECTIONS = (*_DEBUG_SECTIONS, b".GCC.command.line", b".mcran")

# These fields of a PE file's optional header count. Between them are the sizes and the checksum,
# which change with the debug information.
_OPTIONAL_HEADER_FIELDS = (
    slice(0, 2),  # Magic
    slice(16, 56),  # from AddressOfEntryPoint to Win32VersionValue
    slice(68, None),  # from Subsystem to the end
)


class _ByteRange(NamedTuple):
    """A stretch of a file."""

    start: int
    size: int

    def read(self, data: bytes) -> bytes:
        """Return this stretch of a file's content."""
        return data[self.start : self.start + self.size]


def hash_code(file: Path) -> str | FileStamp:
    """Return a key that changes with a binary's code and data, but not its debug information.

    A large file is not read at all. Its stamp is the key, so it counts as new when touched.
    """
    file_stamp = stamp_file(file)
    if file_stamp.size > _MAX_HASHED_BYTES:
        return file_stamp
    return _hash_code_once(file, file_stamp)


@lru_cache(maxsize=4096)
def _hash_code_once(file: Path, file_stamp: FileStamp) -> str | FileStamp:
    """Hash the parts of a binary. The stamp serves only as a part of the cache's key."""
    combined = hashlib.sha256()
    try:
        for part in _split_binary(file.read_bytes()):
            combined.update(hashlib.sha256(part).digest())
    except (struct.error, ValueError, IndexError):
        # The file is malformed, so all of it counts.
        return hash_content(file)
    return combined.hexdigest()


def _split_binary(data: bytes) -> Iterator[bytes]:
    """Yield the parts of a file that count. For an unknown format, that is the whole file."""
    coff_header_offset = pe.find_coff_header(data)
    if coff_header_offset is not None:
        yield from _split_coff(data, coff_header_offset)
    elif data.startswith(magic.LAUNCHER):
        yield from _split_binary(magic.extract_program(data))
    elif data.startswith(magic.ELF):
        yield from _split_elf(data)
    elif data.startswith(magic.ARCHIVE):
        yield from _split_archive(data)
    else:
        yield data


def _split_elf(data: bytes) -> Iterator[bytes]:
    header = elf.ElfHeader(data)
    sections = elf.parse_sections(data, header)
    yield header.identification
    yield b"%d %d %d" % (header.file_type, header.machine, header.version)
    yield b"%d %d" % (header.entry_point, header.flags)

    known_ranges = [
        _ByteRange(0, header.header_size),
        _ByteRange(header.section_table_offset, header.section_entry_size * header.section_count),
    ]
    for section in sections:
        content = _locate_elf_content(section)
        known_ranges.append(content)
        name = elf.read_string(data, sections[header.names_section_index], section.name_offset)
        if not name.startswith(_IGNORED_SECTIONS):
            yield b"%s %d %d %d" % (name, section.flags, section.address, section.size)
            yield content.read(data)
    # The rest is the program headers, a payload behind the end, or all of a file without sections.
    yield from _split_remainder(data, known_ranges)


def _locate_elf_content(section: elf.ElfSection) -> _ByteRange:
    if section.section_type == elf.SHT_NOBITS:
        return _ByteRange(0, 0)
    return _ByteRange(section.offset, section.size)


def _split_coff(data: bytes, header_offset: int) -> Iterator[bytes]:
    """Yield the parts that count of a PE file or of an object file for Windows."""
    header = pe.CoffHeader(data, header_offset)
    yield b"%d" % header.characteristics
    optional_header = data[header.optional_header_offset : header.section_table_offset]
    if optional_header:
        for fields in _OPTIONAL_HEADER_FIELDS:
            yield optional_header[fields]
    else:
        yield from _split_object_symbols(data, header)

    known_ranges = [_ByteRange(0, header.section_table_end)]
    if header.symbol_table_offset:
        known_ranges.append(_locate_symbols_and_strings(data, header))
    for section in pe.parse_sections(data, header):
        content = _ByteRange(section.offset, section.size_in_file if section.offset else 0)
        relocations_size = pe.RELOCATION_SIZE * section.relocation_count
        relocations = _ByteRange(section.relocations_offset, relocations_size)
        known_ranges += [content, relocations]
        name = pe.read_section_name(data, header, section)
        if not name.startswith(_IGNORED_SECTIONS):
            yield name
            yield b"%d %d %d" % (section.size_in_memory, section.address, section.size_in_file)
            yield content.read(data)
            yield relocations.read(data)
    yield from _split_remainder(data, known_ranges)


def _split_object_symbols(data: bytes, header: pe.CoffHeader) -> Iterator[bytes]:
    """Yield an object file's external symbols, and the string table that has their long names.

    They count because a relocation names what it refers to by its place among the symbols.
    """
    for symbol in pe.parse_symbols(data, header):
        if symbol.storage_class == pe.IMAGE_SYM_CLASS_EXTERNAL:
            yield b"%s %d" % (symbol.short_name, symbol.value)
    yield data[header.string_table_offset :]


def _locate_symbols_and_strings(data: bytes, header: pe.CoffHeader) -> _ByteRange:
    # The string table follows the symbol table, and starts with its own size.
    (string_table_size,) = struct.unpack_from("<I", data, header.string_table_offset)
    end = header.string_table_offset + string_table_size
    return _ByteRange(header.symbol_table_offset, end - header.symbol_table_offset)


def _split_archive(data: bytes) -> Iterator[bytes]:
    """Yield the name of each member of a static library, and the member's parts that count."""
    # The index is left out. It holds the members' places, which move with their debug information.
    for name, place in archives.list_members(data):
        member = data[place]
        yield name
        if member.startswith(magic.X86_COFF_OBJECTS):
            yield from _split_coff(member, header_offset=0)
        else:
            yield from _split_binary(member)


def _split_remainder(data: bytes, known_ranges: list[_ByteRange]) -> Iterator[bytes]:
    """Yield the stretches of a file that lie outside all the known ranges.

    Padding is left out, since its length follows from the sizes of the debug sections.
    """
    end_of_file = _ByteRange(len(data), 0)
    position = 0
    for known in [*sorted(known_ranges), end_of_file]:
        gap = data[position : known.start].rstrip(b"\0")
        if gap:
            yield gap
        position = max(position, known.start + known.size)
