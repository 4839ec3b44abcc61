"""The experiment with a sanitizer, in the failing cell or in the nearest one that can have it."""

from msgspec.structs import replace

from manycell.axes import SANITIZER, usual
from manycell.explain.subject import AS_IT_IS, Subject, Trial
from manycell.model.results import Test
from manycell.system.failures import Kind


def report(subject: Subject, baseline: Trial) -> Test | None:
    """The test as it fails under a sanitizer, if that has found something in the project."""
    if baseline.plan.cell[SANITIZER]:
        return baseline.test if baseline.test and _is_reported(baseline.test) else None
    if not (cell := usual.sanitized(baseline.plan.cell)):
        return None
    trial = subject.run(replace(baseline.plan, cell=cell, variant=AS_IT_IS))
    if trial.test and _is_reported(trial.test):
        subject.note(f"in {cell.id}, {trial.test.message.splitlines()[0]}")
        return trial.test
    is_clean = trial.verdict != "unclear"
    subject.note(
        f"no sanitizer's report in {cell.id}"
        if is_clean
        else f"gives no answer in {cell.id}: {trial.trouble}"
    )
    return None


def _is_reported(test: Test) -> bool:
    return test.failure.kind is Kind.SANITIZER and bool(test.native_location)
