"""The way from the problems of a run to one finding for each."""

import itertools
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
from manycell.explain.cells import CellsByVerdict, rank_for_experiments
from manycell.explain.investigation import investigate_subject, make_unexplained_finding
from manycell.explain.lab import Lab
from manycell.explain.subject import (
    FailedStageSubject,
    FailedTestSubject,
    Subject,
    find_same_test,
    find_stage,
    list_tests_in_module,
)
from manycell.model.results import PASSING_OUTCOMES, CellResult, Finding, Run, Stage, Test
from manycell.pipeline.plan import Plan
from manycell.system.errors import explain_os_error

_MOST_TESTS_PER_PROBLEM = 4
_MIN_TIMEOUT_SECONDS = 5
_TIMEOUT_PER_SECOND_OF_PASS = 200


class Subproblem(Struct, frozen=True):
    """The failures of a problem that one series of experiments is to explain."""

    problem: Problem
    """Those failures, which are of one test or stage. The first is the subject."""
    cells: CellsByVerdict
    """The run's cells, by what that stage or test has done in each."""


def explain_problems(
    run: Run, problems: Sequence[Problem], lab: Lab, plan_cell: Callable[[Cell], Plan]
) -> Iterator[Finding]:
    """Make experiments on each problem, and yield what is found for each part of it."""
    subproblems: list[Subproblem] = []
    # Each problem's first test comes before the second of any.
    for one_of_each in itertools.zip_longest(*map(_choose_subjects, problems)):
        for problem in filter(None, one_of_each):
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


def _choose_subjects(problem: Problem) -> list[Problem]:
    """Return the failures of each of those tests of a problem that are worth experiments.

    Tests that fail with the same words may still do so because of different lines. Those that crash
    at one line, or that lack one thing, have shown their common cause.
    """
    failures_by_record: dict[Hashable, list[CellFailure]] = defaultdict(list)
    for failure in problem.failures:
        failures_by_record[failure.record.suite, failure.name].append(failure)
    subjects = [Problem(failures=failures) for failures in failures_by_record.values()]
    first = problem.failures[0].record
    if isinstance(first, Stage) or first.native_location or not grouping.may_be_wrong_value(first):
        return subjects[:1]
    return subjects[:_MOST_TESTS_PER_PROBLEM]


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
    """Yield the parts of one test's or stage's failures that each need experiments of their own.

    A test that fails in cells with nothing in common may do so for a reason in each.
    """
    remaining = sorted(
        problem.failures, key=lambda failure: rank_for_experiments(failure.cell_result)
    )
    while remaining:
        first = remaining[0]
        failing = [failure.cell_result for failure in remaining]
        passing = [cell_result for cell_result in run.cells if _passes_in(cell_result, first)]

        if _is_disagreement(first) and not passing:
            # With no majority all cells fail. The first one's value is taken for the right one.
            passing = _list_cells_agreeing_with_first(problem, remaining)
            if failing != passing:
                failing = [cell_result for cell_result in failing if cell_result not in passing]
                remaining = [failure for failure in remaining if failure.cell_result not in passing]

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
        return stage is not None and stage.has_worked
    same_test = find_same_test(cell_result, failure.test)
    if same_test:
        return same_test.outcome in PASSING_OUTCOMES
    inner_tests = list_tests_in_module(cell_result, failure.test)
    return any(test.outcome in PASSING_OUTCOMES for test in inner_tests)


def _list_cells_agreeing_with_first(
    problem: Problem, failures: Sequence[CellFailure]
) -> list[CellResult]:
    """Return the cells of those failures that have the values of a problem's first failure."""
    reference = select_failed_tests(problem.failures)[0].test
    agreeing = []
    for failure in select_failed_tests(failures):
        if agreement.find_conflicting_value(failure.test, reference) is None:
            agreeing.append(failure.cell_result)
    return agreeing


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
