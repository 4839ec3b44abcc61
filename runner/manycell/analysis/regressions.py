"""Whether one version is slower than another, from measurements taken in pairs."""

import math
import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, field

from manycell.system.errors import Exit

CONFIDENCE = 0.95
Verdict = Literal["slower", "faster", "unchanged", "inconclusive"]


class Sample(NamedTuple):
    wall: float
    thread: float
    process: float


class Comparison(Struct):
    cell: str
    id: str
    verdict: Verdict
    ratio: float
    """The working tree's time over the revision's."""
    low: float
    high: float
    clock: str
    rounds: int


class Comparisons(Struct):
    comparisons: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    identical: list[str] = field(default_factory=list)
    """The cells in which both versions have the same machine code."""

    def exit_code(self, *, strict: bool) -> Exit:
        verdicts = {comparison.verdict for comparison in self.comparisons}
        if "slower" in verdicts or self.problems:
            return Exit.FAILED
        unsure = not verdicts or (strict and "inconclusive" in verdicts)
        return Exit.INCOMPLETE if unsure else Exit.OK


def uses_cpu_time(samples: Sequence[Sample]) -> bool:
    """CPU time ignores other load, but misses what other threads do and all that is waited for."""
    if not all(sample.thread > 0 for sample in samples):
        return False
    threaded = sum(sample.process - 1.1 * sample.thread for sample in samples) > 0
    # Load delays only some samples, whereas a wait is in all of them.
    undisturbed = sum(sample.thread > 0.95 * sample.wall for sample in samples)
    return not threaded and undisturbed >= len(samples) / 4


def median_interval(values: Sequence[float], risk: float) -> tuple[float, float]:
    """An interval for the median that assumes nothing about the distribution."""
    ordered, count = sorted(values), len(values)
    ways, rank, allowed = 0, 0, math.log(risk / 2) + count * math.log(2)
    while math.log(ways := ways + math.comb(count, rank)) <= allowed:
        rank += 1
    return (ordered[rank - 1], ordered[-rank]) if rank else (0, math.inf)


def judge(
    ratios: Sequence[float], threshold: float, questions: int
) -> tuple[Verdict, float, float, float]:
    """`questions` counts every benchmark and every look at it, and they share the risk."""
    low, high = median_interval(ratios, (1 - CONFIDENCE) / questions)
    verdict: Verdict = "inconclusive"
    if low > 1 + threshold:
        verdict = "slower"
    elif high < 1 / (1 + threshold):
        verdict = "faster"
    elif high <= 1 + threshold:
        verdict = "unchanged"
    return verdict, statistics.median(ratios), low, high
