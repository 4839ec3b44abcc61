"""What well-known functions of the C library and of Python read through their pointers."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manycell.instruments.tracing.llvm_ir import Operand


class Reading(NamedTuple):
    pointer: int
    """The number of the argument."""
    factors: tuple[int, ...] = ()
    """The arguments whose product is the number of bytes, or the most of a text."""
    is_text: bool = True


_KNOWN = {
    r"str(case)?cmp|strstr": (Reading(0), Reading(1)),
    r"strn(case)?cmp": (Reading(0, (2,)), Reading(1, (2,))),
    r"str(len|r?chr|dup|to(u?ll?|d|f))|ato(i|ll?|f)|f?puts|.*sscanf|Py\w+_FromString": (
        Reading(0),
    ),
    r"strcpy|strcat": (Reading(1),),
    r"memcmp|bcmp": (Reading(0, (2,), False), Reading(1, (2,), False)),
    r"fwrite": (Reading(0, (1, 2), False),),
    r"_?write": (Reading(1, (2,), False),),
    r"Py\w+_FromStringAndSize": (Reading(0, (1,), False),),
    r"llvm\.mem(cpy|move)\..*|mem(cpy|move)": (Reading(1, (2,), False),),
}


def of(function: str, arguments: Sequence[Operand | None], texts: dict[str, str]) -> list[Reading]:
    """`texts` has the string constants by their names."""
    known = next((each for name, each in _KNOWN.items() if re.fullmatch(name, function)), ())
    formats = [
        (n, texts[each.text]) for n, each in enumerate(arguments) if each and each.text in texts
    ]
    found = [*known, *(_by_format(function, *formats[0]) if formats else ())]
    kinds = dict(enumerate(each.type[0] if each else "" for each in arguments))
    return [
        reading
        for reading in found
        if kinds.get(reading.pointer) == "p" and all(kinds.get(n) == "i" for n in reading.factors)
    ]


def _by_format(function: str, place: int, text: str) -> Iterator[Reading]:
    if function.endswith("printf") and not re.search(
        r"%[^a-z%]*[*$]|vs?n?f?printf", text + function
    ):
        fields = re.findall(r"%[^a-z%]*[hlzjt]*[a-zA-Z]", text.replace("%%", ""))
        yield from (Reading(n) for n, field in enumerate(fields, place + 1) if field == "%s")
    elif "Py_BuildValue" in function:
        units = re.findall(r"[A-Za-z#&]", text.removesuffix("\\00"))
        sized = (n for n, unit in enumerate(units, place + 1) if unit == "#")
        yield from (Reading(n - 1, (n,), False) for n in sized)
