"""What each kernel uses of a GPU, from a cubin: the ELF file with one target's machine code."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from manycell.artifacts import elf

_ATTRIBUTE_HEADER = struct.Struct("<BBH")
"""An attribute in the section `.nv.info`: its form, its number, and the size of its value."""
_FORM_WITH_SIZE = 4
_REGISTER_COUNT = 0x2F
_STACK_SIZE = 0x12
_SYMBOL_AND_VALUE = struct.Struct("<II")
_SYMBOL = struct.Struct("<IxB18x")
"""An entry of the symbol table, of which this reads the name's offset and the flags."""
_IS_KERNEL = 0x10
# A kernel that calls itself, or a function through a pointer, has this as its stack's size.
_UNKNOWN_SIZE = 0xFFFFFFFF


class CubinKernel(NamedTuple):
    """One kernel, by its mangled name."""

    symbol: str
    registers: int
    stack_bytes: int
    shared_bytes: int


def list_kernels(cubin: bytes) -> Iterator[CubinKernel]:
    """Yield the kernels of a cubin."""
    header = elf.ElfHeader(cubin)
    table = elf.parse_sections(cubin, header)
    names = table[header.names_section_index]
    sections = {elf.read_string(cubin, names, section.name_offset): section for section in table}
    if b".symtab" not in sections:
        return
    symbol_names = table[sections[b".symtab"].linked_index]
    attributes = dict(_read_attributes(elf.read_section(cubin, b".nv.info")))
    symbols = _SYMBOL.iter_unpack(elf.read_section(cubin, b".symtab"))
    for index, (name_offset, flags) in enumerate(symbols):
        if not flags & _IS_KERNEL or (_REGISTER_COUNT, index) not in attributes:
            continue
        name = elf.read_string(cubin, symbol_names, name_offset)
        stack_bytes = attributes.get((_STACK_SIZE, index), 0)
        shared = sections.get(b".nv.shared." + name)
        yield CubinKernel(
            symbol=name.decode(errors="replace"),
            registers=attributes[_REGISTER_COUNT, index],
            stack_bytes=0 if stack_bytes == _UNKNOWN_SIZE else stack_bytes,
            shared_bytes=shared.size if shared else 0,
        )


def _read_attributes(section: bytes) -> Iterator[tuple[tuple[int, int], int]]:
    """Yield the value of each attribute of a function, with its number and the symbol's index."""
    offset = 0
    while offset < len(section):
        form, number, size = _ATTRIBUTE_HEADER.unpack_from(section, offset)
        offset += _ATTRIBUTE_HEADER.size
        if form != _FORM_WITH_SIZE:
            continue
        if number in (_REGISTER_COUNT, _STACK_SIZE):
            symbol_index, value = _SYMBOL_AND_VALUE.unpack_from(section, offset)
            yield (number, symbol_index), value
        offset += size
