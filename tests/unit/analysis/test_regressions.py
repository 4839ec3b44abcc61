import math
import random

from manycell.analysis.regressions import Sample, judge, median_interval, uses_cpu_time


def noisy(generator, ratio, count):
    return [
        ratio * math.exp(generator.gauss(0, 0.1)) * generator.choice([1, 1, 1, 5, 0.2])
        for _ in range(count)
    ]


def test_the_interval_has_the_textbook_ranks():
    assert median_interval(range(1, 21), 0.05) == (6, 15)
    assert median_interval([1, 2, 3], 0.05) == (0, math.inf)


def test_noise_is_no_regression_and_more_work_is():
    generator = random.Random(1)
    assert {judge(noisy(generator, 1, 1000), 0.05, 90)[0] for _ in range(20)} == {"unchanged"}
    assert {judge(noisy(generator, 1.1, 1000), 0.05, 90)[0] for _ in range(20)} == {"slower"}
    assert judge(noisy(generator, 0.5, 1000), 0.05, 90)[0] == "faster"
    assert judge(noisy(generator, 1.05, 40), 0.05, 90)[0] == "inconclusive"


def test_more_benchmarks_widen_the_interval():
    ratios = noisy(random.Random(2), 1, 200)
    assert judge(ratios, 0.05, 1000)[3] > judge(ratios, 0.05, 1)[3]


def test_cpu_time_only_for_one_busy_thread():
    assert uses_cpu_time([Sample(1, 1, 1), Sample(9, 1, 1)])
    assert not uses_cpu_time([Sample(1, 1, 2)])
    assert not uses_cpu_time([Sample(1, 0.5, 0.5)])
