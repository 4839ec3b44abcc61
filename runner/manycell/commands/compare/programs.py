"""The timing of a benchmark program in two versions, in turns.

A *round* is one short run of a unit in each version, in random order. Each run is a new process, so
the rounds are only grouped into *starts* to be judged like those of pytest.
"""

import random
import time
from collections import defaultdict

from manycell.analysis import regressions
from manycell.analysis.regressions import TimingRound, TimingSample
from manycell.commands.compare.measurements import Measurements, TimingTask
from manycell.model.comparison import TimingVerdict
from manycell.model.options import USUAL_SEED
from manycell.model.results import Benchmark
from manycell.suites.benchmarks.framework import Effort, Framework
from manycell.suites.benchmarks.harness import recognise_framework, select_wanted_results
from manycell.suites.context import SuiteContext
from manycell.suites.loop import open_suite
from manycell.system.errors import StageError
from manycell.system.words import abbreviate_list

_ROUNDS_PER_START = 10


class _Version:
    """One version's program, with the failures that it has had."""

    def __init__(self, context: SuiteContext, problems: list[str]) -> None:
        self._context = context
        self._framework: Framework = recognise_framework(context)
        self._problems = problems
        self.outcomes: dict[str, str] = {}
        """The latest outcome of each benchmark, by its id."""

    def list_ids(self, outcome: str) -> set[str]:
        """Return the ids of the benchmarks whose latest outcome is this one."""
        return {name for name, latest in self.outcomes.items() if latest == outcome}

    def list_units(self) -> list[str]:
        """Return the units that are to be compared."""
        try:
            units = self._framework.list_units()
        except StageError as error:
            self._problems.append(str(error))
            return []
        wanted = filter(self._framework.may_want, units)
        return [unit for unit in wanted if not self._context.selection.skips(unit)]

    def take_samples(self, unit: str) -> dict[str, TimingSample]:
        """Run a unit once, and return a sample of each benchmark that has a time or a rate."""
        try:
            results = self._framework.run_unit(unit, Effort.SAMPLE)
        except StageError as error:
            self._problems.append(str(error))
            return {}
        results = select_wanted_results(results, self._context)
        for test in results.tests:
            self.outcomes[test.id] = test.outcome
            if self._context.selection.is_unexcused_failure(test):
                self._problems.append(f"{test.id}: {test.message}")
        samples = {}
        for benchmark in results.benchmarks:
            seconds = _read_seconds(benchmark)
            cpu_seconds = results.cpu_seconds.get(benchmark.id, 0)
            if seconds:
                samples[benchmark.id] = TimingSample(seconds, cpu_seconds, cpu_seconds)
        return samples


def _read_seconds(benchmark: Benchmark) -> float | None:
    """Return the time that other load has disturbed least, or else that for one unit of a rate."""
    if benchmark.median_seconds is not None:
        return benchmark.min_seconds or benchmark.median_seconds
    rates = [rate for rate in benchmark.rates.values() if rate > 0]
    return 1 / rates[0] if rates else None


class ProgramComparison:
    """The comparison of one benchmark program between the old and the new build of a cell."""

    def __init__(self, task: TimingTask) -> None:
        self._task = task
        self._criteria = task.criteria._replace(is_called_from_python=False)
        self._random = random.Random(USUAL_SEED)
        self._found: Measurements[TimingVerdict] = Measurements()
        self._old = _Version(task.old, self._found.old_problems)
        self._new = _Version(task.new, self._found.new_problems)

    def measure_and_judge(self) -> Measurements[TimingVerdict]:
        """Measure each unit in turn, and return the verdicts."""
        with open_suite(self._task.old), open_suite(self._task.new):
            old_units = self._old.list_units()
            new_units = self._new.list_units()
            self._found.removed_ids.update(set(old_units) - set(new_units))
            for unit in new_units:
                # The first run of each version shows what the unit has, and warms the caches.
                new_ids = set(self._new.take_samples(unit))
                old_ids = set(self._old.take_samples(unit) if unit in old_units else ())
                self._found.unpaired_ids.update(new_ids - old_ids)
                self._measure_unit(unit, new_ids & old_ids, self._task.suite_count * len(new_units))
        self._note_missing_verdicts()
        return self._found

    def _note_missing_verdicts(self) -> None:
        found = self._found
        old_ids = self._old.list_ids("passed")
        if not found.new_problems:
            found.removed_ids.update(old_ids - self._new.outcomes.keys())
        found.note_newly_skipped(old_ids & self._new.list_ids("skipped"))
        untimed_ids = self._new.list_ids("passed") - found.verdicts.keys() - found.unpaired_ids
        if untimed_ids:
            found.gaps.append(
                f"there is no time or rate for {abbreviate_list(sorted(untimed_ids))}"
            )

    def _measure_unit(self, unit: str, benchmark_ids: set[str], unit_count: int) -> None:
        """Take starts until each of these benchmarks has a verdict, or the time is up."""
        seconds_per_start = self._task.max_seconds * len(benchmark_ids) / regressions.MOST_STARTS
        look_count = unit_count * len(benchmark_ids) * regressions.MOST_STARTS
        starts_by_id: dict[str, list[list[TimingRound]]] = defaultdict(list)
        open_ids = set(benchmark_ids)
        for start_index in range(regressions.MOST_STARTS):
            if not open_ids:
                return
            most_rounds = _ROUNDS_PER_START * (start_index + 1)
            deadline = time.monotonic() + seconds_per_start
            rounds_by_id = self._take_rounds(unit, open_ids, most_rounds, deadline)
            for lost_id in open_ids - rounds_by_id.keys():
                self._found.verdicts.pop(lost_id, None)
                # If the working tree has failed, no other old version can help.
                if self._new.outcomes[lost_id] == "passed":
                    self._found.unpaired_ids.add(lost_id)
            open_ids = set()
            for benchmark_id, rounds in rounds_by_id.items():
                starts = starts_by_id[benchmark_id]
                starts.append(rounds)
                verdict = regressions.compute_timing_verdict(starts, self._criteria, look_count)
                self._found.verdicts[benchmark_id] = verdict
                if verdict.verdict == "inconclusive":
                    open_ids.add(benchmark_id)

    def _take_rounds(
        self, unit: str, benchmark_ids: set[str], most_rounds: int, deadline: float
    ) -> dict[str, list[TimingRound]]:
        """Return at least one round of each benchmark that has worked every time."""
        rounds_by_id: dict[str, list[TimingRound]] = {name: [] for name in benchmark_ids}
        for _ in range(most_rounds):
            versions = self._random.sample([self._old, self._new], k=2)
            samples = {version: version.take_samples(unit) for version in versions}
            old_samples = samples[self._old]
            new_samples = samples[self._new]
            for benchmark_id in list(rounds_by_id):
                if benchmark_id in old_samples and benchmark_id in new_samples:
                    both = TimingRound(old_samples[benchmark_id], new_samples[benchmark_id])
                    rounds_by_id[benchmark_id].append(both)
                else:
                    del rounds_by_id[benchmark_id]
            if not rounds_by_id or time.monotonic() > deadline:
                break
        return rounds_by_id
