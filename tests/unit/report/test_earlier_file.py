import json

import pytest
from msgspec.structs import replace
from samples import cell, matrix, run, with_options

from manycell.analysis import problems
from manycell.analysis.comparison_runs import list_comparison_runs
from manycell.analysis.findings import analyse_run
from manycell.model.results import Finding, Stage
from manycell.report import earlier_file, files, page_data
from manycell.report.folder import ReportFolder

MATRIX = matrix("matrix: {bits: [32, 64]}")
NARROW = "linux-32-gcc"
WIDE = "linux-64-gcc"


class Reports:
    """A reports folder that takes runs as `manycell run` gives them."""

    def __init__(self, path):
        self.path = path
        self.run_count = 0

    def add(self, *results, cells=MATRIX, **fields):
        self.run_count += 1
        started = f"2026-01-01T00:00:{self.run_count:02}.000+00:00"
        whole = len(results) == len(cells.cells)
        now = analyse_run(run(*results, started=started, has_all_cells=whole, **fields))
        folder = ReportFolder(self.path)
        initial = [replace(result, stages=[], tests=[]) for result in results]
        earlier_file.clear_for_run(folder, replace(now, cells=initial), cells)
        for result in results:
            for stage in result.stages:
                if stage.log:
                    folder.write(stage.log, f"the log of run {self.run_count}")
        earlier = earlier_file.read_earlier_results(folder, now, cells)
        self.runs = [now, *earlier]
        contents = files.write_reports(now, folder, 9, earlier)
        return json.loads(page_data.encode_page_data(contents, self.path))


@pytest.fixture
def reports(tmp_path):
    return Reports(tmp_path)


def one_test(name, outcome, **arguments):
    return with_options(cell(name, outcome, **arguments), filters={"chosen": ("t.py::test_0",)})


def test_only_the_page_has_the_cells_that_did_not_run(reports):
    reports.add(cell(NARROW, "failed"), cell(WIDE, "passed"), commit="a")
    data = reports.add(cell(WIDE, "passed"), commit="b")
    assert [(each["id"], each["earlier"]) for each in data["cells"]] == [(WIDE, None), (NARROW, 0)]
    assert (data["exit"], data["problem_count"], data["earlier_problem_count"]) == (0, 0, 1)
    assert data["earlier"][0]["name"] == "commit a"
    for name in ("results.json", "junit.xml", "timings.json"):
        assert NARROW not in (reports.path / name).read_text()


def test_a_cell_that_has_left_the_matrix_is_forgotten(reports):
    reports.add(cell(NARROW, "failed"), cell(WIDE, "passed"))
    data = reports.add(cell(WIDE, "passed"), cells=matrix("matrix: {compiler: [gcc, clang]}"))
    assert [each["id"] for each in data["cells"]] == [WIDE]


def test_a_run_of_one_test_leaves_the_cells_other_failures_with_their_log(reports):
    stages = [
        Stage("build", "passed", 1),
        Stage("test:s", "failed", 1, log=f"cells/{NARROW}/test-s.log"),
    ]
    reports.add(cell(NARROW, "failed", "crashed", stages=stages))
    reports.add(one_test(NARROW, "failed", stages=stages))
    reports.add(one_test(NARROW, "passed"))
    data = reports.add(cell(WIDE, "passed", "passed"))
    assert (data["cells"][1]["status"], data["cells"][1]["outcomes"]) == ("failed", "pc")
    (failure,) = data["failures"]
    assert (reports.path / failure["log"]).read_text() == "the log of run 1"
    reports.add(cell(NARROW, "passed", "passed"))
    assert not list(reports.path.glob("cells/*/*.log"))


@pytest.mark.parametrize(
    ("fields", "has_cause"),
    [({"commit": "a"}, True), ({"commit": "b"}, False), ({"commit": "a", "dirty": True}, False)],
)
def test_a_cause_comes_only_from_cells_that_ran_the_same_code(reports, fields, has_cause):
    reports.add(cell(NARROW, "failed"), cell(WIDE, "passed"), commit="a")
    (problem,) = reports.add(cell(NARROW, "failed"), **fields)["problems"]
    assert bool(problem["findings"]) == has_cause
    assert reports.runs[0].findings == []


def test_experiments_compare_with_earlier_cells_and_their_findings_go_to_the_right_run(reports):
    reports.add(cell(NARROW, "failed"), cell(WIDE, "passed"))
    reports.add(cell(WIDE, "passed"))
    (comparison,) = list_comparison_runs(reports.runs, problems.list_failures(reports.runs[1]))
    assert [result.status for result in comparison.run.cells] == ["passed", "failed"]
    finding = Finding([NARROW], ["t.py::test_0"], "why", "explanation", suite="s")
    assert comparison.divide_finding(finding) == {1: finding}

    reports.add(with_options(cell(WIDE, "passed"), seed=1))
    (comparison,) = list_comparison_runs(reports.runs, problems.list_failures(reports.runs[1]))
    assert [result.id for result in comparison.run.cells] == [NARROW]


@pytest.mark.parametrize("name", ["history/earlier.json", "results.json"])
@pytest.mark.parametrize("text", ["{", '{"format": 99, "runs": []}', '{"format": 1, "runs": [1]}'])
def test_a_damaged_file_only_loses_the_earlier_results(reports, name, text):
    reports.add(cell(NARROW, "failed"), cell(WIDE, "passed"))
    reports.add(cell(WIDE, "passed"))
    (reports.path / name).write_text(text)
    assert [each["id"] for each in reports.add(cell(WIDE, "passed"))["cells"]] == [WIDE]


def test_the_results_of_another_project_in_the_same_folder_are_not_shown(reports):
    reports.add(cell(NARROW, "failed"), cell(WIDE, "passed"), project="one")
    data = reports.add(cell(WIDE, "passed"), project="another")
    assert [each["id"] for each in data["cells"]] == [WIDE]
