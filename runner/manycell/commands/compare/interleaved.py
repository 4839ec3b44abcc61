"""The measurement of one pytest benchmark suite in two versions, in turns.

A *sample* is the time of a few calls of a benchmark. A *round* is one sample from each version, in
random order, so that a change in the machine's speed affects both alike. A *start* is a new pair of
processes, which goes through the suite and takes many rounds of each benchmark. There are several
starts, because where its memory happens to lie can make one process faster than another.
"""

import math
import random
import time
from collections import defaultdict
from contextlib import ExitStack
from typing import NamedTuple

from manycell.analysis import regressions
from manycell.analysis.regressions import (
    TimingRound,
    TimingSample,
)
from manycell.commands.compare.measurements import Measurements, TimingTask
from manycell.model.comparison import TimingVerdict
from manycell.model.options import USUAL_SEED
from manycell.suites.lockstep import LockstepSuite

_SAMPLE_SECONDS = 0.0003
"""The intended length of a sample.

Short samples mostly escape the operating system's scheduler, so their median does too.
"""
_SHORTEST_SAMPLE_SECONDS = 1e-7
"""The least time that a sample counts for, since a coarse clock may give zero."""
_CALIBRATION_STEPS = 2
_SAMPLES_PER_CALIBRATION_STEP = 3
_INITIAL_ROUNDS = 40
_MAX_DOUBLINGS = 7
"""The number of times that a start may double its rounds of a benchmark, to be more precise."""
_ROUNDS_PER_CORE = 10


class _Calibration(NamedTuple):
    """The way in which one benchmark's samples are to be taken."""

    calls: int
    """The number of calls that make one sample."""
    is_single_threaded: bool
    """Whether one thread does all the work of a call, so that it can be pinned to a core."""


class InterleavedComparison:
    """The comparison of one suite's benchmarks between the old and the new build of a cell."""

    def __init__(self, task: TimingTask) -> None:
        self._task = task
        self._random = random.Random(USUAL_SEED)
        self._found: Measurements[TimingVerdict] = Measurements()
        self._rounds_by_start: dict[str, list[list[TimingRound]]] = defaultdict(list)
        """For each benchmark, the rounds that each start has taken."""
        self._seconds_spent: dict[str, float] = defaultdict(float)
        self._finished_ids: set[str] = set()
        """The benchmarks that later starts do not measure again."""

    def measure_and_judge(self) -> Measurements[TimingVerdict]:
        """Start both versions until each benchmark is finished, and return the verdicts.

        The suite's part of the risk of a false alarm is divided among its benchmarks and starts.
        """
        for start_index in range(regressions.MOST_STARTS):
            benchmark_count = self._run_start(start_index)
            look_count = self._task.suite_count * benchmark_count * regressions.MOST_STARTS
            for benchmark_id in self._list_unfinished_ids():
                starts = self._rounds_by_start[benchmark_id]
                verdict = regressions.compute_timing_verdict(
                    starts, self._task.criteria, look_count
                )
                self._found.verdicts[benchmark_id] = verdict
                if self._is_final(benchmark_id, verdict):
                    self._finished_ids.add(benchmark_id)
            if not self._list_unfinished_ids():
                break
        return self._found

    def _list_unfinished_ids(self) -> list[str]:
        return list(self._rounds_by_start.keys() - self._finished_ids)

    def _is_final(self, benchmark_id: str, verdict: TimingVerdict) -> bool:
        """Return whether a benchmark has a verdict, cannot get one, or has used up its time."""
        if verdict.verdict != "inconclusive" or verdict.why:
            return True
        return self._seconds_spent[benchmark_id] >= self._task.max_seconds

    def _run_start(self, start_index: int) -> int:
        """Start both versions once, and measure the unfinished benchmarks.

        Return the number of benchmarks that the new version has, and at least 1.
        """
        old = LockstepSuite(self._task.old)
        new = LockstepSuite(self._task.new)
        # Whichever allocates first may get slower memory, so they take turns at being first.
        start_order = [old, new] if start_index % 2 == 0 else [new, old]

        with ExitStack() as running:
            for suite in start_order:
                running.enter_context(suite.run_in_thread())
                suite.advance()
            while old.benchmark or new.benchmark:
                # Both go through their benchmarks in the order of the ids, so the lower id is next.
                benchmark_id = min(suite.benchmark for suite in start_order if suite.benchmark)
                waiting_suites = [suite for suite in start_order if suite.benchmark == benchmark_id]
                if waiting_suites == [new]:
                    self._found.unpaired_ids.add(benchmark_id)
                elif waiting_suites == [old]:
                    self._found.removed_ids.add(benchmark_id)
                elif benchmark_id not in self._finished_ids:
                    self._measure_benchmark(benchmark_id, old, new)
                for suite in waiting_suites:
                    suite.advance()

        self._found.old_problems += old.problems
        self._found.new_problems += new.problems
        return max(new.collected, 1)

    def _measure_benchmark(self, benchmark_id: str, old: LockstepSuite, new: LockstepSuite) -> None:
        """Take and record this start's rounds of the benchmark in which both versions wait."""
        try:
            calibration = _calibrate_samples(old, new)
            start_time = time.monotonic()
            deadline = start_time + self._task.max_seconds / regressions.MOST_STARTS
            rounds = self._take_rounds(old, new, calibration, deadline)
        except EOFError:
            # The benchmark has failed or crashed. Its suite reports that, and it gets no verdict.
            self._found.verdicts.pop(benchmark_id, None)
            if new.benchmark:
                self._found.unpaired_ids.add(benchmark_id)
            self._finished_ids.add(benchmark_id)
            return
        self._rounds_by_start[benchmark_id].append(rounds)
        self._seconds_spent[benchmark_id] += time.monotonic() - start_time

    def _take_rounds(
        self, old: LockstepSuite, new: LockstepSuite, calibration: _Calibration, deadline: float
    ) -> list[TimingRound]:
        """Take at least one round, and more until their median is precise or the time is up."""
        rounds: list[TimingRound] = []
        for doublings in range(_MAX_DOUBLINGS + 1):
            wanted_count = _INITIAL_ROUNDS * 2**doublings
            while len(rounds) < wanted_count:
                rounds.append(self._take_round(old, new, calibration, round_index=len(rounds)))
                if time.monotonic() > deadline:
                    return rounds
            if regressions.has_enough_rounds(rounds, self._task.criteria):
                break
        return rounds

    def _take_round(
        self, old: LockstepSuite, new: LockstepSuite, calibration: _Calibration, round_index: int
    ) -> TimingRound:
        """Take one sample from each version, in random order."""
        # Two cores differ, and a process tends to stay on one. So both versions are pinned to the
        # same core, and move on to the next together.
        core = round_index // _ROUNDS_PER_CORE if calibration.is_single_threaded else None
        samples = {}
        for suite in self._random.sample([old, new], k=2):
            samples[suite] = _take_sample(suite, calibration.calls, core)
        return TimingRound(old=samples[old], new=samples[new], calls=calibration.calls)


def _calibrate_samples(old: LockstepSuite, new: LockstepSuite) -> _Calibration:
    """Find the number of calls that the slower version makes in about `_SAMPLE_SECONDS`."""
    calls = 1
    for _ in range(_CALIBRATION_STEPS):
        old_samples = [_take_sample(old, calls) for _ in range(_SAMPLES_PER_CALIBRATION_STEP)]
        new_samples = [_take_sample(new, calls) for _ in range(_SAMPLES_PER_CALIBRATION_STEP)]
        old_seconds = min(sample.wall_seconds for sample in old_samples)
        new_seconds = min(sample.wall_seconds for sample in new_samples)
        slower_seconds = max(old_seconds, new_seconds, _SHORTEST_SAMPLE_SECONDS)
        if slower_seconds > _SAMPLE_SECONDS:
            break
        calls = math.ceil(calls * _SAMPLE_SECONDS / slower_seconds)

    is_single_threaded = all(
        regressions.is_one_busy_thread(samples) for samples in (old_samples, new_samples)
    )
    return _Calibration(calls, is_single_threaded)


def _take_sample(suite: LockstepSuite, calls: int, core: int | None = None) -> TimingSample:
    return TimingSample(*suite.measure(calls, core))
