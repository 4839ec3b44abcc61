"""What well-known functions of the C library and of Python read through their pointers.

These functions are not traced, so the bytes that they are about to read are recorded at the call.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from manycell.instruments.tracing.llvm_ir import Operand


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
# Matches `%d`, `%-8s` and `%llx`.
_PRINTF_CONVERSION = re.compile(r"%[^a-z%]*[hlzjt]*[a-zA-Z]")
# Matches the start of `%*s` and of `%2$s`, which do not simply take the next argument.
_PRINTF_OUT_OF_ORDER = re.compile(r"%[^a-z%]*[*$]")
# Matches vprintf, vsnprintf and the others that take a `va_list` in the place of arguments.
_VA_LIST_PRINTF = re.compile(r"vs?n?f?printf")
# Matches each character that takes an argument in a format of Py_BuildValue, such as "(iy#)".
_BUILD_VALUE_UNIT = re.compile(r"[A-Za-z#&]")


def find_buffer_reads(
    function: str, arguments: Sequence[Operand | None], strings: Mapping[str, str]
) -> list[BufferRead]:
    """Return the memory that a call surely reads through its arguments.

    `strings` has the module's string constants by their names. An argument that is not a number
    or a pointer is None.
    """
    reads = _look_up_known_reads(function) + _find_reads_by_format(function, arguments, strings)
    return [read for read in reads if _fits_arguments(read, arguments)]


def _look_up_known_reads(function: str) -> list[BufferRead]:
    for pattern, reads in _KNOWN_READS.items():
        if re.fullmatch(pattern, function):
            return reads
    return []


def _find_reads_by_format(
    function: str, arguments: Sequence[Operand | None], strings: Mapping[str, str]
) -> list[BufferRead]:
    """Return what a format asks the function to read. The first string constant is the format."""
    for position, argument in enumerate(arguments):
        if argument is None or argument.text not in strings:
            continue
        format_text = strings[argument.text]
        if function.endswith("printf") and not _VA_LIST_PRINTF.search(function):
            return _parse_printf_format(format_text, first_argument=position + 1)
        if "Py_BuildValue" in function:
            return _parse_build_value_format(format_text, first_argument=position + 1)
    return []


def _parse_printf_format(format_text: str, first_argument: int) -> list[BufferRead]:
    """Return a read for each plain `%s`."""
    if _PRINTF_OUT_OF_ORDER.search(format_text):
        return []
    conversions = _PRINTF_CONVERSION.findall(format_text.replace("%%", ""))
    reads = []
    for position, conversion in enumerate(conversions, first_argument):
        if conversion == "%s":
            reads.append(_describe_string(position))
    return reads


def _parse_build_value_format(format_text: str, first_argument: int) -> list[BufferRead]:
    """Return a read for each unit such as `y#`, which takes a pointer and then a length."""
    units = _BUILD_VALUE_UNIT.findall(format_text.removesuffix("\\00"))
    reads = []
    for position, unit in enumerate(units, first_argument):
        if unit == "#":
            reads.append(BufferRead(position - 1, size_factors=(position,)))
    return reads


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
