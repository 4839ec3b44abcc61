import math
import random

import pytest

from manycell.analysis.regressions import (
    SlowdownCriteria,
    TimingRound,
    TimingSample,
    compute_median_interval,
    compute_timing_verdict,
    is_one_busy_thread,
)

USUAL = SlowdownCriteria(0.05)


def starts(ratio, *, count=6, rounds=200, noise=0.01, bias=0.0, seconds=1e-3, seed=1):
    """`bias` is what each start keeps for all its rounds. Two rounds in five are disturbed."""
    generator = random.Random(seed)
    old = TimingSample(seconds, seconds, seconds)

    def one(level):
        factor = level * math.exp(generator.gauss(0, noise)) * generator.choice([1, 1, 1, 5, 0.2])
        return TimingRound(old, TimingSample(*[seconds * factor] * 3))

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
    assert {compute_timing_verdict(starts(ratio, seed=n), USUAL, 90).verdict for n in range(5)} == {
        verdict
    }


def test_a_larger_threshold_has_the_same_margin():
    verdicts = [
        compute_timing_verdict(starts(ratio), SlowdownCriteria(0.25), 90).verdict
        for ratio in (1.23, 1.25)
    ]
    assert verdicts == ["unchanged", "slower"]


def test_the_luck_of_a_process_is_no_verdict():
    def verdicts(ratio):
        tries = (starts(ratio, rounds=40, bias=0.05, seed=n) for n in range(40))
        return [compute_timing_verdict(each, USUAL, 6).verdict for each in tries]

    assert verdicts(1).count("slower") == 0
    assert verdicts(1.05).count("unchanged") <= 1
    assert compute_timing_verdict(starts(2, count=2), USUAL, 6).verdict == "inconclusive"


def test_more_benchmarks_widen_the_interval():
    same = starts(1, count=1, noise=0.1) * 3
    assert (
        compute_timing_verdict(same, USUAL, 1000).high > compute_timing_verdict(same, USUAL, 1).high
    )


def test_a_brief_call_is_unchanged_only_if_its_code_is():
    brief = starts(1, seconds=2e-7)
    assert "time a loop" in (found := compute_timing_verdict(brief, USUAL, 6)).why
    assert found.verdict == "inconclusive"
    assert (
        compute_timing_verdict(brief, SlowdownCriteria(0.05, is_identical=True), 6).verdict
        == "unchanged"
    )
    assert compute_timing_verdict(starts(1.3, seconds=2e-7), USUAL, 6).verdict == "slower"


def test_threads_that_work_more_in_the_same_time_are_not_unchanged():
    def judged(work):
        return compute_timing_verdict(
            [[TimingRound(TimingSample(1, 1, 2), TimingSample(1, 1, 2 * work))] * 40] * 3, USUAL, 6
        )

    assert (judged(1).verdict, judged(1.1).verdict) == ("unchanged", "inconclusive")
    assert "more CPU time" in judged(1.1).why


def test_cpu_time_only_for_one_busy_thread():
    assert is_one_busy_thread([TimingSample(1, 1, 1), TimingSample(9, 1, 1)])
    assert not is_one_busy_thread([TimingSample(1, 1, 2)])
    assert not is_one_busy_thread([TimingSample(1, 0.5, 0.5)])
    # Pushed aside by other work in each sample, it never slept.
    assert is_one_busy_thread([TimingSample(1, 0.5, 0.5, 0)])
    assert not is_one_busy_thread([TimingSample(1, 0.5, 0.5, 1)])
