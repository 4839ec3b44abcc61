from msgspec.structs import replace
from samples import cell, run

from manycell.analysis import warnings
from manycell.model.results import CompilerWarning, Stage


def warned(name, *lines, **more):
    return replace(
        cell(name, **more), warnings=[CompilerWarning(line, name, "-Wall") for line in lines]
    )


def test_what_a_platform_causes_comes_before_what_a_compiler_says_and_what_all_say():
    cells = [
        warned("linux-64-gcc", "all:1", "width:1"),
        warned("linux-32-gcc", "all:1"),
        warned("linux-64-clang", "all:1", "clang:1", "width:1"),
    ]
    width, clang, everywhere = warnings.group_warnings_by_line(run(*cells))
    assert (width.location, clang.location, everywhere.location) == ("width:1", "clang:1", "all:1")
    assert width.cells == ["linux-64-gcc", "linux-64-clang"] and len(width.warnings) == 2
    assert "pointers are 64 bits" in width.where and everywhere.everywhere


def test_a_cell_that_may_have_lost_a_warning_is_not_taken_to_be_free_of_it():
    broken = warned("linux-32-gcc", stages=[Stage("build", "failed", 1, "no")])
    cut = replace(warned("windows-64-mingw"), more_warnings=True)
    (line,) = warnings.group_warnings_by_line(run(warned("linux-64-gcc", "a:1"), broken, cut))
    assert line.everywhere


def test_one_cells_own_warning_stands_out_on_a_common_line_and_where_no_build_ended():
    common = CompilerWarning("a:1", "unused", "-Wunused")
    own = CompilerWarning("a:1", "%lu")
    for stages in (None, [Stage("build", "failed", 1, "no")]):
        wide = replace(cell("linux-64-gcc", stages=stages), warnings=[common])
        narrow = replace(cell("linux-32-gcc", stages=stages), warnings=[common, own])
        first, second = warnings.group_warnings_by_line(run(wide, narrow))
        assert (first.warnings, first.cells, first.everywhere) == ([own], [narrow.id], False)
        assert (second.warnings, second.everywhere) == ([common], True)
