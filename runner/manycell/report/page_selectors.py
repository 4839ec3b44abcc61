"""What the page needs to know to take the command line's selectors, such as `os=win,bits=32`.

The axes parse a value in Python. The page only looks up the spellings that they have accepted.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from manycell.axes import AXES, Cell, list_matching_values, parse_axis_value
from manycell.axes.base import WORDS_FOR_NONE
from manycell.axes.os import SPELLINGS as OS_SPELLINGS
from manycell.model.results import CellResult

_OTHER_WORDS = (*WORDS_FOR_NONE, *OS_SPELLINGS, "default", "native", "host")
_SANITIZER_WORDS = ("address", "undefined", "thread", "address+undefined", "undefined+address")
_PREFIXES = ("py", "python", "cuda", "cuda-")
_SUFFIXES = ("bit", "bits", "-bit", "-bits", "_bit", "_bits")


def list_selectable_values(result: CellResult) -> dict[str, list[str]]:
    """Return the values by which a selector matches a cell, for each axis."""
    cell = Cell(result.id, result.axes)
    values = {name: [text] for name, text in result.axes.items()}
    for name in AXES:
        # Stored results may have a value that this release does not know.
        with suppress(KeyError, ValueError):
            values[name] = sorted(list_matching_values(name, cell))
    return values


def collect_spellings(cells: Sequence[dict[str, list[str]]]) -> dict[str, dict[str, str]]:
    """Return what each spelling means on each built-in axis, given the cells' selectable values."""
    values_by_axis = defaultdict(set)
    for values in cells:
        for name in values.keys() & AXES.keys():
            values_by_axis[name].update(values[name])

    spellings: dict[str, dict[str, str]] = defaultdict(dict)
    for name, axis_values in sorted(values_by_axis.items()):
        for spelling in _generate_candidates(sorted(axis_values)):
            with suppress(ValueError):
                spellings[name][spelling.lower()] = parse_axis_value(name, spelling)
    return dict(spellings)


def _generate_candidates(values: Sequence[str]) -> Iterator[str]:
    """Yield the texts that could be ways of writing some values of an axis."""
    yield from _OTHER_WORDS
    yield from _SANITIZER_WORDS
    for value in values:
        yield value
        yield value.replace("-", "")
        yield "+".join(reversed(value.split("+")))
        yield from (prefix + value for prefix in _PREFIXES)
        yield from (value + suffix for suffix in _SUFFIXES)
