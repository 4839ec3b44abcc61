"""Telling which failures have one cause, so that they are shown as one problem.

Each failure has some *fingerprints*. Failures that share one belong together.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from manycell.model.failures import WRONG_VALUE_KINDS, FailureKind
from manycell.model.results import Stage, Test

# The digits in a name such as `simd_x86.c` are a part of it.
_ADDRESS_OR_NUMBER = re.compile(r"\b0x\w+|(?<![\w.])-?\d[\d.]*(?:e[-+]?\d+)?L?\b")
_QUOTED_VALUE = re.compile(r"""\bb?(?:'[^']*'|"[^"]*")|(?<=\W)(?:'[^']*'|"[^"]*")""")
# An output of nothing but these says that a test has failed, and not why.
_STOCK_WORDS = re.compile(
    r"(?i)\b(?:fail\w*|errors?|tests?|checks?|assert\w*|passed|not|ok|of|out|some)\b|[\W\d_]+"
)
# Each of these is one fault, wherever the code meets it, and whatever each tool calls it.
_KINDS_OF_ONE_THING = (
    (FailureKind.MISSING_HEADER, FailureKind.FOREIGN_HEADER, FailureKind.MISSING_FILE),
    (FailureKind.UNSEARCHED_HEADER,),
    (FailureKind.MISSING_TOOL, FailureKind.NOT_ON_PATH),
    (FailureKind.MISSING_LIBRARY,),
    (FailureKind.UNDEFINED_SYMBOL, FailureKind.MISSING_FUNCTION),
    (FailureKind.UNKNOWN_FLAG,),
    (FailureKind.LEFT_OUT,),
)
# Their location is the line of a script, at which many things can go wrong.
_KINDS_WITHOUT_FAULTY_LINE = (FailureKind.OTHER, FailureKind.CONFIGURE_ERROR)


def may_be_wrong_value(record: Stage | Test) -> bool:
    """Return whether the width, sign or byte order of a data type could lead to such a failure."""
    if isinstance(record, Test) and record.outcome in ("failed", "crashed"):
        return record.failure.kind in WRONG_VALUE_KINDS
    return record.failure.kind in (FailureKind.WRONG_WIDTH, FailureKind.LONG_OVERFLOW)


def group_records(records: Sequence[Stage | Test]) -> list[list[int]]:
    """Return the positions of the failed records that share a fingerprint, directly or not."""
    sets = _DisjointSets(len(records))
    first_index_by_fingerprint: dict[Hashable, int] = {}
    for index, record in enumerate(records):
        if isinstance(record, Stage):
            fingerprints = _list_stage_fingerprints(record)
        else:
            fingerprints = _list_test_fingerprints(record)
        for fingerprint in [*fingerprints, *_list_subject_fingerprints(record)]:
            first_index = first_index_by_fingerprint.setdefault(fingerprint, index)
            sets.join(first_index, index)

    groups_by_root = defaultdict(list)
    for index in range(len(records)):
        groups_by_root[sets.find_root(index)].append(index)
    return list(groups_by_root.values())


def summarise_error(record: Stage | Test) -> str:
    """Return the first line of a message without addresses and numbers, which vary by cell."""
    return _ADDRESS_OR_NUMBER.sub("", record.message.partition("\n")[0])


class _DisjointSets:
    """A union-find structure for the numbers from 0. A set's root is its lowest number."""

    def __init__(self, size: int) -> None:
        self._parents = list(range(size))

    def find_root(self, number: int) -> int:
        while self._parents[number] != number:
            number = self._parents[number]
        return number

    def join(self, first: int, second: int) -> None:
        roots = (self.find_root(first), self.find_root(second))
        self._parents[max(roots)] = min(roots)


def _list_subject_fingerprints(record: Stage | Test) -> list[Hashable]:
    """Return the fingerprint of a failure for lack of one thing, such as a header."""
    failure = record.failure
    for kinds in _KINDS_OF_ONE_THING:
        if failure.kind in kinds and failure.subject:
            return [("same thing is missing", kinds, failure.subject)]
    return []


def _list_stage_fingerprints(stage: Stage) -> list[Hashable]:
    failure = stage.failure
    fingerprints: list[Hashable] = [("same error", stage.location, failure, summarise_error(stage))]
    # Each compiler has its own words for a fault.
    if stage.location and failure.kind not in _KINDS_WITHOUT_FAULTY_LINE:
        fingerprints.append(("same line", stage.location, failure.subject))
    if failure.subject and not stage.location:
        # A library has another name on each system, as libz.so and libz.dll.
        name = failure.subject.partition(".")[0]
        fingerprints.append(("same stage and subject", stage.name, failure.kind, name))
    return fingerprints


def _list_test_fingerprints(test: Test) -> list[Hashable]:
    fingerprints: list[Hashable] = []
    # The tests of a fixture that has crashed or hung all have its stack.
    if test.location and test.details and test.outcome != "failed":
        fingerprints.append(("same stack", test.location, test.details))
    if test.native_location:
        return fingerprints + _list_native_fingerprints(test)
    if test.outcome == "crashed" and may_be_wrong_value(test):
        fingerprints.append(("same test crashes", test.suite, test.id))
        if test.location:
            fingerprints.append(("same call crashes", test.location, test.message))
        return fingerprints

    kind = test.failure.kind
    error = summarise_error(test)
    # In another cell the test may compare other values.
    error_form = _QUOTED_VALUE.sub("", error) if test.location else error
    fingerprints.append(
        ("same test and error", test.suite, test.id, test.location, kind, error_form)
    )
    # A bare "exit code 1" says nothing about what two tests have in common.
    if test.location or kind is not FailureKind.OTHER:
        fingerprints.append(("same error", test.location, test.failure, error))
    elif _STOCK_WORDS.sub("", test.output):
        fingerprints.append(("same output", test.outcome, test.message, test.output))
    return fingerprints


def _list_native_fingerprints(test: Test) -> list[Hashable]:
    """Return the fingerprints of a test that has failed at a known line of native code."""
    same_test_and_line = ("same test and line", test.suite, test.id, test.native_location)
    if test.failure.subject == "SIGABRT":
        # One `assert` in a helper serves many tests, which fail for reasons of their own.
        native_stack = test.details.partition("\n\n")[0] or test.id
        return [same_test_and_line, ("same line and stack", test.native_location, native_stack)]
    return [same_test_and_line, ("same line", test.native_location)]
