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
