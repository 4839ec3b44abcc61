"""A cell's status and a run's exit code. Both follow from the record, and from nothing else."""

from collections import Counter

from msgspec.structs import replace

from manycell.model.results import BAD, GOOD, CellResult, Run, Status
from manycell.system.errors import ExitCode
from manycell.system.words import format_count

NOT_EXECUTED = "execute"
"""The name of the stage that says why a built cell's programs were not started."""

_VERBS = {
    "failed": "failed",
    "error": "had an error",
    "crashed": "crashed",
    "timeout": "timed out",
}


def judged(cell: CellResult) -> CellResult:
    """The cell with its status and reason."""
    if cell.status == "missing":
        return cell
    status, reason = _status(cell)
    return replace(cell, status=status, reason=reason)


def _status(cell: CellResult) -> tuple[Status, str | None]:
    if failures := _failures(cell):
        return "failed", "; ".join(failures)
    if not cell.finished:
        return "interrupted", "the run ended before this cell did; run it again"
    short = {s.name: s.message for s in cell.stages if s.status in ("skipped", "partial")}
    reason = "; ".join(dict.fromkeys(short.values()))
    if not is_built(cell):
        return "skipped", reason
    if NOT_EXECUTED in short:
        return "built", reason
    if short:
        return "partial", reason
    if not any(test.outcome in GOOD or test.outcome == "xfailed" for test in cell.tests):
        return "partial", "no test ran in this cell; check `suites`, --suite, --test, -k and -m"
    return "passed", None


def _failures(cell: CellResult) -> list[str]:
    counts = Counter(test.outcome for test in cell.tests if test.outcome in BAD)
    tests = ", ".join(
        f"{format_count(n, 'test')} {_VERBS[outcome]}" for outcome, n in counts.items()
    )
    stages = [s.message for s in cell.stages if s.status == "failed" and s.message]
    silent = [f"{stage.name} failed" for stage in cell.stages if stage.status == "failed"]
    return [*stages, tests] if tests else stages or silent


def is_built(cell: CellResult) -> bool:
    return any(stage.name == "build" and stage.status == "passed" for stage in cell.stages)


def fails_run(cell: CellResult) -> bool:
    unaccounted = cell.status in ("missing", "interrupted")
    return unaccounted or (cell.status == "failed" and not cell.allow_failure)


def exit_code(run: Run) -> ExitCode:
    if run.interrupted:
        return ExitCode.INTERRUPTED
    if any(map(fails_run, run.cells)):
        return ExitCode.FAILED
    return ExitCode.INCOMPLETE if why_incomplete(run) else ExitCode.OK


def why_incomplete(run: Run) -> str | None:
    if run.build_only and not any(map(is_built, run.cells)):
        return "nothing was built"
    if not run.build_only and not any(t.outcome in GOOD for c in run.cells for t in c.tests):
        return "no test passed"
    goal = "built" if run.build_only else "passed"
    short = sum(cell.status != goal for cell in run.cells)
    if run.strict and short:
        return f"--strict, and {format_count(short, 'cell')} fell short of {goal}"
    return None
