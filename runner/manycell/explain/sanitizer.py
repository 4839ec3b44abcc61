"""The experiment with a sanitizer, in a cell or in the nearest one that can have it."""

from msgspec.structs import replace

from manycell.axes import Cell, usual
from manycell.explain.subject import Subject, Trial
from manycell.model.failures import Kind
from manycell.model.results import CellResult, Test


def report(subject: Subject, cell: Cell) -> Test | None:
    """The test as it fails under a sanitizer, if that has found something in the project."""
    return _reported(trial) if (trial := _try(subject, cell)) else None


def is_absent(subject: Subject, found: Test, passing: CellResult) -> bool:
    """Whether a cell in which the test passes is known to be free of that report."""
    if not (trial := _try(subject, Cell(passing.id, passing.axes))):
        return False
    if other := _reported(trial):
        return other.native_location != found.native_location
    return trial.verdict == "passes"


def _try(subject: Subject, cell: Cell) -> Trial | None:
    if not (watched := usual.find_sanitized_cell(cell)):
        return None
    trial = subject.run(replace(subject.plan(cell), cell=watched))
    if test := _reported(trial):
        subject.note(f"in {watched.id}, {test.message.splitlines()[0]}")
    elif trial.verdict == "unclear":
        subject.note(f"gives no answer in {watched.id}: {trial.trouble}")
    else:
        subject.note(f"no sanitizer's report in {watched.id}")
    return trial


def _reported(trial: Trial) -> Test | None:
    test = trial.test
    return test if test and test.failure.kind is Kind.SANITIZER and test.native_location else None
