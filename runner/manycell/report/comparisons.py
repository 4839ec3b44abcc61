"""The text that `manycell compare` prints."""

from collections import Counter
from collections.abc import Iterator

from manycell.analysis.regressions import ComparisonReport
from manycell.report.terminal import TableRow, format_table

_HEADINGS = ["cell", "verdict", "ratio", "interval", "clock", "rounds", "benchmark"]
_COLOURS_BY_VERDICT = {"slower": "red", "faster": "green", "inconclusive": "yellow"}
_IDENTICAL_CODE = "the machine code of both versions is identical, so no difference comes from it"


def format_comparisons(result: ComparisonReport, revision: str) -> Iterator[str]:
    """Yield the lines that compare the working tree's timings with those of a revision."""
    if result.comparisons:
        yield from format_table(_HEADINGS, _build_table_rows(result))
    for cell_id in result.identical:
        yield f"note: {cell_id}: {_IDENTICAL_CODE}"
    for comparison in result.comparisons:
        if comparison.why:
            yield f"note: {comparison.cell} {comparison.id}: {comparison.why}"
    for note in result.notes:
        yield f"note: {note}"
    for problem in result.problems:
        yield f"error: {problem}"
    yield f"\nThe working tree against {revision}: {_format_verdict_counts(result)}."


def _build_table_rows(result: ComparisonReport) -> list[TableRow]:
    rows = []
    for comparison in result.comparisons:
        columns = [
            comparison.cell,
            comparison.verdict,
            f"{comparison.ratio:.3f}",
            f"{comparison.low:.3f} to {comparison.high:.3f}",
            comparison.clock,
            str(comparison.rounds),
            comparison.id,
        ]
        rows.append(TableRow(columns=columns, colour=_COLOURS_BY_VERDICT.get(comparison.verdict)))
    return rows


def _format_verdict_counts(result: ComparisonReport) -> str:
    if not result.comparisons:
        return "nothing compared"
    verdicts = Counter(comparison.verdict for comparison in result.comparisons)
    return ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
