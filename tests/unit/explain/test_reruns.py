from samples import cell

from manycell.explain import reruns
from manycell.explain.cells import get_cell
from manycell.model.results import Stage, Test

CELL = get_cell(cell("linux-64-gcc"))


def rerun(lab, record=None):
    return reruns.rerun_subject(lab.make_subject(record), CELL).subject


def test_a_quick_test_runs_six_times(lab):
    lab.answer_in_turn("failed", "passed", "failed", "failed", "passed", "failed")
    assert rerun(lab).evidence == ["fails 4 of 6 times alone in linux-64-gcc"]


def test_a_slow_test_runs_twice(lab, monkeypatch):
    monkeypatch.setattr(reruns, "_SECONDS_FOR_EXTRA_RERUNS", -1)
    assert rerun(lab).evidence == ["fails 2 of 2 times alone in linux-64-gcc"]


def test_an_unclear_trial_ends_the_reruns(lab):
    lab.answer_in_turn("failed", "skipped")
    assert rerun(lab).evidence == ["gives no answer in linux-64-gcc: skipped: skipped"]


def test_a_test_that_passes_alone_runs_with_its_suite(lab):
    lab.answer = lambda plan: "passed" if plan.options.chosen else "failed"
    subject = rerun(lab)
    assert subject.needs_whole_suite
    assert subject.evidence == [
        "fails 0 of 6 times alone in linux-64-gcc",
        "fails 6 of 6 times with the rest of its suite in linux-64-gcc",
    ]


def test_a_suite_of_one_command_has_no_rest_to_run_with(lab):
    lab.answer = lambda plan: Test("native", "native", "passed", 0, "")
    subject = rerun(lab, Test("native", "native", "failed", 0, "exit code 1"))
    assert subject.evidence == ["fails 0 of 6 times alone in linux-64-gcc"]


def test_a_stage_runs_once(lab):
    broken = Stage("build", "failed", 1, "no x")
    lab.answer_in_turn(broken, Stage("build", "passed", 1))
    assert rerun(lab, broken).evidence == ["fails again in linux-64-gcc"]
    assert rerun(lab, broken).evidence == ["passes now in linux-64-gcc"]
