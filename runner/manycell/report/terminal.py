"""The end of a run in the terminal: the cells, then the failures, then why."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from click import style

from manycell.model.results import Run
from manycell.model.status import plural
from manycell.report import failures
from manycell.report.failures import Failure

COLOURS = {"passed": "green", "failed": "red", "missing": "red", "interrupted": "magenta"}
MOST_IN_FULL, MOST_LISTED, MOST_LINES = 10, 100, 30


def table(rows: Sequence[Sequence[str]], colours: Sequence[str | None] = ()) -> Iterator[str]:
    """Aligned columns. `colours` has one for each row's second column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = [text.ljust(width) for text, width in zip(row, widths, strict=True)]
        if number < len(colours) and colours[number]:
            cells[1] = style(cells[1], fg=colours[number], bold=True)
        yield "  ".join(cells).rstrip()


def summary(run: Run, failed: Sequence[Failure], reports: Path) -> Iterator[str]:
    rows = [["cell", "status", "runtime", "time", "tests"]]
    for it in run.cells:
        rows.append(
            [
                it.id,
                failures.status(it),
                it.runtime or "",
                f"{it.seconds:.1f} s",
                failures.counts(it),
            ]
        )
    yield ""
    yield from table(rows, [None, *(COLOURS.get(cell.status, "yellow") for cell in run.cells)])
    reasons: dict[tuple[str, str], list[str]] = {}
    for cell in run.cells:
        if cell.reason and cell.status != "failed":
            reasons.setdefault((cell.status, cell.reason), []).append(cell.id)
    for (status, reason), cells in reasons.items():
        yield f"\n{status}: {failures.some(cells)}\n  {reason}"
    yield from _failures(failed, reports)
    for finding in run.findings[:MOST_LISTED]:
        label = style("fix:" if finding.kind == "remedy" else "why:", fg="cyan", bold=True)
        yield f"\n{label} {finding.message}\n  cells: {failures.some(finding.cells)}"
        if finding.tests:
            yield f"  tests: {failures.some(finding.tests, 3)}"
    yield f"\n{style(failures.headline(run), bold=True)} ({run.seconds:.1f} s, seed {run.seed})"
    yield f"Report: {reports / 'index.html'}"


def _failures(failed: Sequence[Failure], reports: Path) -> Iterator[str]:
    shown: set[tuple[str, str]] = set()
    for it in failed[:MOST_LISTED]:
        headline = it.message.partition("\n")[0] if it.details else it.message
        yield "\n" + style(f"{it.outcome.upper()} {it.cell} {it.name}", fg="red", bold=True)
        yield from _quoted(headline if it.location in headline else f"{it.location}: {headline}")
        if len(shown) < MOST_IN_FULL and (it.name, it.message) not in shown:
            shown.add((it.name, it.message))
            yield from _quoted("" if it.details == it.message else it.details)
            yield from _quoted(it.output)
        if it.log and not it.suite:
            yield f"  log: {reports / it.log}"
        yield f"  rerun: {it.rerun}"
    if len(failed) > MOST_LISTED:
        yield f"\nThe report has {plural(len(failed) - MOST_LISTED, 'more failure')}."


def _quoted(text: str) -> Iterator[str]:
    lines = text.strip("\n").splitlines()
    if len(lines) > MOST_LINES:
        lines[MOST_LINES // 2 : -MOST_LINES // 2] = ["[...]"]
    for line in lines:
        yield f"  | {line[:500]}".rstrip()
