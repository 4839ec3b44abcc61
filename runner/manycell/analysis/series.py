"""A benchmark's times from commit to commit, and the steps in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from manycell.analysis.trends import NewResult, Sighting, Trends
from manycell.model.history import PastCell, PastRun
from manycell.model.results import Benchmark, CellResult, Run

SMALLEST_STEP = 0.1
TIMES_THE_NOISE = 5
FEWEST_BEFORE = 2
MOST_BEFORE = 5
MOST_AFTER = 3


def median(values: Sequence[float]) -> float:
    # It brings `decimal`, `fractions` and `random`, which a run without benchmarks can spare.
    import statistics

    return statistics.median(values)


class Point(NamedTuple):
    """All the runs in a row of one clean commit, or else one run."""

    run: int
    """The last of them."""
    median: float
    low: float
    high: float
    step: float = 0
    """The ratio of the new level to the old, where one begins here."""


Series = dict[str, dict[str, list[Point]]]
"""By benchmark and cell."""


def by_benchmark(run: Run, now: PastRun, trends: Trends) -> Series:
    """For each cell, on the machine that it ran on now."""
    runs = [*trends.runs, now]
    found = defaultdict[str, dict[str, list[Point]]](dict)
    for cell, own, earlier in zip(run.cells, now.cells, trends.sightings, strict=True):
        alike = [each for each in earlier if _is_comparable(each.cell, cell)]
        alike.append(Sighting(len(runs) - 1, own, ""))
        for benchmark in cell.benchmarks:
            name = benchmark.id
            timed = [(s.run, s.cell.timings[name]) for s in alike if name in s.cell.timings]
            found[name][cell.id] = points = with_steps(list(_points(timed, runs)))
            if points and points[-1].step and not _bears_out(benchmark, points[-1]):
                points[-1] = points[-1]._replace(step=0)
    return dict(found)


def recent_steps(run: Run, found: Series) -> list[NewResult]:
    """Those that begin at this run's point."""
    suites = {each.id: each.suite for cell in run.cells for each in cell.benchmarks}
    grouped = defaultdict(list)
    for name, cells in found.items():
        for cell, points in cells.items():
            if points and points[-1].step:
                grouped["slower" if points[-1].step > 1 else "faster", name].append(
                    (cell, points[-2].run)
                )
    return [
        NewResult(kind, suites[name], name, [cell for cell, _ in own], max(n for _, n in own))
        for (kind, name), own in sorted(grouped.items(), reverse=True)
    ]


def _bears_out(benchmark: Benchmark, last: Point) -> bool:
    """No later point can confirm this step, so most rounds must. A busy machine slows only some."""
    low = benchmark.q1_seconds or benchmark.median_seconds
    before = last.median / last.step
    limit = 1 + SMALLEST_STEP
    return low > before * limit if last.step > 1 else low + benchmark.iqr_seconds < before / limit


def _is_comparable(old: PastCell, cell: CellResult) -> bool:
    # manycell 0.1.0 recorded nothing here, and never turned `assert` back on.
    alike = "-UNDEBUG" not in cell.flags if old.asserts is None else old.asserts == cell.asserts
    return alike and (old.machine, old.runtime) == (cell.machine, cell.runtime)


def _points(timed: list[tuple[int, float]], runs: Sequence[PastRun]) -> Iterator[Point]:
    def state(entry: tuple[int, float]) -> object:
        return runs[entry[0]].clean_commit or entry[0]

    for _, group in groupby(timed, state):
        numbers, seconds = zip(*group, strict=True)
        yield Point(numbers[-1], median(seconds), min(seconds), max(seconds))


def with_steps(points: list[Point]) -> list[Point]:
    """A step stands out from the noise, and the points after it keep to their side."""
    values = [point.median for point in points]
    marked = list(points)
    start = 0
    jumps = [abs(new / old - 1) for old, new in pairwise(values) if old]
    for number in range(len(values)):
        before = values[max(start, number - MOST_BEFORE) : number]
        if len(before) < FEWEST_BEFORE or not all(values):
            continue
        noise = median(jumps[: number - 1] + jumps[number:])
        limit = 1 + max(SMALLEST_STEP, TIMES_THE_NOISE * noise)
        ratios = [value / median(before) for value in values[number : number + MOST_AFTER]]
        if min(ratios) > limit or max(ratios) < 1 / limit:
            marked[number] = points[number]._replace(step=median(ratios))
            start = number
    return marked
