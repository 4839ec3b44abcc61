"""The findings that advise what to do about a run's failures and their causes."""

from collections import defaultdict
from collections.abc import Iterator

from manycell.analysis.causes import Cause, Condition
from manycell.analysis.traits import Statement
from manycell.axes import Cell
from manycell.diagnosis.remedies import GPU_MARKER_ADVICE, find_remedy
from manycell.model.failures import FailureKind
from manycell.model.results import FAILING_OUTCOMES, MISSING_GPU_ROLE, Finding, Run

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


def find_remedies(run: Run, causes: list[Cause]) -> list[Finding]:
    """Return the findings of the kind "remedy" for a run's failures and their causes."""
    remedies = [
        *_generate_failure_remedies(run),
        *_generate_missing_gpu_remedies(run),
        *_generate_cause_remedies(run, causes),
    ]
    return _combine_remedies(remedies)


def _make_remedy(advice: str, cell_ids: list[str], test_ids: list[str]) -> Finding:
    return Finding(cells=cell_ids, tests=test_ids, message=advice, kind="remedy")


def _generate_failure_remedies(run: Run) -> Iterator[Finding]:
    """Yield a remedy for each stage and test whose kind of failure has one."""
    for result in run.cells:
        cell = Cell(result.id, result.axes)
        for stage in result.stages:
            advice = find_remedy(stage, cell)
            if advice:
                yield _make_remedy(advice, [result.id], [])
        for test in result.tests:
            advice = find_remedy(test, cell)
            if advice:
                yield _make_remedy(advice, [result.id], [test.id])


def _generate_missing_gpu_remedies(run: Run) -> Iterator[Finding]:
    """Yield a remedy for each test that fails, without saying why, only where a GPU is missing."""
    failing_elsewhere: set[str] = set()
    for result in run.cells:
        if MISSING_GPU_ROLE not in result.tools:
            failing_elsewhere.update(
                test.id for test in result.tests if test.outcome in FAILING_OUTCOMES
            )
    for result in run.cells:
        for test in result.tests:
            is_suspect = test.outcome in FAILING_OUTCOMES and test.id not in failing_elsewhere
            if is_suspect and test.failure.kind in (FailureKind.OTHER, FailureKind.CRASH):
                yield _make_remedy(_MISSING_GPU_REMEDY, [result.id], [test.id])


def _generate_cause_remedies(run: Run, causes: list[Cause]) -> Iterator[Finding]:
    """Yield a remedy for each cause that points to a well-known mistake."""
    crashed_in_pytest = _collect_pytest_crashes(run)
    for cause in causes:
        finding = cause.finding
        if len(cause.conditions) == 1 and cause.conditions[0] in _REMEDY_BY_CONDITION:
            advice = _REMEDY_BY_CONDITION[cause.conditions[0]]
            yield _make_remedy(advice, finding.cells, finding.tests)
            continue
        # ctypes takes a value for an int unless it is told otherwise, and a pointer does not fit.
        crashed_ids = [test_id for test_id in finding.tests if test_id in crashed_in_pytest]
        blames_wide_pointers = any(_WIDE_POINTERS in condition for condition in cause.conditions)
        if crashed_ids and blames_wide_pointers:
            yield _make_remedy(_TRUNCATED_POINTER_REMEDY, finding.cells, crashed_ids)


def _collect_pytest_crashes(run: Run) -> set[str]:
    """Return the ids of the tests of pytest suites that have crashed in any cell."""
    test_ids = set()
    for result in run.cells:
        pytest_suites = {stage.suite for stage in result.stages if stage.kind == "pytest"}
        for test in result.tests:
            if test.outcome == "crashed" and test.suite in pytest_suites:
                test_ids.add(test.id)
    return test_ids


def _combine_remedies(remedies: list[Finding]) -> list[Finding]:
    """Return the same advice in fewer findings.

    A finding holds for each of its tests in each of its cells. So cells share a finding only if
    they get its advice for the same tests.
    """
    combined: dict[tuple[str, frozenset[str]], Finding] = {}
    for remedy in _gather_remedies_by_cell(remedies):
        key = (remedy.message, frozenset(remedy.tests))
        if key in combined:
            combined[key].cells.extend(remedy.cells)
        else:
            combined[key] = remedy
    return list(combined.values())


def _gather_remedies_by_cell(remedies: list[Finding]) -> Iterator[Finding]:
    """Yield a finding for each piece of advice in each cell, with all the tests that get it."""
    test_ids_by_key = defaultdict(list)
    for remedy in remedies:
        # Only a finding without tests is about a stage, so that one has to stay apart.
        is_for_stage = not remedy.tests
        for cell_id in remedy.cells:
            test_ids_by_key[remedy.message, cell_id, is_for_stage].extend(remedy.tests)
    for (advice, cell_id, _), test_ids in test_ids_by_key.items():
        distinct_test_ids = list(dict.fromkeys(test_ids))
        yield _make_remedy(advice, [cell_id], distinct_test_ids)
