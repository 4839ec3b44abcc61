"""The excerpt of a failed stage's log that goes into the page."""

import re
from pathlib import Path
from typing import NamedTuple

from manycell.builders.diagnostics import last_step, patterns
from manycell.model.results import FAILING_OUTCOMES, CellResult, Stage
from manycell.system.files import read_text

_EXCERPT_LINES = 200
_LINES_BEFORE_ERROR = 60
_MAX_LINE_LENGTH = 1000
_FAILURE_LINE = re.compile(
    r"""
    ^ (?!\$[ ]) .*                                    # any line but that of a command
    (?: \bFAIL | \bERROR\b
      | \*\*\*(?:Failed|Exception|Timeout|Not[ ]Run)  # CTest
      | \bnot[ ]ok\b                                  # TAP
      | \wError:                                      # Python
    )
    """,
    re.MULTILINE | re.VERBOSE,
)


class LogExcerpt(NamedTuple):
    """The lines of a log around its first error."""

    first_line: int
    """The number of the excerpt's first line in the log, from 1."""
    lines: list[str]
    error_line: int
    """The number of the line with the first error, or else of the last."""
    total_lines: int


def read_log(reports: Path, name: str) -> str | None:
    """Return the text of a log in the reports folder, or None if it cannot be read."""
    try:
        file = (reports / name).resolve()
        # results.json may be someone else's, and name any file.
        if not file.is_relative_to(reports.resolve()):
            return None
        return read_text(file).rstrip("\n")
    except (OSError, ValueError):
        return None


def read_log_excerpt(reports: Path, cell_result: CellResult, stage: Stage) -> LogExcerpt | None:
    """Return the lines around the first error in a stage's log, or None if it cannot be read."""
    text = read_log(reports, stage.log)
    if text is None:
        return None

    lines = text.split("\n")
    error_offset = _find_first_error(text, cell_result, stage)
    error_index = text.count("\n", 0, error_offset)
    latest_start = len(lines) - _EXCERPT_LINES
    start = max(0, min(error_index - _LINES_BEFORE_ERROR, latest_start))
    return LogExcerpt(
        first_line=start + 1,
        lines=[shorten_line(line) for line in lines[start : start + _EXCERPT_LINES]],
        error_line=error_index + 1,
        total_lines=len(lines),
    )


def shorten_line(line: str) -> str:
    """Return a line of a log, cut off if it is too long for the page."""
    if len(line) <= _MAX_LINE_LENGTH:
        return line
    return f"{line[:_MAX_LINE_LENGTH]} [...]"


def _find_first_error(text: str, cell_result: CellResult, stage: Stage) -> int:
    """Return the offset of the first error in a log, or the log's end if none is found."""
    if stage.message:
        # The stage's output is that of the step which has stopped it. Earlier steps may have failed
        # on purpose, as a probe does.
        error_line = _choose_error_line(stage.output)
        if error_line and error_line in text:
            return text.rindex(error_line)
    return min(_find_failure_line(text, cell_result), _find_test_message(text, cell_result, stage))


def _choose_error_line(output: str) -> str:
    """Return the line of a failed step's output that has its error, or else its last words."""
    error = patterns.find_first_error(output)
    if error:
        return output.split("\n")[error.line_index].strip()
    lines = last_step.list_telling_lines(output)
    return lines[-1] if lines else ""


def _find_failure_line(text: str, cell_result: CellResult) -> int:
    """Return an offset in the first line that reports a failure, or else the log's end.

    The failure of a test that has passed on a retry does not count.
    """
    flaky_ids = [test.id for test in cell_result.tests if test.outcome == "flaky"]
    for match in _FAILURE_LINE.finditer(text):
        if not any(f" {test_id} " in match[0] for test_id in flaky_ids):
            return match.end()
    return len(text)


def _find_test_message(text: str, cell_result: CellResult, stage: Stage) -> int:
    """Return the offset of the message of a suite's first failed test, or else the log's end."""
    for test in cell_result.tests:
        if test.suite == stage.suite and test.outcome in FAILING_OUTCOMES:
            first_line = test.message.partition("\n")[0]
            if first_line and first_line in text:
                return text.index(first_line)
            break
    return len(text)
