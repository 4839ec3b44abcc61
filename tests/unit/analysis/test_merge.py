import itertools

from msgspec.structs import replace
from samples import cell, matrix, run

from manycell.analysis.findings import analysed
from manycell.analysis.merge import merge_runs
from manycell.model.results import Agreement, Stage, Test
from manycell.model.status import exit_code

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
    merged = analysed(merged)
    assert [result.status for result in merged.cells] == ["missing", "passed", "missing"]
    assert exit_code(merged) == 1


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
            name, Test("s", "t", "passed", 0, "", agreements=(Agreement("x", "number", [value]),))
        )

    first = analysed(run(voter("linux-64-gcc", "1"), voter("linux-32-gcc", "2")))
    merged, _ = merge_runs([first, run(voter("macos-64-clang", "1"))], [])
    merged = analysed(merged)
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
        Test("s", "t", "passed", 0, "", agreements=(Agreement("x", "number", [value]),))
        for value in "12"
    ]
    merged, _ = merge_runs([run(cell("linux-64-gcc", test)) for test in tests], [])
    assert merged.cells[0].status == "failed"
