"""The findings that advise what to do about a run's failures and their causes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from manycell.analysis.causes import Cause, Condition
from manycell.analysis.finding_scope import (
    FailureKey,
    apply_to_failures,
    list_covered_failures,
    make_failure_key,
)
from manycell.analysis.traits import Statement
from manycell.axes import Cell
from manycell.diagnosis.remedies import GPU_MARKER_ADVICE, find_remedy
from manycell.model.failures import FailureKind
from manycell.model.results import FAILING_OUTCOMES, MISSING_GPU_ROLE, Finding, Run, Stage, Test

_REMEDY_BY_CONDITION: dict[Condition, str] = {
    (Statement("long", "32 bits"),): (
        "Use int64_t or uint32_t where the width matters, and not long."
    ),
    (Statement("byte order", "big-endian"),): "Read and write data byte by byte, in a fixed order.",
    (Statement("char", "unsigned"),): "Write `signed char` or int8_t where the sign matters.",
    (Statement("fast math", "on"),): (
        "Fast math reorders sums and assumes away NaN. Build this code without -ffast-math."
    ),
}
"""The advice for a condition that is the only one to fit the failing cells."""

_WIDE_POINTERS = Statement("pointers", "64 bits")
_TRUNCATED_POINTER_REMEDY = (
    "A pointer may be cut to 32 bits. With ctypes, declare restype and argtypes as c_void_p."
)
_MISSING_GPU_REMEDY = (
    "The cell had no usable GPU, so a kernel's launch does nothing there, and a test that needs "
    f"its result fails. {GPU_MARKER_ADVICE}"
)


class _Remedy(NamedTuple):
    """A piece of advice for one failure."""

    advice: str
    failure: FailureKey


def find_remedies(run: Run, causes: list[Cause]) -> list[Finding]:
    """Return the findings of the kind "remedy" for a run's failures and their causes."""
    failures_by_advice = defaultdict(list)
    for remedy in (
        *_generate_failure_remedies(run),
        *_generate_missing_gpu_remedies(run),
        *_generate_cause_remedies(run, causes),
    ):
        failures_by_advice[remedy.advice].append(remedy.failure)
    findings = []
    for advice, failures in failures_by_advice.items():
        finding = Finding(cells=[], tests=[], message=advice, kind="remedy")
        findings += apply_to_failures(finding, failures)
    return findings


def _generate_failure_remedies(run: Run) -> Iterator[_Remedy]:
    """Yield a remedy for each stage and test whose kind of failure has one."""
    for result in run.cells:
        cell = Cell(result.id, result.axes)
        records: list[Stage | Test] = [*result.stages, *result.tests]
        for record in records:
            advice = find_remedy(record, cell)
            if advice:
                yield _Remedy(advice, make_failure_key(result.id, record))


def _generate_missing_gpu_remedies(run: Run) -> Iterator[_Remedy]:
    """Yield a remedy for each test that fails, without saying why, only where a GPU is missing."""
    failing_elsewhere: set[tuple[str, str]] = set()
    for result in run.cells:
        if MISSING_GPU_ROLE not in result.tools:
            failing_elsewhere.update(
                (test.suite, test.id) for test in result.tests if test.outcome in FAILING_OUTCOMES
            )
    for result in run.cells:
        for test in result.tests:
            if test.outcome not in FAILING_OUTCOMES or (test.suite, test.id) in failing_elsewhere:
                continue
            if test.failure.kind in (FailureKind.OTHER, FailureKind.CRASH):
                yield _Remedy(_MISSING_GPU_REMEDY, make_failure_key(result.id, test))


def _generate_cause_remedies(run: Run, causes: list[Cause]) -> Iterator[_Remedy]:
    """Yield a remedy for each failure whose cause points to a well-known mistake."""
    crashed_in_pytest = _collect_pytest_crashes(run)
    for cause in causes:
        failures = list_covered_failures(cause.finding)
        if len(cause.conditions) == 1 and cause.conditions[0] in _REMEDY_BY_CONDITION:
            for failure in failures:
                yield _Remedy(_REMEDY_BY_CONDITION[cause.conditions[0]], failure)
        elif any(_WIDE_POINTERS in condition for condition in cause.conditions):
            # Unless told otherwise, ctypes takes a value for an int, and a pointer does not fit.
            for failure in failures:
                if (failure.suite, failure.test_id) in crashed_in_pytest:
                    yield _Remedy(_TRUNCATED_POINTER_REMEDY, failure)


def _collect_pytest_crashes(run: Run) -> set[tuple[str, str]]:
    """Return the suite and the id of each test of pytest's that has crashed in any cell."""
    crashed = set()
    for result in run.cells:
        pytest_suites = {stage.suite for stage in result.stages if stage.kind == "pytest"}
        for test in result.tests:
            if test.outcome == "crashed" and test.suite in pytest_suites:
                crashed.add((test.suite, test.id))
    return crashed
