from msgspec.structs import replace
from samples import cell

from manycell.analysis import causes
from manycell.explain.cells import (
    CellsByVerdict,
    find_passing_cell,
    list_cells_to_compare,
    narrow_conditions,
)
from manycell.model.results import Test


def make_cells(failing, passing=()):
    return CellsByVerdict(
        failing=[cell(name, "failed") for name in failing],
        passing=[cell(name, "passed") for name in passing],
        unclear=[],
    )


def compare_cells(subject, cells):
    return narrow_conditions(subject, find_passing_cell(subject, cells))


def list_tried(lab):
    return [plan.id for plan in lab.plans]


def test_the_nearest_passing_cell_differs_least_and_then_is_native():
    cells = make_cells(["linux-32-gcc"], ["windows-64-clang", "linux-64-gcc", "linux-32-clang"])
    cells.passing.insert(0, replace(cells.passing[2], id="emulated", runtime="qemu"))
    nearest = [result.id for result in cells.passing_nearest_first]
    assert nearest == ["linux-32-clang", "emulated", "linux-64-gcc", "windows-64-clang"]


def test_cells_are_added_until_one_cause_is_left(lab):
    def fail_where_long_is_short(plan):
        return "failed" if plan.cell.platform.expected_facts["long_bits"] == 32 else "passed"

    lab.answer = fail_where_long_is_short
    subject = lab.make_subject()
    conditions = compare_cells(subject, make_cells(["linux-32-gcc"], ["linux-64-gcc"]))
    assert causes.format_conditions(conditions) == "long is 32 bits"
    assert subject.evidence == ["passes in linux-64-gcc", "fails in windows-64-mingw too"]


def test_no_cell_is_added_where_the_run_leaves_one_cause(lab):
    cells = make_cells(["linux-32-gcc", "windows-64-mingw"], ["linux-64-gcc"])
    compare_cells(lab.make_subject(), cells)
    assert list_tried(lab) == []


def test_what_passes_nowhere_is_tried_on_the_commonest_platforms(lab):
    conditions = compare_cells(lab.make_subject(), make_cells(["windows-64-mingw"]))
    assert list_tried(lab) == ["linux-64-gcc", "linux-32-gcc"]
    assert conditions == []


def test_cells_without_an_answer_are_tried_once_and_not_without_end(lab):
    lab.answer = lambda plan: "skipped"
    compare_cells(lab.make_subject(), make_cells(["windows-32-mingw"], ["linux-64-clang"]))
    assert len(list_tried(lab)) == len(set(list_tried(lab))) == 4


def test_no_cell_is_added_when_the_time_is_up(lab):
    with lab.limit_time(0):
        compare_cells(lab.make_subject(), make_cells(["linux-32-gcc"], ["linux-64-gcc"]))
    assert list_tried(lab) == []


def test_after_the_nearest_cell_one_for_another_processor_is_compared():
    cells = make_cells(["linux-32-gcc"], ["linux-64-gcc", "linux-64-clang"])
    compared = [each.id for each in list_cells_to_compare(cells)]
    assert compared == ["linux-64-gcc", "linux-64-clang", "linux-64-gcc-aarch64"]
    cells.passing.append(cell("linux-64-gcc", "passed", arch="aarch64"))
    compared = [each.id for each in list_cells_to_compare(cells)]
    assert compared == ["linux-64-gcc", "linux-64-gcc-aarch64", "linux-64-clang"]


def test_a_cell_that_fails_with_another_error_tells_nothing(lab):
    def fail_for_line_endings(plan):
        if plan.cell.axes["os"] != "windows":
            return "failed"
        return Test("s", "t.py::test_0", "failed", 0, "the line endings differ")

    lab.answer = fail_for_line_endings
    subject = lab.make_subject()
    conditions = compare_cells(subject, make_cells(["linux-32-gcc"], ["linux-64-gcc"]))
    assert len(conditions) == 2
    assert "fails in another way in windows-64-mingw" in subject.evidence
