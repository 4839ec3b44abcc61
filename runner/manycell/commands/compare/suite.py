"""The comparison of one suite in two built versions: whether by time or by counts."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis.count_verdicts import choose_verdict
from manycell.analysis.regressions import SlowdownCriteria
from manycell.commands.compare.counted import compare_counts
from manycell.commands.compare.interleaved import InterleavedComparison
from manycell.commands.compare.measurements import Measurements, TimingTask
from manycell.commands.compare.programs import ProgramComparison
from manycell.model.comparison import BenchmarkComparison, CountVerdict, TimingVerdict
from manycell.suites import kinds
from manycell.suites.context import SuiteContext

Basis = Literal["time", "instructions"]

_USUAL_TIME_THRESHOLD = 0.05
_USUAL_COUNT_THRESHOLD = 0.01


class Method(Struct, frozen=True, kw_only=True):
    """How the command is to measure and to judge."""

    by: Basis | None
    """What alone may be used. With None, counts serve where the clock cannot."""
    threshold: float | None
    """The slowdown that counts, as a fraction, if the user has chosen one."""
    max_seconds: float
    """The time limit for timing one benchmark."""
    suite_count: int
    """How many suites the command compares in all."""


def compare_suite(
    old: SuiteContext, new: SuiteContext, method: Method, *, is_identical: bool
) -> Measurements[BenchmarkComparison]:
    """Return each benchmark's final verdict. A context lacks a counter only if its cell does."""
    times: Measurements[TimingVerdict] = Measurements()
    counts: Measurements[CountVerdict] = Measurements()
    is_only_counted = method.by == "instructions" or not new.measuring.can_time
    if is_only_counted:
        criteria = SlowdownCriteria(method.threshold or _USUAL_COUNT_THRESHOLD)
        counts = compare_counts(old, new, criteria)
    else:
        criteria = SlowdownCriteria(
            method.threshold or _USUAL_TIME_THRESHOLD,
            has_cpu_clock=_can_use_cpu_clock(new),
            is_identical=is_identical,
        )
        times = _compare_times(old, new, criteria, method)
        ids = _choose_ids_to_count(times, new, method)
        if ids:
            counts = compare_counts(old.narrow_to(ids), new.narrow_to(ids), criteria)

    verdicts = {}
    for benchmark_id in sorted(times.verdicts.keys() | counts.verdicts.keys()):
        time = times.verdicts.get(benchmark_id)
        count = counts.verdicts.get(benchmark_id)
        verdicts[benchmark_id] = choose_verdict(time, count, new.cell.id, new.name, benchmark_id)
    return Measurements(
        verdicts=verdicts,
        unpaired_ids=(times.unpaired_ids | counts.unpaired_ids) - times.verdicts.keys(),
        removed_ids=times.removed_ids | counts.removed_ids,
        old_problems=[*times.old_problems, *counts.old_problems],
        new_problems=[*times.new_problems, *counts.new_problems],
        gaps=counts.gaps if is_only_counted else times.gaps,
        notes=[] if is_only_counted else counts.gaps,
    )


def _can_use_cpu_clock(context: SuiteContext) -> bool:
    """Return whether CPU time can measure a suite: it has no GPU, and the clock is precise."""
    if not context.resources.no_gpu:
        return False
    return context.testbed.runtime.platform.system.has_fine_cpu_clock


def _compare_times(
    old: SuiteContext, new: SuiteContext, criteria: SlowdownCriteria, method: Method
) -> Measurements[TimingVerdict]:
    task = TimingTask(
        old=_remove_counter(old),
        new=_remove_counter(new),
        criteria=criteria,
        max_seconds=method.max_seconds,
        suite_count=method.suite_count,
    )
    if kinds.get_kind(new.suite).is_pytest:
        return InterleavedComparison(task).measure_and_judge()
    return ProgramComparison(task).measure_and_judge()


def _remove_counter(context: SuiteContext) -> SuiteContext:
    return replace(context, measuring=replace(context.measuring, prepare_counter=None))


def _choose_ids_to_count(
    times: Measurements[TimingVerdict], context: SuiteContext, method: Method
) -> list[str]:
    """Return the timed benchmarks that are to be counted too."""
    if method.by == "time" or context.suite.count is False or not context.measuring.prepare_counter:
        return []
    return [
        benchmark_id
        for benchmark_id, time in times.verdicts.items()
        if context.suite.asks_for_counts or time.verdict == "inconclusive"
    ]
