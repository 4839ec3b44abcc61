"""One benchmark suite of two versions, measured in turns and started several times."""

import math
import random
import time
from collections import defaultdict
from contextlib import ExitStack

from msgspec.structs import astuple

from manycell.analysis import regressions
from manycell.analysis.regressions import Comparison, Comparisons, Question, Round, Sample
from manycell.pipeline.options import USUAL_SEED
from manycell.suites.context import SuiteContext
from manycell.suites.lockstep import LockstepSuite

SAMPLE_SECONDS = 0.0003
"""Short samples mostly escape the scheduler, so their median does."""
FIRST_ROUNDS = 40
MOST_DOUBLINGS = 7


class Match:
    def __init__(
        self, versions: list[SuiteContext], result: Comparisons, threshold: float, seconds: float
    ) -> None:
        self._versions = versions
        self._result = result
        self._seconds = seconds
        self._cell = (new := versions[1]).cell.id
        self._order = random.Random(USUAL_SEED)
        has_cpu_clock = (
            bool(new.resources.no_gpu) and new.testbed.runtime.platform.system.has_fine_cpu_clock
        )
        self._question = Question(threshold, has_cpu_clock, self._cell in result.identical)
        self._starts: dict[str, list[list[Round]]] = defaultdict(list)
        self._spent: dict[str, float] = defaultdict(float)
        self._settled: set[str] = set()

    def play(self, share: int) -> None:
        """`share` is among how many matches the risk of a false alarm is divided."""
        found: dict[str, Comparison] = {}
        for start in range(regressions.MOST_STARTS):
            looks = share * self._play_once(start) * regressions.MOST_STARTS
            for name in self._starts.keys() - self._settled:
                judged = regressions.judge(self._starts[name], self._question, looks)
                found[name] = Comparison(*astuple(judged), cell=self._cell, id=name)
                if (
                    judged.verdict != "inconclusive"
                    or judged.why
                    or self._spent[name] >= self._seconds
                ):
                    self._settled.add(name)
            if self._starts.keys() <= self._settled:
                break
        self._result.comparisons += [found[name] for name in sorted(found) if name in self._starts]

    def _play_once(self, start: int) -> int:
        """The number of benchmarks. Both sides go through them in the order of their names."""
        old, new = sides = list(map(LockstepSuite, self._versions))
        # Whichever allocates first may get slower memory.
        notes = []
        in_turn = sides[:: -1 if start % 2 else 1]
        with ExitStack() as running:
            for side in in_turn:
                running.enter_context(side.started()).advance()
            while name := min(filter(None, (old.benchmark, new.benchmark)), default=None):
                present = [side for side in in_turn if side.benchmark == name]
                if len(present) == 1:
                    where = "the working tree" if new in present else "the revision"
                    notes.append(f"{self._cell} {name} is only in {where}")
                elif name not in self._settled:
                    self._measure(name, sides)
                for side in present:
                    side.advance()
        notes += [f"{self._cell}, at the revision: {problem}" for problem in old.problems]
        problems = [f"{self._cell}: {problem}" for problem in new.problems]
        for said, more in ((self._result.notes, notes), (self._result.problems, problems)):
            said += [line for line in more if line not in said]
        return max(new.collected, 1)

    def _measure(self, name: str, sides: list[LockstepSuite]) -> None:
        try:
            calls, is_one_thread = _calibrated(sides)
            started = time.monotonic()
            rounds = list[Round]()
            deadline = started + self._seconds / regressions.MOST_STARTS
            for doublings in range(MOST_DOUBLINGS + 1):
                while len(rounds) < FIRST_ROUNDS << doublings:
                    if rounds and time.monotonic() > deadline:
                        break
                    # Two cores differ, and a process tends to stay on one.
                    core = len(rounds) // 10 if is_one_thread else None
                    order = self._order.sample(sides, 2)
                    samples = {side: Sample(*side.measure(calls, core)) for side in order}
                    rounds.append(Round(samples[sides[0]], samples[sides[1]], calls))
                if time.monotonic() > deadline or regressions.are_enough(rounds, self._question):
                    break
        except EOFError:
            self._starts.pop(name, None)
            self._settled.add(name)
            return
        self._starts[name].append(rounds)
        self._spent[name] += time.monotonic() - started


def _calibrated(sides: list[LockstepSuite]) -> tuple[int, bool]:
    """How many calls make a sample, and whether one thread does all their work."""
    calls = 1
    for _ in range(2):
        tried = [[Sample(*side.measure(calls)) for _ in range(3)] for side in sides]
        slower = max(min(sample.wall for sample in samples) for samples in tried)
        if slower > SAMPLE_SECONDS:
            break
        calls = math.ceil(calls * SAMPLE_SECONDS / max(slower, 1e-7))
    return calls, all(map(regressions.uses_cpu_time, tried))
