import pytest
from msgspec.structs import replace
from samples import cell

from manycell.model.failures import Failure, FailureKind
from manycell.model.results import AgreementValue, Stage, Test

FAILED = Test("s", "t.py::test_0", "failed", 0.5, "assert 1 == 2")
BROKEN = Stage("build", "failed", 1, "no x", failure=Failure(FailureKind.COMPILE_ERROR))


def test_a_test_runs_alone_once_and_in_one_process(lab):
    plan = lab.run_once(lab.make_subject(timeout=7)).plan
    suite = plan.suites["s"]
    assert list(plan.suites) == ["s"]
    assert plan.options.chosen == ("t.py::test_0",)
    assert (suite.retries, suite.workers, suite.timeout) == (0, 0, 7)


def test_a_native_test_is_chosen_by_an_exact_glob(lab):
    plan = lab.run_once(lab.make_subject(replace(FAILED, suite="native", id="sum[1]"))).plan
    assert (plan.options.tests, plan.options.chosen) == (("sum[[]1]",), ())


def test_a_test_that_needs_its_suite_is_not_singled_out(lab):
    plan = lab.run_once(lab.make_subject(needs_whole_suite=True)).plan
    assert (plan.options.tests, plan.options.chosen) == ((), ())
    assert plan.suites["s"].timeout == 60


def test_a_stage_runs_without_any_suite(lab):
    plan = lab.run_once(lab.make_subject(BROKEN)).plan
    assert plan.options.build_only and not plan.suites


@pytest.mark.parametrize(
    ("changes", "verdict", "why_unclear"),
    [
        ({}, "fails", ""),
        ({"outcome": "crashed", "failure": Failure(FailureKind.CRASH)}, "fails", ""),
        ({"outcome": "passed"}, "passes", ""),
        ({"outcome": "timeout", "message": "60 s\nstack"}, "unclear", "timeout: 60 s"),
        ({"outcome": "skipped", "message": "no GPU"}, "unclear", "skipped: no GPU"),
        ({"failure": Failure(FailureKind.LOAD_FAILED)}, "unclear", "failed: assert 1 == 2"),
        ({"suite": "native", "outcome": "passed"}, "unclear", "it did not run"),
    ],
)
def test_a_test_fails_again_only_if_it_fails_alike(lab, changes, verdict, why_unclear):
    lab.answer_in_turn(replace(FAILED, **changes))
    trial = lab.run_once(lab.make_subject(FAILED))
    assert (trial.verdict, trial.why_unclear) == (verdict, why_unclear)


@pytest.mark.parametrize(
    ("stage", "verdict", "why_unclear"),
    [
        (BROKEN, "fails", ""),
        (Stage("build", "passed", 1), "passes", ""),
        (Stage("build", "partial", 1, "no CUDA"), "passes", ""),
        (replace(BROKEN, failure=Failure(FailureKind.LINK_ERROR)), "unclear", "error: no x"),
        (Stage("provision", "skipped", 0, "no MSVC"), "unclear", "no MSVC"),
    ],
)
def test_a_stage_fails_again_only_if_it_fails_alike(lab, stage, verdict, why_unclear):
    lab.answer_in_turn(stage)
    trial = lab.run_once(lab.make_subject(BROKEN))
    assert (trial.verdict, trial.why_unclear) == (verdict, why_unclear)


def test_a_module_that_could_not_be_imported_passes_once_a_test_in_it_has_run(lab):
    subject = lab.make_subject(replace(FAILED, id="t.py", outcome="error"))
    lab.answer_in_turn("failed", subject.test)
    assert [lab.run_once(subject).verdict for _ in range(2)] == ["passes", "fails"]


def test_a_disagreement_is_judged_by_the_value(lab):
    right, wrong = (
        replace(FAILED, outcome="passed", agreements=(AgreementValue("sum", "number", [value]),))
        for value in ("1", "2")
    )
    subject = lab.make_subject(FAILED, reference=right)
    lab.answer_in_turn(wrong, right)
    assert [lab.run_once(subject).verdict for _ in range(2)] == ["fails", "passes"]


def test_running_out_of_time_is_said_once(lab):
    subject = lab.make_subject()
    lab.answer_in_turn(replace(cell("linux-64-gcc"), finished=False))
    why_unclear = lab.run_once(subject).why_unclear
    subject.add_evidence(f"gives no answer in a: {why_unclear}")
    subject.add_evidence(f"gives no answer in b: {why_unclear}")
    assert lab.printed == ["  the time ran out for some experiments; see --max-seconds"]
