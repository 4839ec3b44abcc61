from msgspec.structs import replace
from samples import cell, run

from manycell.analysis import trends
from manycell.model.history import condense_run
from manycell.model.results import Stage, Test

BROKEN = [Stage("build", "failed", 1, "no such header")]


def after(*runs):
    return trends.compute_trends(
        runs[-1], condense_run(runs[-1]), list(map(condense_run, runs[:-1]))
    )


def changes(*runs):
    return [(change.kind, change.name, change.since) for change in after(*runs).changes]


def one(*outcomes, stages=None, **fields):
    return run(cell("linux-64-gcc", *outcomes, stages=stages), **fields)


def test_changes_go_by_the_last_run_that_executed_a_test():
    now = one("crashed", "passed", "failed", "flaky")
    assert changes(one("passed", "failed", "failed"), one("skipped"), now) == [
        ("newly failing", "t.py::test_0", 0),
        ("flaky", "t.py::test_3", None),
        ("fixed", "t.py::test_1", 0),
    ]


def test_tests_are_matched_by_name_and_not_by_place():
    good = Test("s", "good", "passed", 0, "")
    bad = Test("s", "bad", "failed", 0, "")
    assert changes(one(good, bad), one(bad, Test("s", "new", "failed", 0, ""), good)) == []


def test_a_build_breaks_once_and_is_fixed():
    sound = one("passed")
    broken = one(stages=BROKEN)
    skipped = one(stages=[Stage("provision", "skipped", 0, "offline")])
    assert changes(sound, skipped, broken) == [("newly broken", "build", 0)]
    assert changes(sound, broken, broken) == []
    assert changes(sound, broken, sound) == [("fixed", "build", 1)]


def test_history_without_stages_still_tells_that_a_cell_was_built():
    past = condense_run(one("passed"))
    now = one(stages=BROKEN)
    past = replace(past, cells=[replace(past.cells[0], stages=None)])
    (change,) = trends.compute_trends(now, condense_run(now), [past]).changes
    assert (change.kind, change.cells) == ("newly broken", ["linux-64-gcc"])


def test_only_two_results_of_one_clean_commit_or_a_retry_make_a_test_flaky():
    passed = one("passed", "failed", commit="a")
    assert after(passed, one("failed", "failed", commit="a")).flaky_tests == {
        0: "passed and failed at commit a in linux-64-gcc"
    }
    assert not after(passed, one("failed", commit="b")).flaky_tests
    assert not after(passed, one("failed", commit="a", dirty=True)).flaky_tests
    assert not after(one("passed"), one("failed")).flaky_tests
    assert after(one("flaky"), one("passed")).flaky_tests == {
        0: "passed only on a retry in 1 of 2 runs in linux-64-gcc"
    }


def test_another_seed_or_another_untracked_file_is_no_sign_of_flakiness():
    passed = one("passed", commit="a")
    failed = one("failed", commit="a")
    assert not after(passed, replace(failed, seed=1)).flaky_tests
    assert not after(passed, replace(failed, untracked="golden.txt")).flaky_tests


def test_a_change_is_news_through_reruns_of_its_commit_and_its_last_pass_for_longer():
    good = one("passed", commit="a")
    bad = one(stages=BROKEN, commit="b")
    assert changes(good, bad, bad) == [("newly broken", "build", 0)]
    later = after(good, bad, replace(bad, commit="c"))
    assert not later.changes and later.find_last_pass(0, "build", None) == 0


def test_the_runs_of_one_commit_give_one_change():
    names = "linux-64-gcc", "linux-32-gcc"
    whole = run(*(cell(name, "passed") for name in names), commit="a")
    now = run(*(cell(name, "failed") for name in names), commit="b")
    assert changes(whole, one("passed", commit="a"), now) == [("newly failing", "t.py::test_0", 1)]
