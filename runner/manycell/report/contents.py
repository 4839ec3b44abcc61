"""The contents that the terminal's summary, the Markdown summary and the page have in common."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import series, trends, warnings
from manycell.analysis.changes import ResultChange
from manycell.analysis.earlier import KnownCell, list_known_cells
from manycell.analysis.kernels import KernelNote, list_kernel_notes
from manycell.analysis.series import BenchmarkSeries
from manycell.analysis.trends import Trends
from manycell.analysis.warnings import WarningGroup
from manycell.model.comparison import ComparisonReport
from manycell.model.history import NO_RECORD_LETTER, PastRun, condense_run
from manycell.model.results import CellResult, Run, TestKey
from manycell.model.status import describe_early_end
from manycell.report.failures import (
    SHORT_COMMIT_LENGTH,
    FailureEntry,
    append_mark,
    build_failure_entries,
)
from manycell.report.problem_entries import ProblemEntry, build_problem_entries
from manycell.system.words import abbreviate_list

_RUNS_TO_SEARCH_FOR_TESTS = 20
_LENGTH_TO_THE_MINUTE = len("2026-01-02T03:04")


class Shortfall(NamedTuple):
    """The cells that did not run fully for one reason. The page's data has this as an array."""

    status: str
    reason: str
    cell_ids: list[str]


class Contents(Struct, frozen=True, dict=True):
    """A run, with all that the reports derive from it and from earlier runs."""

    run: Run
    earlier_results: Sequence[Run]
    """The results of earlier runs that no later one has replaced, newest first."""
    known_cells: list[KnownCell]
    """The run's cells, and then those that have only earlier results."""
    condensed_run: PastRun
    """The run in the form of history. It also lists the tests that the run did not get to."""
    failure_entries: list[FailureEntry]
    problems: list[ProblemEntry]
    warnings: list[WarningGroup]
    kernel_notes: list[KernelNote]
    trends: Trends
    series: BenchmarkSeries
    count_series: BenchmarkSeries
    comparison: ComparisonReport | None
    """What `manycell compare` has found since the run, if it was called."""
    changes: list[ResultChange]
    """The tests, stages and benchmarks whose results differ from those of earlier runs."""

    @property
    def all_runs(self) -> list[PastRun]:
        """The runs of the history, oldest first, and then this one."""
        return [*self.trends.earlier_runs, self.condensed_run]

    @cached_property
    def _marked_ids(self) -> dict[str, str]:
        return {
            cell.result.id: append_mark(cell.result.id, cell.result) for cell in self.known_cells
        }

    def mark_cell_ids(self, cell_ids: Sequence[str]) -> list[str]:
        """Return cells' ids with their marks, such as "linux-32-gcc (allowed)"."""
        return [self._marked_ids[cell_id] for cell_id in cell_ids]

    @property
    def shortfalls(self) -> list[Shortfall]:
        """The cells that did not run fully, grouped by their status and their reason."""
        cell_ids_by_cause: dict[tuple[str, str], list[str]] = defaultdict(list)
        for cell_result in self.run.cells:
            if cell_result.status == "failed":
                # A failed cell's own reason is about its failures.
                for reason in _list_incomplete_stage_messages(cell_result):
                    cell_ids_by_cause["partial", reason].append(cell_result.id)
                if not cell_result.finished:
                    reason = describe_early_end(cell_result)
                    cell_ids_by_cause["interrupted", reason].append(cell_result.id)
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


def build_contents(
    run: Run,
    earlier_runs: Sequence[PastRun] = (),
    earlier_results: Sequence[Run] = (),
    comparison: ComparisonReport | None = None,
) -> Contents:
    """Derive all that the reports say from a run, its history, and the earlier results."""
    known_cells = list_known_cells(run, earlier_results)
    condensed_run = _condense_with_unreached_tests(run, earlier_runs, earlier_results)
    failure_entries = build_failure_entries(run)
    warned_lines = warnings.group_warnings_by_line(run)
    run_trends = trends.compute_trends(run, condensed_run, earlier_runs, known_cells)
    run_series = series.compute_benchmark_series(known_cells, condensed_run, run_trends)
    count_series = series.compute_benchmark_series(
        known_cells, condensed_run, run_trends, of_counts=True
    )
    all_runs = [*earlier_runs, condensed_run]
    steps = series.list_recent_steps(run_series, all_runs)
    steps += series.list_recent_steps(count_series, all_runs, note="by instructions")
    return Contents(
        run=run,
        earlier_results=earlier_results,
        known_cells=known_cells,
        condensed_run=condensed_run,
        failure_entries=failure_entries,
        problems=build_problem_entries(run, failure_entries, warned_lines),
        warnings=warned_lines,
        kernel_notes=list_kernel_notes(run, earlier_runs),
        trends=run_trends,
        series=run_series,
        count_series=count_series,
        comparison=comparison,
        changes=[*run_trends.changes, *steps],
    )


def _condense_with_unreached_tests(
    run: Run, earlier_runs: Sequence[PastRun], earlier_results: Sequence[Run]
) -> PastRun:
    """Return a run in the form of history, with the earlier tests that it did not get to."""
    condensed_run = condense_run(run)
    tests = list(condensed_run.tests)
    for earlier_run in earlier_results:
        for result in earlier_run.cells:
            tests += [(test.suite, test.id) for test in result.tests]
    tests += _list_unreached_tests(run, {suite for suite, _ in tests}, earlier_runs)
    tests = list(dict.fromkeys(tests))

    padded_cells = [
        replace(past_cell, outcomes=past_cell.outcomes.ljust(len(tests), NO_RECORD_LETTER))
        for past_cell in condensed_run.cells
    ]
    return replace(condensed_run, tests=tests, cells=padded_cells)


def _list_unreached_tests(
    run: Run, known_suites: set[str], earlier_runs: Sequence[PastRun]
) -> list[TestKey]:
    """Return the tests that the planned suites had, for each suite of which no test is known."""
    if not earlier_runs:
        return []
    newest_first = reversed(earlier_runs[-_RUNS_TO_SEARCH_FOR_TESTS:])
    fullest_run = max(newest_first, key=lambda past_run: len(past_run.tests))
    planned_suites: set[str] = set()
    for cell_result in run.cells:
        planned_suites.update(cell_result.suites or ())
    unreached_suites = planned_suites - known_suites
    return [(suite, test_id) for suite, test_id in fullest_run.tests if suite in unreached_suites]


def format_run_name(run: PastRun | Run) -> str:
    """Return the words by which people know a run: its commit, or else its time."""
    if not run.commit:
        start_time = run.started[:_LENGTH_TO_THE_MINUTE].replace("T", " ")
        return f"the run of {start_time} UTC"
    name = f"commit {run.commit[:SHORT_COMMIT_LENGTH]}"
    if run.dirty:
        name += " with uncommitted changes"
    return name


def format_when(change: ResultChange, runs: Sequence[PastRun]) -> str:
    """Return the words that date a change, such as "since it passed at commit 1a2b3c4"; or ""."""
    if change.first is not None:
        return f"from {format_run_name(runs[change.first])}"
    if change.since is None:
        return ""
    old_result = "failed" if change.kind == "fixed" else "passed"
    return f"since it {old_result} at {format_run_name(runs[change.since])}"


def format_change_note(change: ResultChange, runs: Sequence[PastRun]) -> str:
    """Return the words that follow a change's date, such as "with other options"; or ""."""
    if change.first is not None and change.since is not None:
        return f"{change.note} compared with {format_run_name(runs[change.since])}".lstrip()
    return change.note


def format_earlier_failures(contents: Contents) -> str:
    """Return a sentence about the failures that the run has not tried again, or "" if none."""
    cell_ids = [
        cell.result.id
        for cell in contents.known_cells
        if any(
            part.earlier_index is not None and part.result.status == "failed" for part in cell.parts
        )
    ]
    if not cell_ids:
        return ""
    cells = abbreviate_list(contents.mark_cell_ids(cell_ids))
    return f"Earlier failures in {cells} were not run again. index.html has them."
