"""The times and the instruction counts of each benchmark from commit to commit, and their steps.

A step is a lasting change that stands out from the noise. docs/reports.md has the rule.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median, median_low
from typing import NamedTuple

from manycell.analysis.changes import ResultChange
from manycell.analysis.earlier import CellPart, KnownCell
from manycell.analysis.trends import PastResult, Trends
from manycell.model.history import PastCell, PastRun
from manycell.model.results import Benchmark, CellResult

_SMALLEST_STEP = 0.1
"""The smallest relative change that can be a step."""
_SMALLEST_COUNT_STEP = 0.008
"""The same for counts. It lies just below 1%, so that a change of exactly that is a step."""
_NOISE_FACTOR = 5
"""A step is more than this many times the usual change between neighbouring points."""
_FEWEST_POINTS_BEFORE = 2
_MOST_POINTS_BEFORE = 5
_MOST_POINTS_AFTER = 3
"""How many points have to show a step, if there are that many. Its own is the first of them."""


class Point(NamedTuple):
    """A benchmark's figure at one clean commit that ran once or more, or in one other run.

    The page gets a point as an array, so the order of the fields matters.
    """

    run_index: int
    """The index of the last of the runs. The present run comes after those of the history."""
    median: float
    """The median of the runs' figures."""
    low: float
    """The time of the fastest run."""
    high: float
    """The time of the slowest run."""
    step: float = 0
    """The ratio of the new time to the old if a step begins here, and otherwise 0."""


class SeriesKey(NamedTuple):
    """The name of a benchmark in one cell."""

    suite: str
    benchmark_id: str
    cell_id: str


BenchmarkSeries = dict[SeriesKey, list[Point]]
"""The points of each benchmark in each cell, oldest first."""


class _RunFigure(NamedTuple):
    """The median time of a benchmark in one run, or its count."""

    run_index: int
    figure: float


def compute_benchmark_series(
    known_cells: Sequence[KnownCell], now: PastRun, trends: Trends, *, of_counts: bool = False
) -> BenchmarkSeries:
    """Return the series of each known benchmark. `now` is the present run in its condensed form.

    A series has only the figures that were measured under the same conditions as the latest.
    """
    all_runs = [*trends.earlier_runs, now]
    columns = _assign_columns(all_runs)
    smallest_step = _SMALLEST_COUNT_STEP if of_counts else _SMALLEST_STEP
    series: BenchmarkSeries = {}
    for cell in known_cells:
        past_results = trends.past_results[cell.result.axes_key]
        shared_ids = _collect_shared_ids(cell.result, past_results)
        for part in cell.parts:
            comparable = [
                past for past in past_results if _has_comparable_timings(past.cell, part.result)
            ]
            for benchmark in part.result.benchmarks:
                figure = benchmark.instructions if of_counts else benchmark.median_seconds
                if figure is None:
                    continue
                measured = _list_past_figures(benchmark, comparable, shared_ids, of_counts)
                if _is_measured_now(part):
                    measured.append(_RunFigure(len(all_runs) - 1, figure))
                points = _make_points(measured, columns)
                points = _mark_steps_of_commits(points, all_runs, smallest_step)
                key = SeriesKey(benchmark.suite, benchmark.id, cell.result.id)
                series[key] = points if of_counts else _drop_doubtful_last_step(points, benchmark)
    return series


def _is_measured_now(part: CellPart) -> bool:
    return part.earlier_index is None and not part.result.cached


def _assign_columns(runs: Sequence[PastRun]) -> list[int]:
    """Return, for each run, the index of the first run that is known to have had the same code."""
    first_run_by_commit: dict[str, int] = {}
    columns = []
    for run_index, run in enumerate(runs):
        if run.clean_commit:
            columns.append(first_run_by_commit.setdefault(run.clean_commit, run_index))
        else:
            columns.append(run_index)
    return columns


def _collect_shared_ids(result: CellResult, past_results: list[PastResult]) -> set[str]:
    """Return the ids that benchmarks of several suites have had in a cell."""
    keys = {(benchmark.suite, benchmark.id) for benchmark in result.benchmarks}
    for past in past_results:
        for suite, timings in past.cell.suite_timings.items():
            keys.update((suite, benchmark_id) for benchmark_id in timings)
    uses = Counter(benchmark_id for _, benchmark_id in keys)
    return {benchmark_id for benchmark_id, count in uses.items() if count > 1}


def _has_comparable_timings(past: PastCell, result: CellResult) -> bool:
    """Return whether a cell ran on the same machine and runtime, with `assert` on or off alike."""
    if past.machine != result.machine or past.runtime != result.runtime:
        return False
    if past.asserts is None:
        # manycell 0.1.0 did not record this, and never turned `assert` back on.
        return "-UNDEBUG" not in result.flags
    return past.asserts == result.asserts


def _list_past_figures(
    benchmark: Benchmark, past_results: list[PastResult], shared_ids: set[str], of_counts: bool
) -> list[_RunFigure]:
    """Return a benchmark's time or count in each of the earlier runs that have measured it."""
    measured = []
    for past in past_results:
        figures = past.cell.suite_instructions if of_counts else past.cell.suite_timings
        figure = figures.get(benchmark.suite, {}).get(benchmark.id)
        # An older file does not say from which suite a time is.
        if figure is None and not of_counts and benchmark.id not in shared_ids:
            figure = past.cell.timings.get(benchmark.id)
        if figure is not None:
            measured.append(_RunFigure(run_index=past.run_index, figure=figure))
    return measured


def _make_points(measured: list[_RunFigure], columns: list[int]) -> list[Point]:
    """Return one point for all the runs of a clean commit, and one for each other run."""
    by_column = defaultdict(list)
    for run in measured:
        by_column[columns[run.run_index]].append(run)

    points = []
    for _, of_same_code in sorted(by_column.items()):
        figures = [run.figure for run in of_same_code]
        last_run = of_same_code[-1].run_index
        points.append(
            Point(run_index=last_run, median=median(figures), low=min(figures), high=max(figures))
        )
    return points


def _mark_steps_of_commits(
    points: list[Point], runs: Sequence[PastRun], smallest_step: float
) -> list[Point]:
    """Return the points with their steps, which begin at a commit wherever one has followed.

    Edits that came before the latest run of a clean commit have been committed or thrown away.
    """
    clean_runs = [point.run_index for point in points if runs[point.run_index].clean_commit]
    last_clean_run = max(clean_runs, default=0)
    counting = [
        point
        for point in points
        if not runs[point.run_index].dirty or point.run_index >= last_clean_run
    ]
    marked_by_run = {point.run_index: point for point in mark_steps(counting, smallest_step)}
    return [marked_by_run.get(point.run_index, point) for point in points]


def mark_steps(points: list[Point], smallest_step: float = _SMALLEST_STEP) -> list[Point]:
    """Return the points, with `step` set in each at which a lasting change begins."""
    figures = [point.median for point in points]
    marked = list(points)
    # A figure of zero gives no ratio.
    if 0 in figures:
        return marked

    old_level_by_step = _find_steps(figures, smallest_step)
    for index, end in itertools.pairwise([*old_level_by_step, len(figures)]):
        # The points from the next step on belong to another level.
        new_level = median(figures[index : min(end, index + _MOST_POINTS_AFTER)])
        marked[index] = points[index]._replace(step=new_level / old_level_by_step[index])
    return marked


def _find_steps(figures: list[float], smallest_step: float) -> dict[int, float]:
    """Return the figure before each step, by the index of the step's first point."""
    old_level_by_step = {}
    last_step_index = 0
    for index in range(1, len(figures)):
        # A single point before the first step is enough only if all the points after it are there.
        if index < _FEWEST_POINTS_BEFORE and len(figures) < index + _MOST_POINTS_AFTER:
            continue
        # The points before the last step belong to another level.
        first_index = max(last_step_index, index - _MOST_POINTS_BEFORE)
        old_level = median(figures[first_index:index])
        ratios = [figure / old_level for figure in figures[index : index + _MOST_POINTS_AFTER]]
        limit = 1 + max(smallest_step, _NOISE_FACTOR * _estimate_noise(figures, index))
        # If the point before is nearer to the new level, the change did not begin here.
        previous = figures[index - 1]
        begins_here = abs(previous - old_level) < abs(previous - figures[index])
        if begins_here and (min(ratios) > limit or max(ratios) < 1 / limit):
            old_level_by_step[index] = old_level
            last_step_index = index
    return old_level_by_step


def _estimate_noise(figures: list[float], step_index: int) -> float:
    """Return the usual relative change between neighbours, apart from that into the given point."""
    changes = [abs(new / old - 1) for old, new in itertools.pairwise(figures)]
    del changes[step_index - 1]
    # In a short series, a second step must not pass for noise.
    return median_low(changes)


def _drop_doubtful_last_step(points: list[Point], benchmark: Benchmark) -> list[Point]:
    """Return the points without a step at the last one, unless most of the rounds show it.

    No later point can confirm that step, and a busy machine slows down only some of the rounds.
    """
    if not points or not points[-1].step:
        return points
    last = points[-1]
    if _do_most_rounds_show_step(benchmark, last):
        return points
    return [*points[:-1], last._replace(step=0)]


def _do_most_rounds_show_step(benchmark: Benchmark, point: Point) -> bool:
    """Return whether three quarters of a benchmark's rounds lie well on the new side of a step."""
    old_level = point.median / point.step
    limit = 1 + _SMALLEST_STEP
    lower_quartile = benchmark.q1_seconds or benchmark.median_seconds or 0
    if point.step > 1:
        return lower_quartile > old_level * limit
    upper_quartile = lower_quartile + benchmark.iqr_seconds
    return upper_quartile < old_level / limit


def list_recent_steps(
    series: BenchmarkSeries, runs: Sequence[PastRun], note: str = ""
) -> list[ResultChange]:
    """Return a change for each step that is still news, the slowdowns first.

    `runs` are those of the history, and then the present one. Each change gets the `note`.
    """
    columns = _assign_columns(runs)
    cell_ids_by_step = defaultdict(list)
    for key, points in series.items():
        for before, point in _generate_recent_steps(points, runs):
            kind = "slower" if point.step > 1 else "faster"
            dates = (columns[before.run_index], columns[point.run_index])
            cell_ids_by_step[kind, key.suite, key.benchmark_id, dates].append(key.cell_id)

    changes = [
        ResultChange(kind, suite, name, cell_ids, since=since, note=note, first=first)
        for (kind, suite, name, (since, first)), cell_ids in cell_ids_by_step.items()
    ]
    return sorted(changes, key=lambda change: (change.kind != "slower", change.name, change.suite))


def _generate_recent_steps(
    points: list[Point], runs: Sequence[PastRun]
) -> Iterator[tuple[Point, Point]]:
    """Yield the point before each recent step, and its own.

    A step is recent at its own commit, and for as many runs or commits as it takes to confirm one.
    """
    present_commit = runs[-1].commit
    for index, point in enumerate(points):
        if not point.step:
            continue
        run = runs[point.run_index]
        later_runs = range(point.run_index + 1, len(runs))
        later_code = {runs[later].commit or later for later in later_runs}
        is_at_present_commit = run.commit is not None and run.commit == present_commit
        if not is_at_present_commit and len(later_code - {run.commit}) >= _MOST_POINTS_AFTER:
            continue
        earlier_points = points[:index]
        if not run.dirty:
            # A commit's step is measured against commits, and not against the edits between them.
            earlier_points = [old for old in earlier_points if not runs[old.run_index].dirty]
        yield earlier_points[-1], point
