from msgspec.structs import replace
from samples import cell, run, with_options

from manycell.analysis import trends
from manycell.analysis.verdicts import find_last_pass
from manycell.model.history import condense_run
from manycell.model.results import AgreementValue, Stage, Test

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
    assert changes(
        one("passed", "failed", "failed"), one("not_run", "not_run", "not_run"), now
    ) == [
        ("newly failing", "t.py::test_0", 0),
        ("flaky", "t.py::test_3", None),
        ("fixed", "t.py::test_1", 0),
    ]


def test_tests_are_matched_by_name_and_not_by_place():
    good = Test("s", "good", "passed", 0, "")
    bad = Test("s", "bad", "failed", 0, "")
    assert changes(one(good, bad), one(bad, Test("s", "new", "failed", 0, ""), good)) == [
        ("newly failing", "new", None)
    ]


def test_a_build_breaks_once_and_is_fixed():
    sound = one("passed")
    broken = one(stages=BROKEN)
    skipped = one(stages=[Stage("provision", "skipped", 0, "offline")])
    assert changes(sound, skipped, broken) == [("newly broken", "build", 0)]
    assert changes(sound, broken, broken) == [("newly broken", "build", 0)]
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
    past = later.verdicts.select_cell(bad.cells[0], bad, is_present=True)
    assert not later.changes and find_last_pass(past.generate_for_stage("build")).run_index == 0


def test_the_runs_of_one_commit_give_one_change():
    names = "linux-64-gcc", "linux-32-gcc"
    whole = run(*(cell(name, "passed") for name in names), commit="a")
    now = run(*(cell(name, "failed") for name in names), commit="b")
    assert changes(whole, one("passed", commit="a"), now) == [("newly failing", "t.py::test_0", 1)]


def strictly(outcome, *pytest_args, **fields):
    result = with_options(cell("linux-64-gcc", outcome), pytest_args=pytest_args)
    return run(result, selection=list(pytest_args), **fields)


def test_only_a_pass_with_the_options_of_the_failure_is_a_fix():
    failed = strictly("failed", "-W", "error", commit="a")
    assert changes(failed, strictly("passed", commit="b")) == []
    assert changes(failed, strictly("passed", "-xv", "-W", "error", "--tb=short", commit="b")) == [
        ("fixed", "t.py::test_0", 0)
    ]
    (change,) = after(strictly("passed", commit="a"), failed).changes
    assert (change.kind, change.note) == ("newly failing", "with other options")


def test_history_without_options_gives_a_fix_only_if_its_hash_shows_that_they_were_the_same():
    def changes_after_old(failed):
        past = condense_run(failed)
        past = replace(past, cells=[replace(past.cells[0], conditions=None)])
        now = one("passed", commit="b")
        return [
            change.kind for change in trends.compute_trends(now, condense_run(now), [past]).changes
        ]

    assert changes_after_old(one("failed", commit="a")) == ["fixed"]
    assert changes_after_old(strictly("failed", "-Werror", commit="a")) == []


def test_a_pass_of_the_same_commit_is_no_fix():
    assert changes(one("failed", commit="a"), one("passed", commit="a")) == []


def test_an_outvoted_test_is_not_fixed_by_running_alone():
    voting = Test("s", "t", "passed", 0, "", agreements=(AgreementValue("x", "number", ["1"]),))
    outvoted = cell("linux-64-gcc", replace(voting, outcome="failed"))
    other = cell("linux-32-gcc", voting)
    before = run(outvoted, other, commit="a")
    assert changes(before, one(voting, commit="b")) == []
    assert changes(before, run(cell("linux-64-gcc", voting), other, commit="b")) == [
        ("fixed", "t", 0)
    ]


def test_a_broken_import_is_a_change_and_so_is_its_fix():
    sound = one("passed", commit="a")
    broken = one(Test("s", "t.py", "error", 0, "ImportError"), commit="b")
    assert changes(sound, broken) == [("newly failing", "t.py", 0)]
    assert changes(sound, broken, replace(sound, commit="c")) == [("fixed", "t.py", 1)]


def test_each_way_of_turning_red_is_a_change():
    green = one("passed", "xfailed", commit="a")
    assert changes(green, one("passed", "failed", commit="b")) == [
        ("newly failing", "t.py::test_1", None)
    ]
    new_cell = run(*green.cells, cell("linux-32-gcc", stages=BROKEN), commit="b")
    assert changes(green, new_cell) == [("newly broken", "build", None)]
    missing = run(replace(cell("linux-64-gcc", stages=[]), status="missing"), commit="b")
    assert changes(green, missing) == [("missing", "the cell", 0)]
    allowed = run(replace(cell("linux-64-gcc", "failed"), allow_failure=True), commit="a")
    (change,) = after(allowed, one("failed", commit="b")).changes
    assert change.note == "and its failure is no longer allowed"


def test_a_flaky_test_is_listed_for_each_cell_that_has_shown_it():
    def both(outcome):
        return run(cell("linux-32-gcc", outcome), cell("linux-64-gcc", outcome), commit="a")

    assert after(both("passed"), both("failed")).flaky_tests == {
        0: "passed and failed at commit a in linux-32-gcc, linux-64-gcc"
    }
