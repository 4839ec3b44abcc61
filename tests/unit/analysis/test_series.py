import random

import pytest
from msgspec.structs import replace
from samples import cell, run

from manycell.analysis import series
from manycell.analysis.series import Point
from manycell.model.history import History, condense_run
from manycell.model.results import Benchmark
from manycell.report.contents import build_contents


def timed(second, commit=None, **fields):
    result = replace(cell("linux-64-gcc", "passed"), benchmarks=[Benchmark("b", second)], **fields)
    return run(result, started=f"2026-01-01T00:00:0{second}.000+00:00", commit=commit)


def points(now, earlier):
    return build_contents(now, list(earlier)).series["", "b", "linux-64-gcc"]


def steps(values):
    marked = series.mark_steps([Point(n, value, value, value) for n, value in enumerate(values)])
    return {point.run_index: round(point.step, 1) for point in marked if point.step}


def test_history_is_bounded_and_trends_stay_on_one_machine(tmp_path):
    history = History(tmp_path)
    (tmp_path / "history").mkdir()
    (tmp_path / "history/mine.json").write_text("kept")
    for second, machine in enumerate("aabaa"):
        history.add_run(now := timed(second, machine=machine), condense_run(now), keep=4)
    assert [point.median for point in points(now, history.read_other_runs(now))] == [1, 3, 4]
    assert len(list((tmp_path / "history").iterdir())) == 5


def test_timings_with_asserts_are_not_compared_with_those_without():
    earlier = [condense_run(timed(n, asserts=each)) for n, each in enumerate((None, False, True))]
    without = timed(3, asserts=False)
    with_ = timed(3, asserts=True, flags=["-UNDEBUG"])
    assert [point.median for point in points(without, earlier)] == [0, 1, 3]
    assert [point.median for point in points(with_, earlier)] == [2, 3]


def test_the_runs_of_one_commit_are_one_point():
    earlier = [condense_run(timed(second, "a")) for second in (1, 2, 6)]
    assert points(timed(7, "b"), earlier) == [Point(2, 2, 1, 6), Point(3, 7, 7, 7)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([10, 10.1, 9.9, 20, 20.2, 19.9], {3: 2}),
        ([10, 10.1, 20, 20.1, 20, 10, 10], {2: 2, 5: 0.5}),
        ([10, 10.1, 9.9, 15], {3: 1.5}),
        ([10, 10.1, 9.9, 20, 10, 10.1], {}),
        ([10, 13, 9, 12, 14], {}),
        ([10, 20], {}),
        ([10, 20, 20], {}),
        ([10, 20, 20, 20], {1: 2}),
        ([10, 10.1, 20, 40], {2: 2, 3: 2}),
        ([10, 10.1, 9.9, 20, 60, 60.1, 60], {3: 2, 4: 3}),
    ],
)
def test_a_step_lasts_and_stands_out_from_the_noise(values, expected):
    assert steps(values) == expected


def test_noise_seldom_looks_like_a_step():
    dice = random.Random(1)
    alarms = [steps([dice.gauss(10, 0.5) for _ in range(20)]) for _ in range(200)]
    assert sum(map(bool, alarms)) <= 4


@pytest.mark.parametrize(("lower_quartile", "step"), [(1, 0), (1.9, 2)])
def test_a_step_at_the_last_point_must_show_in_most_rounds(lower_quartile, step):
    now = timed(2, "c")
    slow = Benchmark("b", 2, q1_seconds=lower_quartile)
    now = replace(now, cells=[replace(now.cells[0], benchmarks=[slow])])
    assert points(now, [condense_run(timed(1, commit)) for commit in "ab"])[-1].step == step


def in_suites(commit, **seconds_by_suite):
    benchmarks = [Benchmark("b", seconds, suite) for suite, seconds in seconds_by_suite.items()]
    return run(replace(cell("linux-64-gcc", "passed"), benchmarks=benchmarks), commit=commit)


def test_one_benchmark_in_two_suites_has_two_series():
    earlier = [condense_run(in_suites(commit, small=1, large=50)) for commit in "ab"]
    contents = build_contents(in_suites("c", small=2, large=50), earlier)
    medians = {key.suite: [point.median for point in line] for key, line in contents.series.items()}
    assert medians == {"small": [1, 1, 2], "large": [50, 50, 50]}
    assert [(change.kind, change.suite) for change in contents.changes] == [("slower", "small")]


def test_a_time_of_an_older_history_counts_unless_two_suites_could_have_had_it():
    past = condense_run(in_suites("a"))
    past = replace(past, cells=[replace(past.cells[0], timings={"b": 7})])
    (alone,) = build_contents(in_suites("b", small=1), [past]).series.values()
    assert [point.median for point in alone] == [7, 1]
    shared = build_contents(in_suites("b", small=1, large=7), [past]).series.values()
    assert [len(line) for line in shared] == [1, 1]


def test_counts_have_a_series_of_their_own_in_which_one_percent_is_a_step():
    def counted(second, instructions):
        benchmarks = [Benchmark("b", instructions=instructions)]
        result = replace(cell("linux-64-gcc", "passed"), benchmarks=benchmarks)
        return run(result, started=f"2026-01-01T00:00:0{second}.000+00:00", commit=str(second))

    contents = build_contents(counted(3, 1010), [condense_run(counted(n, 1000)) for n in (1, 2)])
    (change,) = contents.changes
    assert (contents.series, change.kind, change.note) == ({}, "slower", "by instructions")
