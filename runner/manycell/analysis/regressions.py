"""The statistics of `manycell compare`: whether the working tree is slower than a revision.

Each version runs a benchmark in a process of its own, and the two take turns. One turn of each is a
*round*. Both processes are started several times, and each *start* has many rounds. The result is
the ratio of the new time to the old, with a confidence interval. docs/timing.md has the method.
"""

import math
import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.model.comparison import TimingVerdict

_Clock = Literal["wall", "thread", "process"]

_CONFIDENCE = 0.95
_LARGEST_MARGIN = 0.01
"""How far below the threshold the limit lies, unless the threshold is small."""
_STUDENT_T_BY_STARTS = {3: 6.965, 4: 4.541, 5: 3.747, 6: 3.365}
"""Student's t for 98% and not for 95%, since each start is another chance of a false alarm."""
MOST_STARTS = max(_STUDENT_T_BY_STARTS)
"""How often the two processes are started at most."""

_CALL_OVERHEAD_SECONDS = 3e-7
"""The time that Python and ctypes may take of each call."""
_SHORTEST_SECONDS = 1e-15
"""The time that is assumed where a clock shows none, so that each round has a ratio."""
_THREADED_CPU_RATIO = 1.1
"""A process has other threads at work if its CPU time is more than this times the thread's."""
_BUSY_SHARE = 0.95
"""A thread has not waited if its CPU time is more than this share of the wall time."""

_CALL_TOO_SHORT = (
    "a call is so short that Python's part could hide a change; time a loop in native code"
)
_THREADS_WORK_MORE = (
    "its threads use more CPU time, which a busy machine can keep out of the wall time"
)


class TimingSample(NamedTuple):
    """The times of one turn of one version, in seconds."""

    wall_seconds: float
    thread_seconds: float
    """The CPU time of the thread that has made the calls."""
    process_seconds: float
    """The CPU time of all the threads."""
    sleeps: float = -1
    """How often the thread has given up its core of its own will, or -1 if that is not known."""


class TimingRound(NamedTuple):
    """One turn of each version."""

    old: TimingSample
    new: TimingSample
    calls: int = 1
    """How often each version has called the benchmark in its turn."""


class SlowdownCriteria(NamedTuple):
    """What counts as a slowdown, and what is known about the cell that measures it."""

    threshold: float
    """The slowdown that counts, such as 0.05 for 5%."""
    has_cpu_clock: bool = True
    """Whether the cell's CPU time can be used: its clock is fine enough, and it has no GPU."""
    is_identical: bool = False
    """Whether both versions have the same machine code."""
    is_called_from_python: bool = True

    @property
    def limit(self) -> float:
        """The ratio above which the new version is slower.

        It lies just below the threshold. Otherwise no amount of measuring could catch a slowdown
        of exactly the threshold.
        """
        margin = min(_LARGEST_MARGIN, self.threshold / 5)
        return 1 + self.threshold - margin


class _RatioEstimate(Struct, frozen=True):
    """The ratio of the new time to the old, and the ends of its confidence interval."""

    ratio: float
    low: float
    high: float


def compute_timing_verdict(
    starts: Sequence[Sequence[TimingRound]], criteria: SlowdownCriteria, looks: int
) -> TimingVerdict:
    """Return the verdict on one benchmark, from the rounds of each start so far.

    `looks` is the number of verdicts that the whole command may ask for. They share the risk of a
    false alarm, so more of them make the interval wider.
    """
    rounds: list[TimingRound] = []
    for rounds_of_start in starts:
        rounds += rounds_of_start
    clock = _choose_clock(rounds, criteria)
    estimate = _estimate_ratio(starts, clock, looks)
    inconclusive = TimingVerdict(
        verdict="inconclusive",
        ratio=estimate.ratio,
        low=estimate.low,
        high=estimate.high if math.isfinite(estimate.high) else None,
        clock="wall" if clock == "wall" else "cpu",
        rounds=len(rounds),
    )
    limit = criteria.limit
    if estimate.low > limit:
        return replace(inconclusive, verdict="slower")
    if estimate.high < 1 / limit:
        return replace(inconclusive, verdict="faster")

    # A slowdown of the native code shows only in its share of a call, so the limit is lowered.
    native_share = 1.0
    if criteria.is_called_from_python and not criteria.is_identical:
        native_share = _estimate_native_share(rounds)
    lowered_limit = 1 + (limit - 1) * native_share
    if native_share == 0 or estimate.high > lowered_limit:
        is_overhead_the_obstacle = native_share < 0.5 and estimate.high <= limit
        if is_overhead_the_obstacle:
            return replace(inconclusive, why=_CALL_TOO_SHORT)
        return inconclusive

    if criteria.has_cpu_clock and _uses_several_threads([round_.new for round_ in rounds]):
        all_threads = _estimate_ratio(starts, "process", looks)
        if all_threads.low > limit:
            return replace(inconclusive, why=_THREADS_WORK_MORE)
        if all_threads.high > limit:
            return inconclusive
    return replace(inconclusive, verdict="unchanged")


def has_enough_rounds(rounds: Sequence[TimingRound], criteria: SlowdownCriteria) -> bool:
    """Return whether one start has enough rounds. Near the limit, its median must be more exact."""
    ratios = _compute_ratios(rounds, _choose_clock(rounds, criteria))
    low, high = compute_median_interval(ratios, risk=1 - _CONFIDENCE)
    distance_from_limit = abs(statistics.median(ratios) - criteria.limit)
    widest_interval = max(distance_from_limit, criteria.threshold / 2) / 5
    return high - low < widest_interval


def _estimate_native_share(rounds: Sequence[TimingRound]) -> float:
    """Return the share of a call's time that is surely not Python's, from 0 to 1."""
    call_seconds = statistics.median(round_.old.wall_seconds / round_.calls for round_ in rounds)
    if call_seconds <= _CALL_OVERHEAD_SECONDS:
        return 0
    return 1 - _CALL_OVERHEAD_SECONDS / call_seconds


def _choose_clock(rounds: Sequence[TimingRound], criteria: SlowdownCriteria) -> _Clock:
    """Return the thread's CPU clock if it measures all the work of both versions."""
    old_samples = [round_.old for round_ in rounds]
    new_samples = [round_.new for round_ in rounds]
    if (
        criteria.has_cpu_clock
        and is_one_busy_thread(old_samples)
        and is_one_busy_thread(new_samples)
    ):
        return "thread"
    return "wall"


def is_one_busy_thread(samples: Sequence[TimingSample]) -> bool:
    """Return whether the samples are of one thread that never waits.

    Then its CPU time is the better measure, since other load hardly changes it. But CPU time misses
    what other threads do, and all that is waited for.
    """
    has_cpu_times = all(sample.thread_seconds > 0 for sample in samples)
    if not has_cpu_times or _uses_several_threads(samples):
        return False
    # Other load delays only some samples, or at least puts none to sleep. A wait is in all of them.
    without_wait = [sample for sample in samples if _is_free_of_waits(sample)]
    return len(without_wait) >= len(samples) / 4


def _is_free_of_waits(sample: TimingSample) -> bool:
    return sample.sleeps == 0 or sample.thread_seconds > _BUSY_SHARE * sample.wall_seconds


def _uses_several_threads(samples: Sequence[TimingSample]) -> bool:
    process_seconds = sum(sample.process_seconds for sample in samples)
    thread_seconds = sum(sample.thread_seconds for sample in samples)
    return process_seconds > _THREADED_CPU_RATIO * thread_seconds


def _compute_ratios(rounds: Sequence[TimingRound], clock: _Clock) -> list[float]:
    """Return each round's new time divided by its old time."""
    ratios = []
    for round_ in rounds:
        new_seconds = max(_read_clock(round_.new, clock), _SHORTEST_SECONDS)
        old_seconds = max(_read_clock(round_.old, clock), _SHORTEST_SECONDS)
        ratios.append(new_seconds / old_seconds)
    return ratios


def _read_clock(sample: TimingSample, clock: _Clock) -> float:
    if clock == "thread":
        return sample.thread_seconds
    if clock == "process":
        return sample.process_seconds
    return sample.wall_seconds


def _estimate_ratio(
    starts: Sequence[Sequence[TimingRound]], clock: _Clock, looks: int
) -> _RatioEstimate:
    """Return the ratio, with an interval that covers the noise within and between the starts.

    Where its memory happens to lie can make a process several percent faster for all its life. No
    number of rounds averages that out, so too few starts give an interval without bounds.
    """
    all_ratios = []
    log_medians = []
    for rounds in starts:
        ratios = _compute_ratios(rounds, clock)
        all_ratios += ratios
        log_medians.append(math.log(statistics.median(ratios)))
    log_mean = statistics.fmean(log_medians)
    ratio = math.exp(log_mean)
    if len(starts) not in _STUDENT_T_BY_STARTS:
        return _RatioEstimate(ratio=ratio, low=0, high=math.inf)

    risk = (1 - _CONFIDENCE) / looks
    low_of_rounds, high_of_rounds = compute_median_interval(all_ratios, risk)
    student_t = _STUDENT_T_BY_STARTS[len(starts)]
    log_error = student_t * statistics.stdev(log_medians) / math.sqrt(len(starts))
    return _RatioEstimate(
        ratio=ratio,
        low=min(low_of_rounds, math.exp(log_mean - log_error)),
        high=max(high_of_rounds, math.exp(log_mean + log_error)),
    )


def compute_median_interval(values: Sequence[float], risk: float) -> tuple[float, float]:
    """Return a confidence interval for the median that assumes nothing about the distribution.

    `risk` is the chance that the true median lies outside. Too few values give 0 and infinity.
    """
    # Each value lies below the true median with a chance of one half. So the chance that at most
    # `rank` of them do is `combinations / 2**count`, and each end may take half of the risk. The
    # numbers are compared as logarithms, since 2**count can be too large for a float.
    count = len(values)
    log_most_combinations = math.log(risk / 2) + count * math.log(2)
    rank = 0
    combinations = 1
    while math.log(combinations) <= log_most_combinations:
        rank += 1
        combinations += math.comb(count, rank)
    if rank == 0:
        return 0, math.inf
    ordered = sorted(values)
    return ordered[rank - 1], ordered[-rank]
