"""What `manycell compare` has found, in words for the terminal, the summary and the page."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from manycell.model.comparison import (
    BenchmarkComparison,
    ComparisonReport,
    CountVerdict,
    RatioVerdict,
)
from manycell.report.tables import TableRow, format_table
from manycell.system.words import format_count, format_number

_COLOURS_BY_VERDICT = {"slower": "red", "faster": "green", "inconclusive": "yellow"}
_VERDICTS_BY_URGENCY = ("slower", "inconclusive", "faster", "unchanged")
_IDENTICAL_CODE = "the machine code of both versions is identical, so no difference comes from it"


class ComparisonRow(NamedTuple):
    """One benchmark's line of the table. The page's data has this as an array."""

    cell: str
    verdict: str
    ratio: str
    interval: str
    by: str
    benchmark: str
    details: list[str]
    """The lines below it, such as the functions that have grown."""


HEADINGS = list(ComparisonRow._fields[:-1])


def format_comparisons(report: ComparisonReport) -> Iterator[str]:
    """Yield the lines that `manycell compare` prints."""
    rows = list_rows(report)
    table_rows = [
        TableRow(list(row[:-1]), _COLOURS_BY_VERDICT.get(row.verdict), row.details) for row in rows
    ]
    if rows:
        yield from format_table(HEADINGS, table_rows)
    for note in list_notes(report):
        yield f"note: {note}"
    for problem in report.problems:
        yield f"error: {problem}"
    yield f"\n{format_conclusion(report)}."


def list_rows(report: ComparisonReport) -> list[ComparisonRow]:
    """Return a row for each verdict, in the order of the cells and the benchmarks."""
    uses = Counter((comparison.cell, comparison.id) for comparison in report.comparisons)
    rows = []
    for comparison in report.comparisons:
        name = comparison.id
        if uses[comparison.cell, name] > 1:
            name += f" ({comparison.suite})"
        row = ComparisonRow(
            cell=comparison.cell,
            verdict=comparison.verdict,
            ratio=f"{comparison.ratio:.3f}",
            interval=_format_interval(comparison),
            by=f"{comparison.clock} time" if comparison.by == "time" else "instructions",
            benchmark=name,
            details=list(_list_details(comparison)),
        )
        rows.append(row)
    return rows


def list_rows_by_urgency(report: ComparisonReport) -> list[ComparisonRow]:
    """Return the rows with the slowdowns first, for a report that may cut the table short."""
    return sorted(list_rows(report), key=lambda row: _VERDICTS_BY_URGENCY.index(row.verdict))


def list_notes(report: ComparisonReport) -> list[str]:
    """Return the remarks that follow the table."""
    return [*(f"{cell_id}: {_IDENTICAL_CODE}" for cell_id in report.identical), *report.notes]


def format_conclusion(report: ComparisonReport) -> str:
    """Return a sentence such as "The working tree against main: 3 unchanged, 1 slower"."""
    verdicts = Counter(comparison.verdict for comparison in report.comparisons)
    phrases = [f"{count} {verdict}" for verdict, count in verdicts.most_common()]
    phrases = phrases or ["nothing compared"]
    if report.problems:
        phrases.append(format_count(len(report.problems), "error"))
    return f"The working tree against {report.revision}: {', '.join(phrases)}"


def _format_interval(verdict: RatioVerdict) -> str:
    return f"{verdict.low:.3f} to {verdict.high or math.inf:.3f}"


def _list_details(comparison: BenchmarkComparison) -> Iterator[str]:
    time = comparison.time
    count = comparison.instructions
    disagree = time and count and time.verdict != count.verdict
    if comparison.why:
        yield comparison.why
    if time and disagree and comparison.by != "time":
        yield f"by {time.clock} time: {time.verdict}, {time.ratio:.3f} ({_format_interval(time)})"
    if count and (count.verdict == "slower" or (disagree and comparison.by == "time")):
        yield from _describe_count(count)


def _describe_count(count: CountVerdict) -> Iterator[str]:
    figures = f"from {format_number(count.old)} to {format_number(count.new)}"
    yield f"by instructions: {count.verdict}, {count.ratio:.3f} ({figures})"
    for function in count.grown:
        yield f"grown from {function.old:,} to {function.new:,}: {function.name}"
