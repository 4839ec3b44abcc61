"""What every report says about cells and failures, in the same words."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from manycell.analysis.findings import by_failure
from manycell.model.results import BAD, CellResult, Run
from manycell.model.status import exit_code, plural, why_incomplete


@dataclass(frozen=True)
class Failure:
    cell: str
    suite: str
    """Empty for a failed stage."""
    name: str
    outcome: str
    message: str
    location: str
    details: str
    output: str
    why: list[str]
    rerun: str
    log: str


def of(run: Run) -> Iterator[Failure]:
    why = by_failure(run)
    for cell in run.cells:
        logs = {stage.suite: stage.log for stage in cell.stages}
        by_pytest = {stage.suite for stage in cell.stages if stage.kind in ("pytest", "benchmark")}
        for it in cell.stages:
            if it.status == "failed" and it.message:
                notes, rerun = why.get((cell.id, ""), []), shlex.join(cell.rerun)
                yield Failure(
                    cell.id,
                    "",
                    it.name,
                    "error",
                    it.message,
                    it.location,
                    it.output,
                    "",
                    notes,
                    rerun,
                    it.log,
                )
        for test in cell.tests:
            if test.outcome in BAD:
                words = [*cell.rerun, "--suite", test.suite]
                if test.outcome_alone:
                    # A disagreement needs the other cells too.
                    words = [word for word in words if word != cell.id]
                words += ["--", test.id] if test.suite in by_pytest else []
                yield Failure(
                    cell.id,
                    test.suite,
                    test.id,
                    test.outcome,
                    test.message,
                    test.location,
                    test.details,
                    test.output,
                    why.get((cell.id, test.id), []),
                    shlex.join(words),
                    logs.get(test.suite, ""),
                )


def counts(cell: CellResult) -> str:
    outcomes = Counter(test.outcome.replace("_", " ") for test in cell.tests)
    return ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common())


def status(cell: CellResult) -> str:
    allowed = cell.status == "failed" and cell.allow_failure
    return cell.status + (" (allowed)" if allowed else " (cached)" if cell.cached else "")


def headline(run: Run) -> str:
    statuses = Counter(cell.status for cell in run.cells).most_common()
    text = f"{plural(len(run.cells), 'cell')}: {', '.join(f'{n:,} {it}' for it, n in statuses)}"
    if exit_code(run) == 3:
        text += f"; {why_incomplete(run)}"
    return text + (f"; only {shlex.join(run.selection)}" if run.selection else "")


def some(names: list[str], most: int = 6) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
