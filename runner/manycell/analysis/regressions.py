"""Whether one version is slower than another, from measurements taken in pairs."""

import math
import statistics
from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from manycell.system.errors import ExitCode

CONFIDENCE = 0.95
MARGIN = 0.01
# Student's t by the number of starts. It is that of 98%, since each start brings another look.
_STUDENT = {3: 6.965, 4: 4.541, 5: 3.747, 6: 3.365}
MOST_STARTS = max(_STUDENT)
CALL_SECONDS = 3e-7
"""What Python and ctypes may take of each call."""
_TOO_BRIEF = "a call is so short that Python's part could hide a change; time a loop in native code"
_MORE_WORK = "its threads use more CPU time, which a busy machine can keep out of the wall time"
Verdict = Literal["slower", "faster", "unchanged", "inconclusive"]


class Sample(NamedTuple):
    wall: float
    thread: float
    process: float
    sleeps: float = -1
    """How often the thread gave up its core of its own will. Negative where that is not known."""


class Round(NamedTuple):
    old: Sample
    new: Sample
    calls: int = 1


class Question(NamedTuple):
    threshold: float
    has_cpu_clock: bool = True
    is_identical: bool = False
    """Whether both versions have the same machine code."""

    @property
    def limit(self) -> float:
        """Just below the threshold, since no measurement could place a ratio right on it."""
        return 1 + self.threshold - min(MARGIN, self.threshold / 5)


class Judgement(Struct, frozen=True):
    verdict: Verdict
    ratio: float
    """The working tree's time over the revision's."""
    low: float
    high: float
    clock: str
    rounds: int
    why: str = ""
    """Why more measuring would not end the doubt."""


class Comparison(Judgement, frozen=True, kw_only=True):
    cell: str
    id: str


class Comparisons(Struct):
    comparisons: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    identical: list[str] = field(default_factory=list)
    """The cells in which both versions have the same machine code."""

    def exit_code(self, *, strict: bool) -> ExitCode:
        verdicts = {comparison.verdict for comparison in self.comparisons}
        if "slower" in verdicts or self.problems:
            return ExitCode.FAILED
        unsure = not verdicts or (strict and "inconclusive" in verdicts)
        return ExitCode.INCOMPLETE if unsure else ExitCode.OK


def is_threaded(samples: Sequence[Sample]) -> bool:
    return sum(sample.process - 1.1 * sample.thread for sample in samples) > 0


def uses_cpu_time(samples: Sequence[Sample]) -> bool:
    """CPU time ignores other load, but misses what other threads do and all that is waited for."""
    if not all(sample.thread > 0 for sample in samples) or is_threaded(samples):
        return False
    # Load delays only some samples, or at least puts none to sleep. A wait is in all of them.
    undisturbed = sum(each.sleeps == 0 or each.thread > 0.95 * each.wall for each in samples)
    return undisturbed >= len(samples) / 4


def median_interval(values: Sequence[float], risk: float) -> tuple[float, float]:
    """An interval for the median that assumes nothing about the distribution."""
    ordered = sorted(values)
    count = len(values)
    ways = 0
    rank = 0
    allowed = math.log(risk / 2) + count * math.log(2)
    while math.log(ways := ways + math.comb(count, rank)) <= allowed:
        rank += 1
    return (ordered[rank - 1], ordered[-rank]) if rank else (0, math.inf)


def _clock(rounds: Sequence[Round], question: Question) -> str:
    sides = [each.old for each in rounds], [each.new for each in rounds]
    return "thread" if question.has_cpu_clock and all(map(uses_cpu_time, sides)) else "wall"


def _ratios(rounds: Sequence[Round], clock: str) -> list[float]:
    read = attrgetter(clock)
    return [max(read(each.new), 1e-9) / max(read(each.old), 1e-9) for each in rounds]


def are_enough(rounds: Sequence[Round], question: Question) -> bool:
    """Whether one start's median is precise, for how far it lies from the limit."""
    ratios = _ratios(rounds, _clock(rounds, question))
    low, high = median_interval(ratios, 1 - CONFIDENCE)
    distance = abs(statistics.median(ratios) - question.limit)
    return high - low < max(distance, question.threshold / 2) / 5


def _estimate(
    starts: Sequence[Sequence[Round]], clock: str, looks: int
) -> tuple[float, float, float]:
    """The ratio, and an interval that covers the noise within each start and between them.

    Where its memory happens to lie can make a process faster by several percent, for life.
    """
    each = [_ratios(rounds, clock) for rounds in starts]
    low, high = median_interval([ratio for own in each for ratio in own], (1 - CONFIDENCE) / looks)
    levels = [math.log(statistics.median(own)) for own in each]
    middle = statistics.fmean(levels)
    if len(levels) not in _STUDENT:
        return math.exp(middle), 0, math.inf
    error = _STUDENT[len(levels)] * statistics.stdev(levels) / math.sqrt(len(levels))
    return math.exp(middle), min(low, math.exp(middle - error)), max(high, math.exp(middle + error))


def judge(starts: Sequence[Sequence[Round]], question: Question, looks: int) -> Judgement:
    """`starts` has the rounds of each pair of processes. All `looks` of a run share the risk."""
    rounds = [each for own in starts for each in own]
    limit = question.limit
    ratio, low, high = _estimate(starts, clock := _clock(rounds, question), looks)
    found = Judgement("inconclusive", ratio, low, high, clock.replace("thread", "cpu"), len(rounds))
    if low > limit or high < 1 / limit:
        return replace(found, verdict="slower" if low > limit else "faster")
    # Of a slower kernel, only its share of the call shows.
    call = statistics.median(each.old.wall / each.calls for each in rounds)
    share = 1 if question.is_identical else 1 - CALL_SECONDS / max(call, CALL_SECONDS)
    if high > 1 + (limit - 1) * share or not share:
        return replace(found, why=_TOO_BRIEF * (share < 0.5 and high <= limit))
    if question.has_cpu_clock and is_threaded([each.new for each in rounds]):
        _, least, most = _estimate(starts, "process", looks)
        if most > limit:
            return replace(found, why=_MORE_WORK * (least > limit))
    return replace(found, verdict="unchanged")
