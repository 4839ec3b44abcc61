"""What a format says of the arguments after it, as in `printf` and `Py_BuildValue`.

Such a function has no declared parameters for them, so the call alone does not show their types.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from manycell.instruments.llvm_ir import Operand

Width = Literal["int", "long", "long long", "pointer"]

# Matches `%d`, `%-8s` and `%llx`.
_PRINTF_CONVERSION = re.compile(r"%[^a-zA-Z%]*(?P<length>[hlzjt]*)(?P<letter>[a-zA-Z])")
# Matches the start of `%*s` and of `%2$s`, which do not simply take the next argument.
_PRINTF_OUT_OF_ORDER = re.compile(r"%[^a-z%]*[*$]")
# Matches vprintf, vsnprintf and the others that take a `va_list` in the place of arguments.
_VA_LIST_PRINTF = re.compile(r"vs?n?f?printf")
# Matches each character that takes an argument in a format of Py_BuildValue, such as "(iy#)".
_BUILD_VALUE_UNIT = re.compile(r"[A-Za-z#&]")
_BUILD_VALUE_FUNCTION = re.compile(r"_?Py_BuildValue(_SizeT)?")


class IntegerType(NamedTuple):
    """The type of C that a format names for an argument."""

    width: Width
    signed: bool


_PRINTF_WIDTHS: dict[str, Width] = {
    "": "int",
    "l": "long",
    "ll": "long long",
    "j": "long long",
    "z": "pointer",
    "t": "pointer",
}
_BUILD_VALUE_TYPES = {
    "i": IntegerType("int", signed=True),
    "I": IntegerType("int", signed=False),
    "l": IntegerType("long", signed=True),
    "k": IntegerType("long", signed=False),
    "L": IntegerType("long long", signed=True),
    "K": IntegerType("long long", signed=False),
    "n": IntegerType("pointer", signed=True),
}


class FormatUnit(NamedTuple):
    """What a format says of one argument."""

    text: str
    """The unit itself, such as "%lu" or "#"."""
    integer: IntegerType | None = None


def find_format_units(
    function: str, arguments: Sequence[Operand | None], strings: Mapping[str, str]
) -> dict[int, FormatUnit]:
    """Return what a call's format says of each argument, by the argument's position.

    `strings` has the module's string constants by their names. The first one is the format.
    """
    for position, argument in enumerate(arguments):
        if argument and argument.text in strings:
            return dict(enumerate(_parse_format(function, strings[argument.text]), position + 1))
    return {}


def _parse_format(function: str, format_text: str) -> list[FormatUnit]:
    if _BUILD_VALUE_FUNCTION.fullmatch(function):
        letters = _BUILD_VALUE_UNIT.findall(format_text.removesuffix("\\00"))
        return [FormatUnit(letter, _BUILD_VALUE_TYPES.get(letter)) for letter in letters]
    is_printf = function.endswith("printf") and not _VA_LIST_PRINTF.search(function)
    if not is_printf or _PRINTF_OUT_OF_ORDER.search(format_text):
        return []
    conversions = _PRINTF_CONVERSION.finditer(format_text.replace("%%", ""))
    return [FormatUnit(match[0], _find_printf_type(match)) for match in conversions]


def _find_printf_type(conversion: re.Match[str]) -> IntegerType | None:
    width = _PRINTF_WIDTHS.get(conversion["length"])
    if not width or conversion["letter"] not in "diuxXo":
        return None
    return IntegerType(width, signed=conversion["letter"] in "di")
