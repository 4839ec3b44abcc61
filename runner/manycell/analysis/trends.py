"""How a run differs from earlier ones."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from manycell.model.history import PastRun
from manycell.model.results import BAD, LETTERS, Run

_BAD = {LETTERS[outcome] for outcome in BAD}
_RAN = _BAD | {LETTERS["passed"], LETTERS["flaky"]}


@dataclass
class Trends:
    changes: list[tuple[str, str, str]] = field(default_factory=list)
    """What changed (newly failing, fixed, flaky), in which cell, for which test."""
    timings: dict[str, dict[str, list[tuple[str, float]]]] = field(default_factory=dict)
    """By benchmark and cell: when, and the median, on the machine that the cell ran on now."""


def since(run: Run, earlier: Iterable[PastRun]) -> Trends:
    now = {cell.key: cell for cell in run.cells}
    tests = dict.fromkeys((test.suite, test.id) for cell in run.cells for test in cell.tests)
    numbers = {key: n for n, key in enumerate(tests)}
    # For each cell and test, the outcome of the latest run that executed it.
    last = {key: [""] * len(numbers) for key in now}
    timings: dict[str, dict[str, list[tuple[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for past in earlier:
        places = [numbers.get(test) for test in past.tests]
        for old in past.cells:
            if not (cell := now.get(tuple(sorted(old.axes.items())))):
                continue
            letters = last[cell.key]
            for place, letter in zip(places, old.outcomes, strict=False):
                if letter in _RAN and place is not None:
                    letters[place] = letter
            # manycell 0.1.0 recorded nothing here, and never turned `assert` back on.
            alike = (
                "-UNDEBUG" not in cell.flags if old.asserts is None else old.asserts == cell.asserts
            )
            if alike and (old.machine, old.runtime) == (cell.machine, cell.runtime):
                for name, seconds in old.timings.items():
                    timings[name][cell.id].append((past.started, seconds))
    changes = []
    for cell in run.cells:
        letters = last[cell.key]
        for test in cell.tests:
            before = letters[numbers[test.suite, test.id]]
            if test.outcome == "flaky":
                changes.append(("flaky", cell.id, test.id))
            elif test.outcome in BAD and before and before not in _BAD:
                changes.append(("newly failing", cell.id, test.id))
            elif test.outcome == "passed" and before in _BAD:
                changes.append(("fixed", cell.id, test.id))
        for benchmark in () if cell.cached else cell.benchmarks:
            timings[benchmark.id][cell.id].append((run.started, benchmark.median_seconds))
    return Trends(changes, {name: dict(cells) for name, cells in timings.items()})
