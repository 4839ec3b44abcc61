"""What well-known functions of the C library and of Python read through their pointers.

These functions are not traced, so the bytes that they are about to read are recorded at the call.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from manycell.instruments.llvm_ir import Operand
from manycell.instruments.tracing.formats import FormatUnit


class BufferRead(NamedTuple):
    """A stretch of memory that a function reads, given by the positions of its arguments."""

    pointer: int
    """The argument that points at the memory."""
    size_factors: tuple[int, ...] = ()
    """The arguments whose product is the number of bytes. For a string that is an upper limit."""
    is_string: bool = False
    """Whether the function stops at a zero byte."""


def _describe_string(pointer: int, *, limit: int | None = None) -> BufferRead:
    size_factors = () if limit is None else (limit,)
    return BufferRead(pointer, size_factors, is_string=True)


# Each key is a pattern for the names of functions.
_KNOWN_READS = {
    r"str(case)?cmp|strstr": [_describe_string(0), _describe_string(1)],
    r"strn(case)?cmp": [_describe_string(0, limit=2), _describe_string(1, limit=2)],
    r"strlen|strr?chr|strdup|f?puts": [_describe_string(0)],
    r"strto(u?ll?|d|f)|ato(i|ll?|f)|.*sscanf": [_describe_string(0)],
    r"strcpy|strcat": [_describe_string(1)],
    r"memcmp|bcmp": [BufferRead(0, size_factors=(2,)), BufferRead(1, size_factors=(2,))],
    r"llvm\.mem(cpy|move)\..*|mem(cpy|move)": [BufferRead(1, size_factors=(2,))],
    r"fwrite": [BufferRead(0, size_factors=(1, 2))],
    r"_?write": [BufferRead(1, size_factors=(2,))],
    r"Py\w+_FromString": [_describe_string(0)],
    r"Py\w+_FromStringAndSize": [BufferRead(0, size_factors=(1,))],
}


def find_buffer_reads(
    function: str, arguments: Sequence[Operand | None], format_units: Mapping[int, FormatUnit]
) -> list[BufferRead]:
    """Return the memory that a call surely reads through its arguments.

    `format_units` has what a format says of each argument, by its position. An argument that is
    not a number or a pointer is None.
    """
    reads = list(_look_up_known_reads(function))
    for position, unit in format_units.items():
        if unit.text == "%s":
            reads.append(_describe_string(position))
        elif unit.text == "#":
            # Py_BuildValue's `y#` takes a pointer and then a length.
            reads.append(BufferRead(position - 1, size_factors=(position,)))
    return [read for read in reads if _fits_arguments(read, arguments)]


def _look_up_known_reads(function: str) -> list[BufferRead]:
    for pattern, reads in _KNOWN_READS.items():
        if re.fullmatch(pattern, function):
            return reads
    return []


def _fits_arguments(read: BufferRead, arguments: Sequence[Operand | None]) -> bool:
    """Return whether the call has a pointer and integers where the read expects them.

    A project may have a function of its own with a well-known name and other parameters.
    """
    if _get_argument_type(arguments, read.pointer) != "ptr":
        return False
    factor_types = [_get_argument_type(arguments, position) for position in read.size_factors]
    return all(factor_type.startswith("i") for factor_type in factor_types)


def _get_argument_type(arguments: Sequence[Operand | None], position: int) -> str:
    """Return the LLVM type of an argument, or nothing if it is missing or is not a scalar."""
    argument = arguments[position] if position < len(arguments) else None
    return argument.type if argument else ""
