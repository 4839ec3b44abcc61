"""The experiment that runs a test with sanitizers, in its cell or the nearest one that has them."""

from msgspec.structs import replace

from manycell.axes import Cell, usual
from manycell.explain.subject import Subject, Trial
from manycell.model.failures import FailureKind
from manycell.model.results import Test


def find_sanitizer_report(subject: Subject, cell: Cell) -> Test | None:
    """Return the test as it fails under a sanitizer, if that finds a fault in the project."""
    trial = _run_with_sanitizers(subject, cell)
    if not trial:
        return None
    return _get_report(trial)


def is_free_of_report(subject: Subject, cell: Cell, report: Test) -> bool:
    """Return whether a run with sanitizers shows that a cell does not give a certain report."""
    trial = _run_with_sanitizers(subject, cell)
    if not trial:
        return False
    own_report = _get_report(trial)
    if own_report:
        return own_report.native_location != report.native_location
    return trial.verdict == "passes"


def _run_with_sanitizers(subject: Subject, cell: Cell) -> Trial | None:
    """Run the subject with sanitizers. Return None if no cell like this one can have them."""
    sanitized_cell = usual.find_sanitized_cell(cell)
    if not sanitized_cell:
        return None
    # The settings stay those of the original cell.
    trial = subject.run_trial(replace(subject.make_plan(cell), cell=sanitized_cell))
    report = _get_report(trial)
    if report:
        subject.add_evidence(f"in {sanitized_cell.id}, {report.message.splitlines()[0]}")
    elif trial.verdict == "unclear":
        subject.add_evidence(f"gives no answer in {sanitized_cell.id}: {trial.why_unclear}")
    else:
        subject.add_evidence(f"no sanitizer's report in {sanitized_cell.id}")
    return trial


def _get_report(trial: Trial) -> Test | None:
    """Return a trial's test if a sanitizer has failed it at a line of the project."""
    test = trial.record
    if isinstance(test, Test) and has_sanitizer_report(test):
        return test
    return None


def has_sanitizer_report(test: Test) -> bool:
    """Return whether a sanitizer has failed a test at a line of the project."""
    return test.failure.kind is FailureKind.SANITIZER and bool(test.native_location)
