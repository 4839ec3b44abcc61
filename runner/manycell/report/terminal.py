"""The end of a run in the terminal: the cells, then one block for each problem."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from manycell.model.results import Finding, Test
from manycell.report import failures
from manycell.report.contents import Contents, ProblemEntry
from manycell.system.words import abbreviate_list, format_count

COLOURS = {"passed": "green", "failed": "red", "missing": "red", "interrupted": "magenta"}
MOST_IN_FULL = 10
MOST_LISTED = 100
MOST_LINES = 30
MOST_WORDINGS = 3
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


def summary(contents: Contents, reports: Path) -> Iterator[str]:
    run = contents.run
    found = contents.problems
    rows = [["cell", "status", "runtime", "time", "tests"]]
    for cell in run.cells:
        status = failures.status(cell)
        seconds = f"{cell.seconds:.1f} s"
        rows.append([cell.id, status, cell.runtime or "", seconds, failures.counts(cell)])
    yield ""
    yield from table(rows, [None, *(COLOURS.get(cell.status, "yellow") for cell in run.cells)])
    for status, reason, cells in contents.shortfalls:
        yield f"\n{status}: {abbreviate_list(cells)}\n  {reason}"
    for number, problem in enumerate(found[:MOST_LISTED]):
        yield from _block(problem, reports, is_whole=number < MOST_IN_FULL)
    if len(found) > MOST_LISTED:
        yield f"\nThe report has {format_count(len(found) - MOST_LISTED, 'more problem')}."
    yield f"\n{_bold(failures.headline(run))} ({run.seconds:.1f} s, seed {run.seed})"
    yield f"Report: {reports / 'index.html'}"


def _block(problem: ProblemEntry, reports: Path, *, is_whole: bool) -> Iterator[str]:
    first = problem.first
    test = problem.first.test
    yield "\n" + _bold(f"{test.outcome.upper()} {first.cell} {test.id}", "red")
    yield from in_full(test) if is_whole else _quoted(_headline(test))
    others = [entry for entry, _ in problem.other_errors if entry.test.id == test.id]
    for entry in others[:MOST_WORDINGS]:
        yield f"  in {entry.cell}:"
        yield from _quoted(_headline(entry.test))
    if len(problem.cells) > 1:
        yield f"  cells: {abbreviate_list(problem.cells)}"
    if len(problem.tests) > 1:
        yield f"  tests: {abbreviate_list(problem.tests, 3)}"
    if test.native_location:
        yield f"  at: {test.native_location}"
    for finding in problem.findings[:MOST_IN_FULL]:
        yield from described(finding, problem.scope(finding))
    if first.log and not test.suite:
        yield f"  log: {reports / first.log}"
    yield f"  rerun: {first.rerun}"
    if problem.explain:
        folder = "" if reports == Path("reports") else f" --reports {shlex.quote(str(reports))}"
        yield f"  next: {problem.explain}{folder}"


def in_full(test: Test) -> Iterator[str]:
    yield from _quoted(_headline(test))
    yield from _quoted("" if test.details == test.message else test.details)
    yield from _quoted(test.output)


def explanations(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        subject = abbreviate_list(finding.tests, 3) or "the build"
        yield "\n" + _bold(f"{subject} in {abbreviate_list(finding.cells)}", "red")
        yield from described(finding)


def described(finding: Finding, ending: str = "") -> Iterator[str]:
    headline, *rest = finding.lines
    label = _bold("fix:" if finding.kind == "remedy" else "why:", "cyan")
    yield f"  {label} {headline}{ending}"
    yield from (f"     {line}" for line in rest)


def _headline(test: Test) -> str:
    first = test.message.partition("\n")[0] if test.details else test.message
    return first if test.location in first else f"{test.location}: {first}"


def _quoted(text: str) -> Iterator[str]:
    lines = text.strip("\n").splitlines()
    if len(lines) > MOST_LINES:
        lines[MOST_LINES // 2 : -MOST_LINES // 2] = ["[...]"]
    for line in lines:
        yield f"  | {line[:500]}".rstrip()
