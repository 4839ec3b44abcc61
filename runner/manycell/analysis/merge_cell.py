"""Merging the results that several jobs have for one cell.

The jobs may have run different suites of the cell, or the same ones on different hosts. A pass in
one job never hides a failure in another. Nor does it hide that a job was killed, unless the other
jobs have done all that the killed one set out to do.
"""

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import agreement
from manycell.model.failures import Failure, FailureKind
from manycell.model.options import Conditions, RecordedOptions, TestFilters, extract_conditions
from manycell.model.results import (
    FAILING_OUTCOMES,
    PASSING_OUTCOMES,
    Benchmark,
    CellResult,
    Run,
    Stage,
    Test,
)
from manycell.model.status import update_cell_status

_STATUSES_BY_PRECEDENCE = (
    "missing",
    "skipped",
    "interrupted",
    "built",
    "partial",
    "passed",
    "failed",
)
"""From the lowest to the highest: a result that got further counts more, and a failure most."""

_UNKNOWN_SUITES = "*"
"""Stands for the suites of a job whose results do not say which ones it set out to run."""


class JobResult(Struct, frozen=True):
    """What one job says about one cell."""

    job_index: int
    """The position of the job's run among those that are merged."""
    run: Run
    result: CellResult


class MergedCell(Struct, frozen=True):
    """The result of a cell in a merged run."""

    result: CellResult
    job_index: int | None
    """The job whose logs the result refers to, or None if no job has reported the cell."""


class _JobScope(Struct, frozen=True):
    """What a job set out to run in a cell."""

    suites: list[str] | None
    """The names of the suites, or None if they are not known."""
    filters: TestFilters
    """What has narrowed the tests within those suites, such as -k."""
    conditions: Conditions


def merge_cell_results(jobs: list[JobResult]) -> MergedCell:
    """Return the result with the highest precedence, with every test that any job has run."""
    main_job, *other_jobs = sorted(jobs, key=_rank_job_result, reverse=True)
    main = main_job.result
    others = [_note_own_options(job.result, main.options) for job in other_jobs]

    has_any_job_finished = any(job.result.finished for job in jobs)
    is_finished = has_any_job_finished and all(_is_fully_covered(job, jobs) for job in jobs)
    stages = _merge_stages(main, others)
    if is_finished:
        stages = [stage for stage in stages if stage.status != "interrupted"]

    merged = replace(
        main,
        stages=stages,
        tests=_merge_tests(main, others),
        benchmarks=_merge_benchmarks(main, others),
        finished=is_finished,
        suites=_merge_suites(main, others),
        options=replace(main.options, filters=_merge_filters(main, others)),
    )
    merged = update_cell_status(merged)
    if merged.status == "interrupted":
        reason = "its job ended before the cell did; run it again"
        merged = replace(merged, status="missing", reason=reason)
    return MergedCell(result=merged, job_index=main_job.job_index)


def _rank_job_result(job: JobResult) -> tuple[int, bool]:
    """Return the sort key of a result: its status, and then whether it ran without an emulator."""
    return _STATUSES_BY_PRECEDENCE.index(job.result.status), job.result.runtime == "native"


def _note_own_options(result: CellResult, main_options: RecordedOptions) -> CellResult:
    """Return a job's result, in which each record has the job's options if the merge has others.

    Tests need them only where they could change a result, since a test's command has own filters.
    """
    options = result.options
    if options == main_options:
        return result
    stages = [replace(stage, options=stage.options or options) for stage in result.stages]
    tests = result.tests
    if extract_conditions(options) != extract_conditions(main_options):
        tests = [replace(test, options=test.options or options) for test in tests]
    return replace(result, stages=stages, tests=tests)


def _merge_filters(main: CellResult, others: list[CellResult]) -> TestFilters:
    """Return the main result's filters, widened by the jobs that have run more."""
    filters = main.options.filters
    for other in others:
        other_filters = other.options.filters
        if other.options.runs_all_tests:
            return other_filters
        if filters.suites and replace(other_filters, suites=filters.suites) == filters:
            suites = filters.suites + other_filters.suites if other_filters.suites else ()
            filters = replace(filters, suites=tuple(dict.fromkeys(suites)))
    return filters


def _merge_suites(main: CellResult, others: list[CellResult]) -> list[str] | None:
    """Return the suites that any job set out to run, or None if that is not known."""
    if main.suites is None:
        return None
    suites = list(main.suites)
    for other in others:
        suites += other.suites or ()
    return list(dict.fromkeys(suites))


def _merge_stages(main: CellResult, others: list[CellResult]) -> list[Stage]:
    """Return the main result's stages, and those of the others that failed or ran a new suite."""
    stages = list(main.stages)
    for other in others:
        ended_names = {stage.name for stage in stages if stage.status != "interrupted"}
        for stage in other.stages:
            is_new_suite = bool(stage.suite) and stage.name not in ended_names
            if stage.has_own_failure or is_new_suite:
                # The merged reports have only the logs of the main result.
                stages.append(replace(stage, log=""))
    return stages


def _merge_benchmarks(main: CellResult, others: list[CellResult]) -> list[Benchmark]:
    """Return the main result's benchmarks, and any others that the same machine has measured."""
    benchmarks = {(benchmark.suite, benchmark.id): benchmark for benchmark in main.benchmarks}
    for other in others:
        if other.machine != main.machine:
            continue
        for benchmark in other.benchmarks:
            benchmarks.setdefault((benchmark.suite, benchmark.id), benchmark)
    return list(benchmarks.values())


def _merge_tests(main: CellResult, others: list[CellResult]) -> list[Test]:
    """Return one record for each test that any of the results has."""
    tests = {(test.suite, test.id): test for test in main.tests}
    for other in others:
        for test in other.tests:
            key = (test.suite, test.id)
            if key in tests:
                tests[key] = _merge_test_records(tests[key], test)
            else:
                tests[key] = test
    return list(tests.values())


def _merge_test_records(first: Test, second: Test) -> Test:
    """Return the more telling of two records of a test, as failed if their values disagree."""
    chosen = max(first, second, key=_rank_outcome)
    if chosen.outcome in FAILING_OUTCOMES:
        return chosen
    value_name = agreement.find_conflicting_value(first, second)
    if not value_name:
        return chosen
    return replace(
        chosen,
        outcome="failed",
        message=f"two jobs disagree on {value_name!r} in this cell",
        failure=Failure(kind=FailureKind.DISAGREEMENT, subject=value_name),
    )


def _rank_outcome(test: Test) -> int:
    """Return a number that is higher for the outcome that must not be hidden by the other."""
    if test.outcome in FAILING_OUTCOMES:
        return 4
    if test.outcome == "flaky":
        return 3
    if test.outcome in PASSING_OUTCOMES:
        return 2
    if test.outcome != "not_run":
        return 1
    return 0


def _is_fully_covered(job: JobResult, all_jobs: list[JobResult]) -> bool:
    """Return whether all that a job set out to do in the cell was done, by it or by others."""
    if job.result.finished:
        return True
    scope = _find_job_scope(job)
    interrupted_suites = _collect_interrupted_suites(job.result)
    undone_suites = set(interrupted_suites)
    if scope.suites is None:
        undone_suites.add(_UNKNOWN_SUITES)
    else:
        undone_suites.update(scope.suites)

    for other in all_jobs:
        other_scope = _find_job_scope(other)
        # With other filters, it may have left out tests that this job was to run.
        if not other_scope.filters.is_empty and other_scope.filters != scope.filters:
            continue
        if other_scope.conditions.pytest_args not in ((), scope.conditions.pytest_args):
            continue
        undone_suites -= _collect_completed_suites(other.result)
        if not _can_stand_in(other, job):
            continue
        if other_scope.suites is None:
            # It was to run every suite. But it has not made up for one that began only in this job.
            undone_suites &= interrupted_suites
        else:
            undone_suites -= set(other_scope.suites)
    return not undone_suites


def _can_stand_in(other: JobResult, job: JobResult) -> bool:
    """Return whether another job's result also settles the suites that it has not run.

    A suite that one host had to skip, another host may have been about to run.
    """
    if not other.result.finished:
        return False
    return other.run.host == job.run.host or other.result.status == "passed"


def _collect_interrupted_suites(result: CellResult) -> set[str]:
    return {stage.suite for stage in result.stages if stage.suite and stage.status == "interrupted"}


def _collect_completed_suites(result: CellResult) -> set[str]:
    """Return the names of the suites that have run to their end, whether they passed or not."""
    suites = set()
    for stage in result.stages:
        if stage.suite and stage.status not in ("interrupted", "skipped"):
            suites.add(stage.suite)
    return suites


def _find_job_scope(job: JobResult) -> _JobScope:
    """Return what a job set out to run in its cell."""
    options = job.result.options
    suites = job.result.suites
    # The results of release 0.1.0 do not list a cell's suites, so only the options can tell.
    if suites is None and options.build_only:
        suites = []
    elif suites is None and options.filters.suites:
        suites = list(options.filters.suites)
    return _JobScope(
        suites=suites,
        filters=replace(options.filters, suites=()),
        conditions=extract_conditions(options),
    )
