import pytest
from msgspec.structs import replace
from samples import cell, run

from manycell.analysis import problems
from manycell.analysis.findings import analyse_run
from manycell.explain import problems as explaining
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import AgreementValue, Finding, Stage, Test

BROKEN = Stage(
    "build",
    "failed",
    1,
    "build failed: a.c:2: no x",
    location="a.c:2",
    failure=Failure(FailureKind.COMPILE_ERROR),
)


def split(*cell_results):
    """Return the failing and the passing cells' ids of each series of experiments."""
    results = analyse_run(run(*cell_results))
    (problem,) = problems.find_problems(results)
    return [
        (part.problem.cell_ids, [result.id for result in part.cells.passing])
        for part in explaining.split_problem(results, problem)
    ]


def explain(lab, *cell_results):
    results = run(*cell_results)
    return list(
        explaining.explain_problems(results, problems.find_problems(results), lab, lab.plan_cell)
    )


def test_cells_with_a_common_trait_are_explained_together_and_in_a_native_one():
    emulated = replace(cell("windows-64-mingw", "failed"), runtime="wine")
    assert split(emulated, cell("linux-32-gcc", "failed"), cell("linux-64-gcc", "passed")) == [
        (["linux-32-gcc", "windows-64-mingw"], ["linux-64-gcc"])
    ]


def test_cells_with_nothing_in_common_are_explained_one_by_one():
    failing = ["linux-32-gcc", "linux-64-clang"]
    passing = ["linux-64-gcc", "linux-32-clang"]
    results = [cell(name, "failed") for name in failing]
    results += [cell(name, "passed") for name in passing]
    assert split(*results) == [(["linux-32-gcc"], passing), (["linux-64-clang"], passing)]


def test_without_a_majority_the_first_cells_value_is_taken_to_be_right():
    def agreeing(name, value):
        agreements = (AgreementValue("sum", "number", [value]),)
        return cell(name, Test("s", "t.py::test_0", "passed", 0, "", agreements=agreements))

    assert split(agreeing("linux-64-gcc", "1"), agreeing("linux-32-gcc", "2")) == [
        (["linux-32-gcc"], ["linux-64-gcc"])
    ]


def test_a_stage_or_a_module_passes_where_it_has_been_got_through():
    passing = cell("linux-64-gcc", "passed")
    unimportable = Test("s", "t.py", "error", 0, "ImportError")
    expected = [(["linux-32-gcc"], ["linux-64-gcc"])]
    assert split(cell("linux-32-gcc", stages=[BROKEN]), passing) == expected
    assert split(cell("linux-32-gcc", unimportable), passing) == expected


def test_a_broken_build_is_explained_by_the_compilers_line(lab):
    lab.answer = lambda plan: BROKEN
    (finding,) = explain(lab, cell("linux-64-gcc", stages=[BROKEN]))
    assert (finding.cells, finding.tests, finding.kind) == (["linux-64-gcc"], [], "explanation")
    assert (finding.headline, finding.source) == ("a.c:2: no x", "x += 1;")
    assert lab.printed[0] == "[1/1] build in linux-64-gcc"


@pytest.mark.parametrize(
    ("outcomes", "kind", "message"),
    [
        (["passed"] * 12, "flaky", "flaky, or fixed since the run: it did not fail again"),
        (["passed", "failed"] * 3, "flaky", "flaky: it fails only some of the time"),
        (["skipped"], "unexplained", "no cause was found: it could not be run again"),
        (["failed"] * 7, "unexplained", "no cause was found"),
    ],
)
def test_the_reruns_decide_whether_a_cause_is_looked_for(lab, outcomes, kind, message):
    lab.answer_in_turn(*outcomes)
    (finding,) = explain(lab, cell("linux-64-gcc", "failed"))
    assert (finding.kind, finding.message, finding.tests) == (kind, message, ["t.py::test_0"])


def test_a_test_that_needs_another_to_fail_is_not_called_flaky(lab):
    lab.answer = lambda plan: "passed" if plan.options.chosen else "failed"
    (finding,) = explain(lab, cell("linux-64-gcc", "failed"))
    assert finding.message == "it fails only beside other tests of its suite; no line was found"


def test_a_wrong_value_without_a_line_is_explained_by_the_cells_that_have_it(lab):
    wrong = Test("s", "t.py::test_0", "failed", 0.5, "assert 4 == 8")
    lab.answer = lambda plan: wrong if plan.cell.platform.bits == 32 else "passed"
    (finding,) = explain(lab, cell("linux-32-gcc", wrong), cell("linux-64-gcc", "passed"))
    assert finding.message == "fails exactly where pointers are 32 bits; no line was found"


@pytest.mark.parametrize(("seconds", "limit"), [(0.001, 5), (0.1, 20), (10, 60)])
def test_a_test_that_hangs_gets_a_limit_from_its_time_where_it_passes(lab, seconds, limit):
    hung = Test("s", "t.py::test_0", "timeout", 60, "timed out")
    passed = replace(hung, outcome="passed", seconds=seconds)
    explain(lab, cell("linux-32-gcc", hung), cell("linux-64-gcc", passed))
    assert lab.plans[0].suites["s"].timeout == limit


def test_an_error_in_the_work_on_one_problem_spares_the_next(lab):
    lab.answer = lambda plan: 1 / 0 if plan.options.build_only else "skipped"
    first, second = explain(
        lab, cell("linux-32-gcc", stages=[BROKEN]), cell("linux-64-gcc", "failed")
    )
    assert first.message.startswith("no cause was found: a bug in manycell: ZeroDivisionError")
    assert second.message == "no cause was found: it could not be run again"


def test_nothing_is_tried_when_the_time_is_up(lab):
    with lab.limit_time(0):
        (finding,) = explain(lab, cell("linux-64-gcc", "failed"))
    assert (finding.message, lab.plans) == ("not tried: the time ran out before", [])


def test_an_interrupted_investigation_gives_no_finding(lab):
    def interrupt(plan):
        lab.interrupt.set()
        return "not_run"

    lab.answer = interrupt
    assert explain(lab, cell("linux-64-gcc", "failed")) == []


def test_findings_are_merged_only_if_they_blame_one_line():
    findings = [
        Finding(["x"], ["a"], "first", location="a.c:2"),
        Finding(["x"], ["b"], "no line"),
        Finding(["x", "y"], ["c"], "second", location="a.c:2"),
        Finding(["y"], ["d"], "no line"),
    ]
    assert explaining.merge_findings_by_line(findings) == [
        Finding(["x"], ["a", "c"], "first", location="a.c:2"),
        Finding(["y"], ["c"], "first", location="a.c:2"),
        findings[1],
        findings[3],
    ]


def test_a_suite_that_has_itself_failed_is_run_again_and_not_only_built(lab):
    stage = Stage("test:s", "failed", 1, "pytest crashed at exit: SIGSEGV")
    lab.answer = lambda plan: stage
    (finding,) = explain(lab, cell("linux-64-gcc", stages=[stage]))
    assert (lab.plans[0].options.suites, lab.plans[0].options.build_only) == (("s",), False)
    assert "fails again in linux-64-gcc" in finding.evidence


def test_the_line_of_a_crash_is_not_called_its_cause(lab):
    failure = Failure(FailureKind.CRASH, "SIGSEGV")
    crash = Test("s", "t.py::test_0", "crashed", 0, "", failure=failure, native_location="a.c:2")
    lab.answer = lambda plan: crash
    (finding,) = explain(lab, cell("linux-64-gcc", crash))
    assert (finding.kind, finding.location) == ("unexplained", "")
    assert finding.message.startswith("no cause was found; it crashes at a.c:2")


def test_a_missing_file_is_not_put_down_to_the_cells_data_types(lab):
    message = "exit code 1: /lib/i386/a: No such file or directory"
    test = Test("s", "t.py::test_0", "failed", 0, message, failure=Failure(FailureKind.ENVIRONMENT))
    lab.answer = lambda plan: test
    (finding,) = explain(lab, cell("linux-32-gcc", test), cell("linux-64-gcc", "passed"))
    assert finding.message == f"a file is missing: {message}"
