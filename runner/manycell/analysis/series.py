"""The times of each benchmark from commit to commit, and the steps in them.

A step is a lasting change of the time that stands out from the noise. docs/reports.md has the rule.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from manycell.analysis.trends import ResultChange, Trends
from manycell.model.history import PastCell, PastRun
from manycell.model.results import Benchmark, CellResult, Run

_SMALLEST_STEP = 0.1
"""The smallest relative change that can be a step."""
_NOISE_FACTOR = 5
"""A step is more than this many times the usual change between neighbouring points."""
_FEWEST_POINTS_BEFORE = 2
_MOST_POINTS_BEFORE = 5
_MOST_POINTS_AFTER = 3
"""How many points have to show a step, if there are that many. Its own is the first of them."""


class Point(NamedTuple):
    """A benchmark's seconds at one clean commit that ran once or more in a row, or in one run.

    The page gets a point as an array, so the order of the fields matters.
    """

    run_index: int
    """The index of the last of the runs. The present run comes after those of the history."""
    median: float
    """The median of the runs' times."""
    low: float
    """The time of the fastest run."""
    high: float
    """The time of the slowest run."""
    step: float = 0
    """The ratio of the new time to the old if a step begins here, and otherwise 0."""


BenchmarkSeries = dict[str, dict[str, list[Point]]]
"""The points of each benchmark in each cell, oldest first, by benchmark id and then by cell id."""


class _RunTiming(NamedTuple):
    """The median time of a benchmark in one run."""

    run_index: int
    seconds: float


def compute_benchmark_series(run: Run, now: PastRun, trends: Trends) -> BenchmarkSeries:
    """Return the series of each benchmark of a run. `now` is that run in its condensed form.

    A series has only the times that were measured under the same conditions as in this run.
    """
    all_runs = [*trends.earlier_runs, now]
    present_index = len(all_runs) - 1
    series: BenchmarkSeries = defaultdict(dict)
    for cell_index, result in enumerate(run.cells):
        cell_by_run = [
            (past.run_index, past.cell)
            for past in trends.past_results[cell_index]
            if _has_comparable_timings(past.cell, result)
        ]
        cell_by_run.append((present_index, now.cells[cell_index]))
        for benchmark in result.benchmarks:
            timings = _list_timings(benchmark.id, cell_by_run)
            points = mark_steps(_make_points(timings, all_runs))
            series[benchmark.id][result.id] = _drop_doubtful_last_step(points, benchmark)
    return dict(series)


def _has_comparable_timings(past: PastCell, result: CellResult) -> bool:
    """Return whether a cell ran on the same machine and runtime, with `assert` on or off alike."""
    if past.machine != result.machine or past.runtime != result.runtime:
        return False
    if past.asserts is None:
        # manycell 0.1.0 did not record this, and never turned `assert` back on.
        return "-UNDEBUG" not in result.flags
    return past.asserts == result.asserts


def _list_timings(benchmark_id: str, cell_by_run: list[tuple[int, PastCell]]) -> list[_RunTiming]:
    """Return a benchmark's time in each of the runs in which the cell has measured it."""
    timings = []
    for run_index, past_cell in cell_by_run:
        if benchmark_id in past_cell.timings:
            timings.append(_RunTiming(run_index=run_index, seconds=past_cell.timings[benchmark_id]))
    return timings


def _make_points(timings: list[_RunTiming], runs: Sequence[PastRun]) -> list[Point]:
    """Return one point for all the runs in a row of a clean commit, and one for each other run."""

    def identify_code(timing: _RunTiming) -> str | int:
        return runs[timing.run_index].clean_commit or timing.run_index

    points = []
    for _, group in itertools.groupby(timings, key=identify_code):
        of_same_code = list(group)
        seconds = [timing.seconds for timing in of_same_code]
        last_run = of_same_code[-1].run_index
        points.append(
            Point(run_index=last_run, median=median(seconds), low=min(seconds), high=max(seconds))
        )
    return points


def mark_steps(points: list[Point]) -> list[Point]:
    """Return the points, with `step` set in each at which a lasting change begins."""
    times = [point.median for point in points]
    marked = list(points)
    # A time of zero gives no ratio.
    if 0 in times:
        return marked

    last_step_index = 0
    for index, point in enumerate(points):
        # The points before the last step belong to another level.
        first_index = max(last_step_index, index - _MOST_POINTS_BEFORE)
        times_before = times[first_index:index]
        if len(times_before) < _FEWEST_POINTS_BEFORE:
            continue
        old_level = median(times_before)
        ratios = [time / old_level for time in times[index : index + _MOST_POINTS_AFTER]]
        limit = 1 + max(_SMALLEST_STEP, _NOISE_FACTOR * _estimate_noise(times, index))
        if min(ratios) > limit or max(ratios) < 1 / limit:
            marked[index] = point._replace(step=median(ratios))
            last_step_index = index
    return marked


def _estimate_noise(times: list[float], step_index: int) -> float:
    """Return the usual relative change between neighbours, apart from that into the given point."""
    changes = [abs(new / old - 1) for old, new in itertools.pairwise(times)]
    del changes[step_index - 1]
    return median(changes)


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
    lower_quartile = benchmark.q1_seconds or benchmark.median_seconds
    if point.step > 1:
        return lower_quartile > old_level * limit
    upper_quartile = lower_quartile + benchmark.iqr_seconds
    return upper_quartile < old_level / limit


def list_recent_steps(run: Run, series: BenchmarkSeries) -> list[ResultChange]:
    """Return a change for each benchmark that has a step at its last point, the slowdowns first."""
    suite_by_benchmark = {}
    for result in run.cells:
        for benchmark in result.benchmarks:
            suite_by_benchmark[benchmark.id] = benchmark.suite

    changes = []
    for benchmark_id, points_by_cell in series.items():
        for kind, run_before_by_cell in _group_last_steps(points_by_cell).items():
            change = ResultChange(
                kind=kind,
                suite=suite_by_benchmark[benchmark_id],
                name=benchmark_id,
                cells=list(run_before_by_cell),
                since=max(run_before_by_cell.values()),
            )
            changes.append(change)
    # In reverse, "slower" comes before "faster".
    return sorted(changes, key=lambda change: (change.kind, change.name), reverse=True)


def _group_last_steps(points_by_cell: dict[str, list[Point]]) -> dict[str, dict[str, int]]:
    """Return the cells that have just become "slower" and "faster", each with its run before."""
    cells_by_kind: dict[str, dict[str, int]] = defaultdict(dict)
    for cell_id, points in points_by_cell.items():
        if points and points[-1].step:
            kind = "slower" if points[-1].step > 1 else "faster"
            cells_by_kind[kind][cell_id] = points[-2].run_index
    return cells_by_kind
