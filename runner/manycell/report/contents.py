"""The contents that the terminal's summary, the Markdown summary and the page have in common."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import series, trends, warnings
from manycell.analysis.series import BenchmarkSeries
from manycell.analysis.trends import ResultChange, Trends
from manycell.analysis.warnings import WarningGroup
from manycell.model.history import NO_RECORD_LETTER, PastRun, condense_run
from manycell.model.results import CellResult, Run
from manycell.report.failures import SHORT_COMMIT_LENGTH, FailureEntry, build_failure_entries
from manycell.report.problem_entries import ProblemEntry, build_problem_entries

_RUNS_TO_SEARCH_FOR_TESTS = 20
_LENGTH_TO_THE_MINUTE = len("2026-01-02T03:04")


class Shortfall(NamedTuple):
    """The cells that did not run fully for one reason. The page's data has this as an array."""

    status: str
    reason: str
    cell_ids: list[str]


class Contents(Struct, frozen=True):
    """A run, with all that the reports derive from it and from earlier runs."""

    run: Run
    condensed_run: PastRun
    """The run in the form of history. It also lists the tests that the run did not get to."""
    failure_entries: list[FailureEntry]
    problems: list[ProblemEntry]
    warnings: list[WarningGroup]
    trends: Trends
    series: BenchmarkSeries

    @property
    def changes(self) -> list[ResultChange]:
        """The tests, stages and benchmarks whose results differ from those of earlier runs."""
        return [*self.trends.changes, *series.list_recent_steps(self.run, self.series)]

    @property
    def shortfalls(self) -> list[Shortfall]:
        """The cells that did not run fully, grouped by their status and their reason."""
        cell_ids_by_cause: dict[tuple[str, str], list[str]] = defaultdict(list)
        for cell_result in self.run.cells:
            if cell_result.status == "failed":
                # A failed cell's own reason names only its failures.
                for reason in _list_incomplete_stage_messages(cell_result):
                    cell_ids_by_cause["partial", reason].append(cell_result.id)
            elif cell_result.reason:
                cell_ids_by_cause[cell_result.status, cell_result.reason].append(cell_result.id)
        return [
            Shortfall(status=status, reason=reason, cell_ids=cell_ids)
            for (status, reason), cell_ids in cell_ids_by_cause.items()
        ]


def _list_incomplete_stage_messages(cell_result: CellResult) -> list[str]:
    """Return each reason for which a cell's stages were skipped or ran only in part."""
    messages = []
    for stage in cell_result.stages:
        is_incomplete = stage.status in ("skipped", "partial")
        if is_incomplete and stage.message and stage.message not in messages:
            messages.append(stage.message)
    return messages


def build_contents(run: Run, earlier_runs: Sequence[PastRun] = ()) -> Contents:
    """Derive all that the reports say from a run and from the earlier ones, oldest first."""
    condensed_run = _condense_with_unreached_tests(run, earlier_runs)
    failure_entries = build_failure_entries(run)
    warned_lines = warnings.group_warnings_by_line(run)
    run_trends = trends.compute_trends(run, condensed_run, earlier_runs)
    return Contents(
        run=run,
        condensed_run=condensed_run,
        failure_entries=failure_entries,
        problems=build_problem_entries(run, failure_entries, warned_lines),
        warnings=warned_lines,
        trends=run_trends,
        series=series.compute_benchmark_series(run, condensed_run, run_trends),
    )


def _condense_with_unreached_tests(run: Run, earlier_runs: Sequence[PastRun]) -> PastRun:
    """Return a run in the form of history, with the earlier tests that it did not get to.

    A test that is absent from a suite that ran whole has been removed, and is not among them.
    """
    condensed_run = condense_run(run)
    if not earlier_runs:
        return condensed_run
    newest_first = reversed(earlier_runs[-_RUNS_TO_SEARCH_FOR_TESTS:])
    fullest_run = max(newest_first, key=lambda past_run: len(past_run.tests))

    planned_suites: set[str] = set()
    for cell_result in run.cells:
        planned_suites.update(cell_result.suites or ())
    reached_suites = {suite for suite, _ in condensed_run.tests}
    unreached_suites = planned_suites - reached_suites

    tests = list(condensed_run.tests)
    for suite, test_id in fullest_run.tests:
        if run.selection or suite in unreached_suites:
            tests.append((suite, test_id))
    tests = list(dict.fromkeys(tests))

    padded_cells = [
        replace(past_cell, outcomes=past_cell.outcomes.ljust(len(tests), NO_RECORD_LETTER))
        for past_cell in condensed_run.cells
    ]
    return replace(condensed_run, tests=tests, cells=padded_cells)


def format_run_name(past_run: PastRun) -> str:
    """Return the words by which people know a run: its commit, or else its time."""
    if not past_run.commit:
        start_time = past_run.started[:_LENGTH_TO_THE_MINUTE].replace("T", " ")
        return f"the run of {start_time} UTC"
    name = f"commit {past_run.commit[:SHORT_COMMIT_LENGTH]}"
    if past_run.dirty:
        name += " with uncommitted changes"
    return name


def format_since(change: ResultChange, run_trends: Trends) -> str:
    """Return since when a result is new, such as "since it passed at commit 1a2b3c4"; or ""."""
    if change.since is None:
        return ""
    run_name = format_run_name(run_trends.earlier_runs[change.since])
    if change.kind == "fixed":
        return f"since it failed at {run_name}"
    if change.kind in ("newly broken", "newly failing"):
        return f"since it passed at {run_name}"
    return f"since {run_name}"
