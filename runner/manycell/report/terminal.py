"""The end of a run in the terminal: the cells, then the failures, then why."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from manycell.model.results import Run
from manycell.report import failures
from manycell.report.failures import FailureEntry
from manycell.system.words import plural, some

COLOURS = {"passed": "green", "failed": "red", "missing": "red", "interrupted": "magenta"}
MOST_IN_FULL, MOST_LISTED, MOST_LINES = 10, 100, 30
_ANSI = {None: 39, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


def _bold(text: str, colour: str | None = None) -> str:
    """The console takes the codes out again where it is no terminal."""
    return f"\x1b[1;{_ANSI[colour]}m{text}\x1b[0m"


def table(rows: Sequence[Sequence[str]], colours: Sequence[str | None] = ()) -> Iterator[str]:
    """Aligned columns. `colours` has one for each row's second column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = [text.ljust(width) for text, width in zip(row, widths, strict=True)]
        if number < len(colours) and colours[number]:
            cells[1] = _bold(cells[1], colours[number])
        yield "  ".join(cells).rstrip()


def summary(run: Run, failed: Sequence[FailureEntry], reports: Path) -> Iterator[str]:
    rows = [["cell", "status", "runtime", "time", "tests"]]
    for cell in run.cells:
        status, seconds = failures.status(cell), f"{cell.seconds:.1f} s"
        rows.append([cell.id, status, cell.runtime or "", seconds, failures.counts(cell)])
    yield ""
    yield from table(rows, [None, *(COLOURS.get(cell.status, "yellow") for cell in run.cells)])
    reasons: dict[tuple[str, str], list[str]] = {}
    for cell in run.cells:
        if cell.reason and cell.status != "failed":
            reasons.setdefault((cell.status, cell.reason), []).append(cell.id)
    for (status, reason), cells in reasons.items():
        yield f"\n{status}: {some(cells)}\n  {reason}"
    yield from _failures(failed, reports)
    for finding in run.findings[:MOST_LISTED]:
        label = _bold("fix:" if finding.kind == "remedy" else "why:", "cyan")
        yield f"\n{label} {finding.message}\n  cells: {some(finding.cells)}"
        if finding.tests:
            yield f"  tests: {some(finding.tests, 3)}"
    yield f"\n{_bold(failures.headline(run))} ({run.seconds:.1f} s, seed {run.seed})"
    yield f"Report: {reports / 'index.html'}"


def _failures(failed: Sequence[FailureEntry], reports: Path) -> Iterator[str]:
    shown: set[tuple[str, str]] = set()
    for entry in failed[:MOST_LISTED]:
        test = entry.test
        first = test.message.partition("\n")[0] if test.details else test.message
        yield "\n" + _bold(f"{test.outcome.upper()} {entry.cell} {test.id}", "red")
        yield from _quoted(first if test.location in first else f"{test.location}: {first}")
        if len(shown) < MOST_IN_FULL and (test.id, test.message) not in shown:
            shown.add((test.id, test.message))
            yield from _quoted("" if test.details == test.message else test.details)
            yield from _quoted(test.output)
        if entry.log and not test.suite:
            yield f"  log: {reports / entry.log}"
        yield f"  rerun: {entry.rerun}"
    if len(failed) > MOST_LISTED:
        yield f"\nThe report has {plural(len(failed) - MOST_LISTED, 'more failure')}."


def _quoted(text: str) -> Iterator[str]:
    lines = text.strip("\n").splitlines()
    if len(lines) > MOST_LINES:
        lines[MOST_LINES // 2 : -MOST_LINES // 2] = ["[...]"]
    for line in lines:
        yield f"  | {line[:500]}".rstrip()
