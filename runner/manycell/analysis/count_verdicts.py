"""Verdicts by instruction counts, and the choice between them and those by time."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec.structs import asdict, replace

from manycell.analysis.regressions import SlowdownCriteria
from manycell.model.comparison import (
    BenchmarkComparison,
    CountVerdict,
    GrownFunction,
    TimingVerdict,
    Verdict,
)

_MOST_GROWN_FUNCTIONS = 5
_LEAST_SHARE_OF_GROWTH = 0.05
_ALLOCATOR_VARIATION = 0.25
"""Twice the largest difference in the same allocations that docs/benchmarks.md reports."""
_CLOCK_DISAGREES = (
    "the count is unchanged, but the clock shows some slowdown; caches or waiting may cause that"
)
_COUNTS_VARY = "its count varies, as that of the allocator and of threads that spin does"


def compute_count_verdict(
    old_samples: Sequence[float], new_samples: Sequence[float], criteria: SlowdownCriteria
) -> CountVerdict:
    """Return the verdict on one benchmark, from the counts of the same calls in both versions.

    A call is held against its twin, since each may get other input. The interval is the range of
    the ratios, widened on each side by as much again, and is a point if the counts repeat.
    """
    pairs = zip(old_samples, new_samples, strict=False)
    ratios = [max(new, 1) / max(old, 1) for old, new in pairs]
    spread = max(ratios) / min(ratios)
    low = min(ratios) / spread
    high = max(ratios) * spread
    return CountVerdict(
        verdict=_judge_interval(low, high, criteria),
        ratio=statistics.median(ratios),
        low=low,
        high=high,
        old=round(statistics.median(old_samples), 2),
        new=round(statistics.median(new_samples), 2),
    )


def _judge_interval(low: float, high: float, criteria: SlowdownCriteria) -> Verdict:
    if low > criteria.limit:
        return "slower"
    if high < 1 / criteria.limit:
        return "faster"
    return "unchanged" if high <= criteria.limit else "inconclusive"


def allow_for_allocator(
    count: CountVerdict, old_share: float, new_share: float, criteria: SlowdownCriteria
) -> CountVerdict:
    """Return a verdict whose interval also has the ratio with the allocator's part unchanged.

    That part depends on what the process has allocated before, even on the length of a path. The
    two versions differ in that every time, so counting again would not show it.
    """
    old_part = old_share * count.old
    growth = new_share * count.new - old_part
    if abs(growth) > _ALLOCATOR_VARIATION * old_part:
        return count
    ratio = count.ratio - growth / count.old
    low = min(count.low, ratio)
    high = max(count.high or 0, ratio)
    return replace(count, verdict=_judge_interval(low, high, criteria), low=low, high=high)


def add_grown_functions(
    count: CountVerdict, old_shares: Mapping[str, float], new_shares: Mapping[str, float]
) -> CountVerdict:
    """Return a slowdown with the functions that have grown most. Shares are by function."""
    least_growth = _LEAST_SHARE_OF_GROWTH * (count.new - count.old)
    grown = []
    for name, share in new_shares.items():
        old = round(old_shares.get(name, 0) * count.old)
        new = round(share * count.new)
        if new - old > least_growth:
            grown.append(GrownFunction(name, old, new))
    grown.sort(key=lambda function: function.old - function.new)
    return replace(count, grown=grown[:_MOST_GROWN_FUNCTIONS])


def choose_verdict(
    time: TimingVerdict | None,
    count: CountVerdict | None,
    cell_id: str,
    suite: str,
    benchmark_id: str,
) -> BenchmarkComparison:
    """Return the verdict that counts. The clock decides where it can, and otherwise the counts."""
    chosen = _choose_by_time(time, count) if time else None
    by: Literal["time", "instructions"] = "time"
    if not chosen:
        assert count
        by = "instructions"
        why = _COUNTS_VARY if count.verdict == "inconclusive" else ""
        chosen = TimingVerdict(count.verdict, count.ratio, count.low, count.high, "", 0, why)
    return BenchmarkComparison(
        **asdict(chosen),
        cell=cell_id,
        suite=suite,
        id=benchmark_id,
        by=by,
        time=time,
        instructions=count,
    )


def _choose_by_time(time: TimingVerdict, count: CountVerdict | None) -> TimingVerdict | None:
    """Return the clock's verdict, or None if that of the counts is to take its place."""
    if not count or time.verdict != "inconclusive" or count.verdict == "inconclusive":
        return time
    if count.verdict != "slower" and time.low > max(count.ratio, 1):
        return replace(time, why=_CLOCK_DISAGREES)
    return None
