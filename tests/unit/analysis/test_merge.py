import itertools

import pytest
from msgspec.structs import replace
from samples import cell, matrix, run, with_options

from manycell.analysis.comparison_runs import list_comparison_runs
from manycell.analysis.findings import analyse_run
from manycell.analysis.merge import merge_runs
from manycell.analysis.problems import list_failures
from manycell.model.old_options import recover_options
from manycell.model.options import RecordedOptions
from manycell.model.results import AgreementValue, Stage, Test
from manycell.model.status import compute_exit_code
from manycell.report.failures import build_failure_entries

BUILT = [Stage("build", "passed", 1), Stage("execute", "skipped", 0, "no Mac")]


def test_a_cell_that_ran_beats_one_that_was_built():
    for pair in itertools.permutations(
        [cell("macos-64-clang", stages=BUILT), cell("macos-64-clang", "passed")]
    ):
        merged, _ = merge_runs([run(result) for result in pair], [])
        assert [result.status for result in merged.cells] == ["passed"]


def test_a_pass_never_hides_a_failure():
    results = [
        cell("linux-64-gcc", "passed", "crashed"),
        cell("linux-64-gcc", "failed", "passed", "passed"),
    ]
    for order in itertools.permutations([*results, cell("linux-64-gcc", "passed", "passed")]):
        (merged,) = merge_runs([run(result) for result in order], [])[0].cells
        assert [test.outcome for test in merged.tests] == ["failed", "crashed", "passed"]


def test_a_cell_that_nobody_finished_is_missing_and_fails():
    unfinished = replace(cell("linux-32-clang", "passed"), finished=False)
    expected = matrix("matrix: {bits: [32, 64], compiler: clang, include: [{os: macos}]}").cells
    merged, _ = merge_runs(
        [run(cell("linux-64-clang", "passed"), unfinished, interrupted=True)], expected
    )
    merged = analyse_run(merged)
    assert [result.status for result in merged.cells] == ["missing", "passed", "missing"]
    assert compute_exit_code(merged) == 1


def test_one_id_on_two_processors_is_two_cells():
    on_arm = replace(cell("linux-64-gcc", "failed", arch="arm"), id="linux-64-gcc")
    merged, _ = merge_runs(
        [run(on_arm), run(cell("linux-64-gcc", "passed"))], matrix("matrix:").cells
    )
    assert [(result.id, result.status) for result in merged.cells] == [
        ("linux-64-gcc", "passed"),
        ("linux-64-gcc-arm", "failed"),
    ]


def test_agreement_is_decided_anew():
    def voter(name, value):
        return cell(
            name,
            Test("s", "t", "passed", 0, "", agreements=(AgreementValue("x", "number", [value]),)),
        )

    first = analyse_run(run(voter("linux-64-gcc", "1"), voter("linux-32-gcc", "2")))
    merged, _ = merge_runs([first, run(voter("macos-64-clang", "1"))], [])
    merged = analyse_run(merged)
    assert [result.status for result in merged.cells] == ["passed", "failed", "passed"]


def test_a_suite_that_one_job_did_not_finish_is_not_passed():
    cut = cell(
        "linux-64-gcc",
        Test("b", "t", "not_run", 0, ""),
        stages=[BUILT[0], Stage("test:b", "interrupted", 1)],
    )
    cut = replace(cut, finished=False)
    merged, _ = merge_runs([run(cell("linux-64-gcc", "passed")), run(cut)], [])
    assert merged.cells[0].status == "missing"


def test_two_jobs_that_give_one_cell_different_values_fail_it():
    tests = [
        Test("s", "t", "passed", 0, "", agreements=(AgreementValue("x", "number", [value]),))
        for value in "12"
    ]
    merged, _ = merge_runs([run(cell("linux-64-gcc", test)) for test in tests], [])
    assert merged.cells[0].status == "failed"


def job(planned, ended, *words, host="linux"):
    """It set out to run the suites `planned`, and was killed unless it `ended` them all."""
    stages = [BUILT[0], *(Stage(f"test:{name}", "passed", 1) for name in ended)]
    result = cell(
        "linux-64-gcc", *(Test(name, "t", "passed", 0, "") for name in ended), stages=stages
    )
    result = replace(
        result, suites=list(planned), finished=planned == ended, options=RecordedOptions()
    )
    return recover_options(run(result, selection=list(words), host=host))


@pytest.mark.parametrize(
    ("jobs", "status"),
    [
        ([job("a", "a"), job("b", "")], "missing"),
        ([job("a", "a"), job("ab", "a")], "missing"),
        ([job("a", "a"), job("b", ""), job("b", "b")], "passed"),
        ([job("ab", "a"), job("b", "b")], "passed"),
        ([job("ab", ""), job("ab", "ab", host="other")], "passed"),
        ([job("a", "a", "-k", "x"), job("a", "", "-k", "y")], "missing"),
        ([job("a", "a"), job("a", "", "-k", "y")], "passed"),
    ],
)
def test_a_killed_job_is_missing_until_others_have_done_its_work(jobs, status):
    for order in itertools.permutations(jobs):
        assert merge_runs(order, [])[0].cells[0].status == status


@pytest.mark.parametrize(("host", "status"), [("mac", "missing"), ("linux", "built")])
def test_only_the_same_kind_of_host_makes_up_for_a_job_by_building(host, status):
    built = run(replace(cell("linux-64-gcc", stages=BUILT), suites=["a"]), host="linux")
    assert merge_runs([built, job("a", "", host=host)], [])[0].cells[0].status == status


def test_a_killed_job_of_the_first_release_is_known_by_its_options():
    def old(name, ended):
        (result,) = job(name, ended).cells
        stored = replace(result, suites=None, options=RecordedOptions())
        return recover_options(run(stored, selection=["--suite", name]))

    jobs = [old("a", "a"), old("b", ""), old("b", "b")]
    assert [merge_runs(jobs[:n], [])[0].cells[0].status for n in (2, 3)] == ["missing", "passed"]


def test_a_merge_names_a_commit_only_if_every_job_ran_it():
    one = run(cell("linux-64-gcc", "passed"), project="demo", commit="a", commit_title="First")
    other = replace(one, cells=[cell("linux-32-gcc", "passed")], dirty=True)
    merged, _ = merge_runs([one, other], [])
    assert (merged.project, merged.commit, merged.commit_title) == ("demo", "a", "First")
    assert merged.dirty and merge_runs([one, replace(other, commit="b")], [])[0].commit is None


def test_cells_of_different_commits_are_not_compared():
    wide = run(cell("linux-64-gcc", "failed"))
    narrow = run(cell("linux-32-gcc", "passed"))
    assert analyse_run(merge_runs([wide, narrow], [])[0]).findings
    merged = analyse_run(
        merge_runs([replace(wide, commit="a"), replace(narrow, commit="b")], [])[0]
    )
    assert (merged.findings, merged.mixed_commits) == ([], ["a", "b"])


def test_each_failure_of_a_merged_cell_keeps_the_options_of_its_own_job():
    plain = with_options(cell("linux-64-gcc", "failed", "passed"))
    strict = with_options(cell("linux-64-gcc", "passed", "failed"), pytest_args=("-Werror",))
    merged, _ = merge_runs([run(plain), run(strict)], [])
    assert [entry.rerun_command for entry in build_failure_entries(merged)] == [
        "manycell run linux-64-gcc --suite s -- t.py::test_0",
        "manycell run linux-64-gcc --suite s -- t.py::test_1 -Werror",
    ]


def test_a_merged_cell_has_run_the_suites_of_all_its_jobs():
    def merge_suites(*suites_of_jobs):
        result = cell("linux-64-gcc", "passed")
        jobs = [run(with_options(result, filters={"suites": names})) for names in suites_of_jobs]
        return merge_runs(jobs, [])[0].cells[0].options.filters.suites

    assert merge_suites(("a",), ("b",)) == ("a", "b")
    assert merge_suites(("a",), ()) == ()


def test_a_merged_failure_is_explained_with_the_options_of_its_own_job():
    usual = run(cell("linux-64-gcc", "failed", "passed"), cell("linux-32-gcc", "passed", "passed"))
    strict = run(with_options(cell("linux-64-gcc", "passed", "failed"), pytest_args=("-Werror",)))
    for order in itertools.permutations([usual, strict]):
        merged, _ = merge_runs(order, [])
        found = {
            comparison.options.pytest_args: (
                [problem.test_ids for problem in comparison.problems],
                len(comparison.run.cells),
            )
            for comparison in list_comparison_runs([merged], list_failures(merged))
        }
        assert found == {(): ([["t.py::test_0"]], 2), ("-Werror",): ([["t.py::test_1"]], 1)}
