"""The part of a failed stage's log that goes into the page."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from manycell.builders import diagnostics
from manycell.model.results import BAD, CellResult, Stage
from manycell.system.files import read_text

BEFORE = 60
AFTER = 140
LONGEST_LINE = 1000
_TROUBLE = re.compile(
    r"(?m)^(?!\$ ).*(?:\bFAIL|\bERROR\b"
    r"|\*\*\*(?:Failed|Exception|Timeout|Not Run)|\bnot ok\b|\w+Error:)"
)


class LogPart(NamedTuple):
    first: int
    """The number of its first line, from 1."""
    lines: list[str]
    error: int
    """The number of the line with the first error, or else of the last."""
    total: int


def part(reports: Path, cell: CellResult, stage: Stage) -> LogPart | None:
    file = (reports / stage.log).resolve()
    # results.json may be someone else's, and name any file.
    if file.is_relative_to(reports.resolve()):
        with suppress(OSError):
            text = read_text(file).rstrip("\n")
            lines = text.split("\n")
            at = text.count("\n", 0, _first_error(text, cell, stage))
            start = max(0, min(at - BEFORE, len(lines) - BEFORE - AFTER))
            shown = [_cut(line) for line in lines[start : start + BEFORE + AFTER]]
            return LogPart(start + 1, shown, at + 1, len(lines))
    return None


def _cut(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} [...]"


def _first_error(text: str, cell: CellResult, stage: Stage) -> int:
    if not stage.suite or stage.message:
        # A build's earlier commands may have failed on purpose, as a probe does.
        start = max(text.rfind("\n$ "), 0)
        if found := diagnostics.first_error(text[start:]):
            return start + found.offset
    bad = (test for test in cell.tests if test.suite == stage.suite and test.outcome in BAD)
    retried = [f" {test.id} " for test in cell.tests if test.outcome == "flaky"]
    lasting = (line for line in _TROUBLE.finditer(text) if not any(map(line[0].count, retried)))
    places = [line.end() for line in islice(lasting, 1)]
    if (test := next(bad, None)) and (words := test.message.partition("\n")[0]):
        places += [text.index(words)] if words in text else []
    return min(places, default=len(text))
