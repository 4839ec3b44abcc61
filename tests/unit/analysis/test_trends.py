from msgspec.structs import replace
from samples import cell, run

from manycell.analysis import trends
from manycell.model.history import History, condense
from manycell.model.results import Benchmark


def timed(machine, seconds, second):
    result = cell("linux-64-gcc", "passed")
    result = replace(result, machine=machine, benchmarks=[Benchmark("b", seconds)])
    return run(result, started=f"2026-01-01T00:00:0{second}.000+00:00")


def test_changes_go_by_the_last_run_that_executed_a_test():
    earlier = [
        run(cell("linux-64-gcc", "passed", "failed", "failed")),
        run(cell("linux-64-gcc", "skipped")),
    ]
    now = run(cell("linux-64-gcc", "crashed", "passed", "failed", "flaky"))
    changes = trends.since(now, map(condense, earlier)).changes
    assert [(kind, test[-1]) for kind, _, test in changes] == [
        ("newly failing", "0"),
        ("fixed", "1"),
        ("flaky", "3"),
    ]


def test_history_is_bounded_and_trends_stay_on_one_machine(tmp_path):
    history = History(tmp_path)
    (tmp_path / "history").mkdir()
    (tmp_path / "history/mine.json").write_text("kept")
    for second, machine in enumerate("aabaa"):
        history.add(now := timed(machine, second, second), condense(now), keep=4)
    assert [
        point[1] for point in trends.since(now, history.before(now)).timings["b"]["linux-64-gcc"]
    ] == [1, 3, 4]
    assert len(list((tmp_path / "history").iterdir())) == 5


def test_timings_with_asserts_are_not_compared_with_those_without():
    def built(second, asserts, flags=()):
        (result,) = (earlier := timed("a", second, second)).cells
        return replace(earlier, cells=[replace(result, asserts=asserts, flags=list(flags))])

    earlier = [
        condense(built(second, asserts)) for second, asserts in enumerate((None, False, True))
    ]
    for now, expected in ((built(3, False), [0, 1, 3]), (built(3, True, ["-UNDEBUG"]), [2, 3])):
        assert [
            point[1] for point in trends.since(now, earlier).timings["b"]["linux-64-gcc"]
        ] == expected
