import math
import random

import pytest

from manycell.analysis.regressions import (
    Question,
    Round,
    Sample,
    compute_median_interval,
    judge,
    uses_cpu_time,
)

USUAL = Question(0.05)


def starts(ratio, *, count=6, rounds=200, noise=0.01, bias=0.0, seconds=1e-3, seed=1):
    """`bias` is what each start keeps for all its rounds. Two rounds in five are disturbed."""
    generator = random.Random(seed)
    old = Sample(seconds, seconds, seconds)

    def one(level):
        factor = level * math.exp(generator.gauss(0, noise)) * generator.choice([1, 1, 1, 5, 0.2])
        return Round(old, Sample(*[seconds * factor] * 3))

    levels = [ratio * math.exp(generator.gauss(0, bias)) for _ in range(count)]
    return [[one(level) for _ in range(rounds)] for level in levels]


def test_the_interval_has_the_textbook_ranks():
    assert compute_median_interval(range(1, 21), 0.05) == (6, 15)
    assert compute_median_interval([1, 2, 3], 0.05) == (0, math.inf)


@pytest.mark.parametrize(
    ("ratio", "verdict"),
    [(1, "unchanged"), (1.03, "unchanged"), (1.05, "slower"), (1.3, "slower"), (0.5, "faster")],
)
def test_a_slowdown_counts_from_the_threshold_on(ratio, verdict):
    assert {judge(starts(ratio, seed=n), USUAL, 90).verdict for n in range(5)} == {verdict}


def test_a_larger_threshold_has_the_same_margin():
    verdicts = [judge(starts(ratio), Question(0.25), 90).verdict for ratio in (1.23, 1.25)]
    assert verdicts == ["unchanged", "slower"]


def test_the_luck_of_a_process_is_no_verdict():
    def verdicts(ratio):
        tries = (starts(ratio, rounds=40, bias=0.05, seed=n) for n in range(40))
        return [judge(each, USUAL, 6).verdict for each in tries]

    assert verdicts(1).count("slower") == 0
    assert verdicts(1.05).count("unchanged") <= 1
    assert judge(starts(2, count=2), USUAL, 6).verdict == "inconclusive"


def test_more_benchmarks_widen_the_interval():
    same = starts(1, count=1, noise=0.1) * 3
    assert judge(same, USUAL, 1000).high > judge(same, USUAL, 1).high


def test_a_brief_call_is_unchanged_only_if_its_code_is():
    brief = starts(1, seconds=2e-7)
    assert "time a loop" in (found := judge(brief, USUAL, 6)).why
    assert found.verdict == "inconclusive"
    assert judge(brief, Question(0.05, is_identical=True), 6).verdict == "unchanged"
    assert judge(starts(1.3, seconds=2e-7), USUAL, 6).verdict == "slower"


def test_threads_that_work_more_in_the_same_time_are_not_unchanged():
    def judged(work):
        return judge([[Round(Sample(1, 1, 2), Sample(1, 1, 2 * work))] * 40] * 3, USUAL, 6)

    assert (judged(1).verdict, judged(1.1).verdict) == ("unchanged", "inconclusive")
    assert "more CPU time" in judged(1.1).why


def test_cpu_time_only_for_one_busy_thread():
    assert uses_cpu_time([Sample(1, 1, 1), Sample(9, 1, 1)])
    assert not uses_cpu_time([Sample(1, 1, 2)])
    assert not uses_cpu_time([Sample(1, 0.5, 0.5)])
    # Pushed aside by other work in each sample, it never slept.
    assert uses_cpu_time([Sample(1, 0.5, 0.5, 0)])
    assert not uses_cpu_time([Sample(1, 0.5, 0.5, 1)])
