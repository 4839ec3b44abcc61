"""Telling the name of a user's own axis from a misspelling of another key."""

from collections.abc import Collection, Sequence

from manycell.axes import AXES, parse_axis_value
from manycell.axes.base import WORDS_FOR_NONE
from manycell.system.errors import find_closest_match

_SHORTEST_DISTINCTIVE_NAME = 6
"""From this length on, no other word differs from a name by one letter in its middle."""
_VALUES_OF_ANY_AXIS = (*WORDS_FOR_NONE, "default", "native", "host")
"""Values that say nothing about which axis is meant."""


def find_misspelled_axis(
    name: str, values: Sequence[str], candidates: Collection[str], compilers: Collection[str]
) -> str | None:
    """Return the built-in axis among `candidates` that a key with these values must mean, if any.

    `compilers` are the names under `compilers:`.
    """
    for axis_name in candidates:
        if not is_within_one_typo(name, axis_name):
            continue
        if name.lower() == f"{axis_name}s":
            return axis_name
        if is_surely_typo(name, axis_name) or _has_value_of(axis_name, values, compilers):
            return axis_name
    return None


def find_renamed_axis(name: str, values: Sequence[str], compilers: Collection[str]) -> str | None:
    """Return the built-in axis that a key stands for under another name, as in `platform: win`."""
    # Any axis can have a number, so a number counts only together with a similar name.
    words = [text for text in values if text[:1].isalpha()]
    closest_name = find_closest_match(name, AXES)
    for axis_name in AXES:
        is_similar = axis_name == closest_name or axis_name.startswith(name)
        telling_values = values if is_similar else words
        if _has_value_of(axis_name, telling_values, compilers):
            return axis_name
    return None


def is_surely_typo(typed: str, word: str) -> bool:
    """Return whether a name is a slip for a word, and no word of its own like `cython`."""
    typed = typed.lower()
    if not is_within_one_typo(typed, word):
        return False
    if sorted(typed) == sorted(word):
        return True
    has_same_ends = typed[0] == word[0] and typed[-1] == word[-1]
    return has_same_ends and len(word) >= _SHORTEST_DISTINCTIVE_NAME


def is_within_one_typo(typed: str, word: str) -> bool:
    """Return whether two words are equal but for one letter added, dropped, changed or swapped."""
    typed = typed.lower()
    word = word.lower()
    # Drop what both start with, so that a typo can only be at the front.
    while typed and word and typed[0] == word[0]:
        typed = typed[1:]
        word = word[1:]

    is_added = typed[1:] == word
    is_dropped = typed == word[1:]
    is_changed = typed[1:] == word[1:]
    is_swapped = typed[:2] == word[:2][::-1] and typed[2:] == word[2:]
    return is_added or is_dropped or is_changed or is_swapped


def _has_value_of(axis_name: str, values: Sequence[str], compilers: Collection[str]) -> bool:
    """Return whether a built-in axis takes one of the values."""
    for text in values:
        if text.lower() in _VALUES_OF_ANY_AXIS:
            continue
        try:
            parse_axis_value(axis_name, text, compilers)
        except ValueError:
            continue
        return True
    return False
