"""The parts of the logs that go into the page, and the line at which each failure opens its log."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.analysis.problems import FailedTest
from manycell.model.log_places import LogIndex
from manycell.model.results import CellResult
from manycell.report import logs
from manycell.report.failures import FailureEntry

_MAX_TOTAL_LENGTH = 3_000_000
_LINES_BEFORE_TEST = 10
_LINES_AFTER_TEST = 60


class LogPassage(NamedTuple):
    """Consecutive lines of a log. The page's data has this as an array."""

    first_line: int
    """The number of the first of them in the log, from 1."""
    lines: list[str]


class EmbeddedLog(Struct, frozen=True):
    """What the page holds of one log. It gets these fields."""

    error_line: int
    """The number of the line with the first error, or else of the last."""
    total_lines: int
    passages: list[LogPassage]


class PageLogs(Struct, frozen=True):
    """The failed stages' logs, as far as the page has room for them."""

    logs_by_path: dict[str, EmbeddedLog]
    line_by_failure: dict[Hashable, int]
    """The number of the line that tells of each failed test, by the key of its failure."""


class _ChosenLines:
    """The lines that are to be embedded, from all logs."""

    def __init__(self) -> None:
        self._lines_by_path: dict[str, dict[int, str]] = defaultdict(dict)
        self._total_length = 0

    def add_passage(self, path: str, passage: LogPassage) -> None:
        """Add some lines of a log, if there is still room."""
        if self._total_length >= _MAX_TOTAL_LENGTH:
            return
        chosen = self._lines_by_path[path]
        for number, line in enumerate(passage.lines, passage.first_line):
            if number not in chosen:
                chosen[number] = logs.shorten_line(line)
                self._total_length += len(chosen[number]) + 1

    def list_passages(self, path: str) -> list[LogPassage]:
        """Return the chosen lines of a log, with those that follow each other joined."""
        passages: list[LogPassage] = []
        for number, line in sorted(self._lines_by_path[path].items()):
            if not passages or number != passages[-1].first_line + len(passages[-1].lines):
                passages.append(LogPassage(first_line=number, lines=[]))
            passages[-1].lines.append(line)
        return passages


def collect_page_logs(
    reports: Path,
    results: Sequence[CellResult],
    first_entries: Sequence[FailureEntry],
    other_entries: Sequence[FailureEntry],
) -> PageLogs:
    """Read the logs of the failed stages. Each problem's first failure has the first claim."""
    entries_by_path = defaultdict(list)
    for entry in itertools.chain(first_entries, other_entries):
        entries_by_path[entry.log].append(entry)

    excerpts = {}
    line_by_failure = {}
    passage_by_failure = {}
    for result in results:
        for stage in result.stages:
            if stage.status != "failed" or not stage.log:
                continue
            excerpt = logs.read_log_excerpt(reports, result, stage)
            if excerpt is None:
                continue
            excerpts[stage.log] = excerpt
            places = _locate_tests(reports, entries_by_path[stage.log])
            for key, (number, passage) in places.items():
                line_by_failure[key] = number
                passage_by_failure[key] = passage

    first_errors = {
        path: LogPassage(excerpt.first_line, excerpt.lines) for path, excerpt in excerpts.items()
    }
    chosen = _ChosenLines()
    for entry in itertools.chain(first_entries, other_entries):
        own_passage = passage_by_failure.get(entry.failure.key) or first_errors.get(entry.log)
        if own_passage:
            chosen.add_passage(entry.log, own_passage)
    for path, passage in first_errors.items():
        chosen.add_passage(path, passage)

    logs_by_path = {
        path: EmbeddedLog(
            error_line=excerpt.error_line,
            total_lines=excerpt.total_lines,
            passages=chosen.list_passages(path),
        )
        for path, excerpt in excerpts.items()
    }
    return PageLogs(logs_by_path=logs_by_path, line_by_failure=line_by_failure)


def _locate_tests(
    reports: Path, entries: Sequence[FailureEntry]
) -> dict[Hashable, tuple[int, LogPassage]]:
    """Return, for each failed test that one log tells of, that line's number and its passage."""
    failed_tests = [entry.failure for entry in entries if isinstance(entry.failure, FailedTest)]
    if not failed_tests:
        return {}
    lines = (logs.read_log(reports, entries[0].log) or "").split("\n")
    index = LogIndex(lines)
    places = {}
    for failure in failed_tests:
        number = index.find_failure(failure.test)
        if number is not None:
            first_line = max(number - _LINES_BEFORE_TEST, 1)
            passage = LogPassage(first_line, lines[first_line - 1 : number + _LINES_AFTER_TEST])
            places[failure.key] = (number, passage)
    return places
