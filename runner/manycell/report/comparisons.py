"""What `manycell compare` prints."""

from collections import Counter
from collections.abc import Iterator

from manycell.analysis.regressions import Comparisons
from manycell.report.terminal import table

_COLOURS = {"slower": "red", "faster": "green", "inconclusive": "yellow"}
_IDENTICAL = "the machine code of both versions is identical, so no difference comes from it"


def lines(result: Comparisons, revision: str) -> Iterator[str]:
    rows = [["cell", "verdict", "ratio", "interval", "clock", "rounds", "benchmark"]]
    for row in result.comparisons:
        figures = f"{row.ratio:.3f}", f"{row.low:.3f} to {row.high:.3f}"
        rows.append([row.cell, row.verdict, *figures, row.clock, str(row.rounds), row.id])
    if result.comparisons:
        yield from table(rows, [None, *(_COLOURS.get(row.verdict) for row in result.comparisons)])
    yield from (f"note: {cell}: {_IDENTICAL}" for cell in result.identical)
    yield from (f"note: {row.cell} {row.id}: {row.why}" for row in result.comparisons if row.why)
    yield from (f"note: {note}" for note in result.notes)
    yield from (f"error: {problem}" for problem in result.problems)
    verdicts = Counter(row.verdict for row in result.comparisons).most_common()
    counted = ", ".join(f"{number} {verdict}" for verdict, number in verdicts) or "nothing compared"
    yield f"\nThe working tree against {revision}: {counted}."
