"""What `manycell compare` prints."""

from collections import Counter
from collections.abc import Iterator

from manycell.analysis.regressions import Comparisons
from manycell.report.terminal import table

_COLOURS = {"slower": "red", "faster": "green", "inconclusive": "yellow"}


def lines(result: Comparisons, revision: str) -> Iterator[str]:
    rows = [["cell", "verdict", "ratio", "interval", "clock", "rounds", "benchmark"]]
    for it in result.comparisons:
        interval = f"{it.low:.3f} to {it.high:.3f}"
        rows.append(
            [it.cell, it.verdict, f"{it.ratio:.3f}", interval, it.clock, str(it.rounds), it.id]
        )
    if result.comparisons:
        yield from table(rows, [None, *(_COLOURS.get(it.verdict) for it in result.comparisons)])
    yield from (f"note: {note}" for note in result.notes)
    yield from (f"error: {problem}" for problem in result.problems)
    verdicts = Counter(it.verdict for it in result.comparisons).most_common()
    counted = ", ".join(f"{number} {verdict}" for verdict, number in verdicts) or "nothing compared"
    yield f"\nThe working tree against {revision}: {counted}."
