"""Telling the program of a command suite to run only some tests, in its framework's own way."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from manycell.plugin.globs import read_literal_id


class CommandFilter(NamedTuple):
    """What to add to a command so that it runs some tests, and as few others as can be."""

    words: Sequence[str] = ()
    env: dict[str, str] = {}


class _TestName(NamedTuple):
    """The two attributes by which a JUnit file names a test."""

    class_name: str
    name: str


def make_googletest_variables(wanted: Sequence[str], skipped: Sequence[str]) -> dict[str, str]:
    """Return the variable that makes GoogleTest go by the globs of `--test` and of `skip`."""
    wanted_patterns = _spell_for_googletest(wanted)
    skipped_patterns = _spell_for_googletest(skipped)
    if not wanted_patterns and not skipped_patterns:
        return {}
    return {"GTEST_FILTER": f"{wanted_patterns or '*'}-{skipped_patterns}"}


def _spell_for_googletest(globs: Sequence[str]) -> str:
    """Return globs as one side of GoogleTest's filter, or nothing if it cannot express them."""
    patterns = []
    for glob in globs:
        pattern = glob.replace("::", ".")
        if re.search(r"[-:[]", pattern):
            return ""
        patterns += [pattern, f"{pattern}.*"]
    return ":".join(patterns)


def make_filter_for_one_test(program: Path, globs: Sequence[str]) -> CommandFilter | None:
    """Return the filter for the one id that `--test` has named, if a program is known to have one.

    The filter may match nothing, since the id may be that of a group or of another suite's test.
    """
    test_id = read_literal_id(globs[0]) if len(globs) == 1 else None
    if not test_id:
        return None
    class_name, separator, name = test_id.partition("::")
    test_name = _TestName(class_name, name) if separator else _TestName("", test_id)
    content = program.read_bytes()
    for symbol_part, make_filter in _FILTERS_BY_SYMBOL_PART.items():
        if symbol_part in content:
            return make_filter(test_name)
    return None


def _list_case_patterns(test: _TestName) -> list[str]:
    """Return patterns for the test cases that an id can mean, since it may also name a group.

    A slash comes before each section, and may be in the name of a case too.
    """
    parts = test.name.split("/")
    names = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    return [*names, f"{test.name}::*"]


def _filter_for_catch2(test: _TestName) -> CommandFilter:
    names = _list_case_patterns(test)
    return CommandFilter(words=[",".join(map(quote_for_catch2, names))])


def quote_for_catch2(name: str) -> str:
    """Return the argument with which Catch2 selects the test case of a name."""
    return '"' + re.sub(r'[\\",]', r"\\\g<0>", name) + '"'


def _filter_for_doctest(test: _TestName) -> CommandFilter:
    names = _list_case_patterns(test)
    # Old releases cannot escape a comma, and a question mark matches it.
    patterns = [re.sub(r"[,\\]", "?", name) for name in names]
    return CommandFilter(words=[f"--dt-test-case={','.join(patterns)}"])


def _filter_for_boost(test: _TestName) -> CommandFilter:
    path = [*filter(None, test.class_name.split(".")), test.name]
    return CommandFilter(env={"BOOST_TEST_RUN_FILTERS": "/".join(path)})


_FILTERS_BY_SYMBOL_PART: dict[bytes, Callable[[_TestName], CommandFilter]] = {
    b"N5Catch": _filter_for_catch2,
    b"N7doctest": _filter_for_doctest,
    b"N5boost9unit_test": _filter_for_boost,
}
"""The start of the mangled names of each framework's classes, which a stripped program has too."""
