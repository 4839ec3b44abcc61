"""The way from the problems of a run to one finding for each."""

import traceback
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from msgspec import Struct

from manycell.analysis import agreement, causes, grouping
from manycell.analysis.finding_scope import (
    apply_to_failures,
    list_covered_failures,
    make_failure_key,
)
from manycell.analysis.problems import (
    CellFailure,
    FailedStage,
    FailedTest,
    Problem,
    select_failed_tests,
)
from manycell.axes import Cell
from manycell.explain.cells import CellsByVerdict
from manycell.explain.investigation import investigate_subject, make_unexplained_finding
from manycell.explain.lab import Lab
from manycell.explain.subject import (
    FailedStageSubject,
    FailedTestSubject,
    Subject,
    find_same_test,
    find_stage,
    has_stage_worked,
    list_tests_in_module,
)
from manycell.model.results import PASSING_OUTCOMES, CellResult, Finding, Run, Test
from manycell.pipeline.plan import Plan
from manycell.system.errors import explain_os_error

_MIN_TIMEOUT_SECONDS = 5
_TIMEOUT_PER_SECOND_OF_PASS = 200


class Subproblem(Struct, frozen=True):
    """The failures of a problem that one series of experiments is to explain."""

    problem: Problem
    """Those failures. The first is the subject of the experiments."""
    cells: CellsByVerdict
    """The run's cells, by what that stage or test has done in each."""


def explain_problems(
    run: Run, problems: Sequence[Problem], lab: Lab, plan_cell: Callable[[Cell], Plan]
) -> Iterator[Finding]:
    """Make experiments on each problem, and yield what is found for each part of it."""
    subproblems: list[Subproblem] = []
    for problem in problems:
        subproblems += split_problem(run, problem)

    for number, subproblem in enumerate(subproblems, 1):
        covered = [
            make_failure_key(failure.cell_result.id, failure.record)
            for failure in subproblem.problem.failures
        ]
        if not lab.has_time:
            message = "not tried: the time ran out before"
            finding = Finding(cells=[], tests=[], message=message, kind="unexplained")
            yield from apply_to_failures(finding, covered)
            continue

        failure = subproblem.problem.failures[0]
        lab.print_line(f"[{number}/{len(subproblems)}] {failure.name} in {failure.cell_result.id}")
        subject = _make_subject(failure, subproblem.cells, lab, plan_cell)
        # Each of the others is left some time, and what one does not use goes to the next.
        is_last = number == len(subproblems)
        seconds = lab.seconds_left if is_last else lab.seconds_left / 2
        with lab.limit_time(seconds):
            finding = _investigate_without_raising(subject, subproblem.cells)
        if lab.is_interrupted:
            return
        yield from apply_to_failures(finding, covered)


def _make_subject(
    failure: CellFailure, cells: CellsByVerdict, lab: Lab, plan_cell: Callable[[Cell], Plan]
) -> Subject:
    if isinstance(failure, FailedStage):
        return FailedStageSubject(lab=lab, plan_cell=plan_cell, stage=failure.stage)
    reference = None
    if _is_disagreement(failure) and cells.passing:
        reference = find_same_test(cells.passing[0], failure.test)
    return FailedTestSubject(
        lab=lab,
        plan_cell=plan_cell,
        test=failure.test,
        reference=reference,
        timeout=_choose_timeout(failure.test, cells.passing),
    )


def _choose_timeout(test: Test, passing: Sequence[CellResult]) -> float | None:
    """Return a shorter time limit for a test that hangs, from how long it takes where it passes.

    Each experiment on it would otherwise take its whole limit.
    """
    if test.outcome != "timeout":
        return None
    durations = []
    for cell_result in passing:
        passed_test = find_same_test(cell_result, test)
        if passed_test:
            durations.append(passed_test.seconds)
    if not durations:
        return None
    generous_limit = max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_PER_SECOND_OF_PASS * min(durations))
    return min(test.seconds, generous_limit)


def _investigate_without_raising(subject: Subject, cells: CellsByVerdict) -> Finding:
    """Turn an error in the work on one problem into its finding, so that the others get theirs."""
    try:
        return investigate_subject(subject, cells)
    except OSError as error:
        return make_unexplained_finding(subject, explain_os_error(error))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"a bug in manycell: {error!r} in {frame.name}:{frame.lineno}. Please report it"
        return make_unexplained_finding(subject, message)


def split_problem(run: Run, problem: Problem) -> Iterator[Subproblem]:
    """Yield the parts of a problem that each need experiments of their own.

    A test that fails in cells with nothing in common may do so for a reason in each.
    """
    # Experiments are quickest in a native cell.
    remaining = sorted(
        problem.failures, key=lambda failure: failure.cell_result.runtime != "native"
    )
    while remaining:
        first = remaining[0]
        same_failures = [failure for failure in remaining if _is_same_record(failure, first)]
        failing = [failure.cell_result for failure in same_failures]
        passing = [cell_result for cell_result in run.cells if _passes_in(cell_result, first)]

        if _is_disagreement(first) and not passing:
            # With no majority all cells fail. The first one's value is taken for the right one.
            passing = _list_cells_agreeing_with_first(problem, same_failures)
            if failing != passing:
                failing = [cell_result for cell_result in failing if cell_result not in passing]
                remaining = [failure for failure in remaining if failure.cell_result not in passing]
                remaining = _move_to_front(remaining, first)

        if passing and not _have_common_trait(failing, passing, first):
            failing = failing[:1]

        failing_ids = {cell_result.id for cell_result in failing}
        covered = [failure for failure in remaining if failure.cell_result.id in failing_ids]
        yield Subproblem(
            problem=Problem(failures=covered), cells=_classify_cells(run, failing, passing)
        )
        remaining = [failure for failure in remaining if failure.cell_result.id not in failing_ids]


def _is_disagreement(failure: CellFailure) -> bool:
    """Return whether a failure is only that a test's values differ from those in other cells."""
    return isinstance(failure, FailedTest) and failure.test.outcome_alone is not None


def _passes_in(cell_result: CellResult, failure: CellFailure) -> bool:
    """Return whether the stage or the test that has failed in one cell passes in another."""
    if isinstance(failure, FailedStage):
        stage = find_stage(cell_result, failure.stage.name)
        return stage is not None and has_stage_worked(stage)
    same_test = find_same_test(cell_result, failure.test)
    if same_test:
        return same_test.outcome in PASSING_OUTCOMES
    inner_tests = list_tests_in_module(cell_result, failure.test)
    return any(test.outcome in PASSING_OUTCOMES for test in inner_tests)


def _list_cells_agreeing_with_first(
    problem: Problem, same_failures: Sequence[CellFailure]
) -> list[CellResult]:
    """Return those cells of one test's failures that have the values of its first in a problem."""
    reference = next(
        failure.test
        for failure in select_failed_tests(problem.failures)
        if _is_same_record(failure, same_failures[0])
    )
    agreeing = []
    for failure in select_failed_tests(same_failures):
        if agreement.find_conflicting_value(failure.test, reference) is None:
            agreeing.append(failure.cell_result)
    return agreeing


def _is_same_record(failure: CellFailure, other: CellFailure) -> bool:
    """Return whether two failures are of the same stage, or of the same test of one suite."""
    return failure.name == other.name and failure.record.suite == other.record.suite


def _move_to_front(failures: Sequence[CellFailure], first: CellFailure) -> list[CellFailure]:
    """Return the failures with those of one stage or test first, and otherwise in their order."""
    return sorted(failures, key=lambda failure: not _is_same_record(failure, first))


def _have_common_trait(
    failing: Sequence[CellResult], passing: Sequence[CellResult], failure: CellFailure
) -> bool:
    """Return whether something that could cause a failure sets all its cells apart."""
    may_be_wrong_value = grouping.may_be_wrong_value(failure.record)
    return bool(
        causes.find_separating_conditions(failing, passing, blames_data_types=may_be_wrong_value)
    )


def _classify_cells(
    run: Run, failing: list[CellResult], passing: list[CellResult]
) -> CellsByVerdict:
    clear_ids = {cell_result.id for cell_result in failing + passing}
    unclear = [cell_result for cell_result in run.cells if cell_result.id not in clear_ids]
    return CellsByVerdict(failing=failing, passing=passing, unclear=unclear)


def merge_findings_by_line(findings: Sequence[Finding]) -> list[Finding]:
    """Return the findings, with those that blame one line in as few as can be."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for index, finding in enumerate(findings):
        groups[finding.location or index].append(finding)
    merged = []
    for group in groups.values():
        failures = []
        for finding in group:
            failures += list_covered_failures(finding)
        merged += apply_to_failures(group[0], failures)
    return merged
