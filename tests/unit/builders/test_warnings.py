import pytest
from build_samples import read_recording
from msgspec.structs import astuple

from manycell.builders import warnings


def found(log, find=lambda name: name.removeprefix("/p/") if name.startswith("/p/") else ""):
    return list(map(astuple, warnings.find_compiler_warnings(log, find)))


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            "/p/a.c:3:9: warning: unused \u2018x\u2019 [-Wunused]",
            ("a.c:3", "unused 'x'", "-Wunused"),
        ),
        ("/p/a b.c:3: warning: N redefined", ("a b.c:3", "N redefined", "")),
        ("/p/a.c(7): warning C4244: loss of data", ("a.c:7", "loss of data", "C4244")),
        ("/p/k.cu(7): warning #177-D: unused", ("k.cu:7", "unused", "#177-D")),
        (
            "/p/a.f90:2:5:\n\n    2 | real x\n      |     1\nWarning: Unused [-Wunused]",
            ("a.f90:2", "Unused", "-Wunused"),
        ),
        ("/opt/gcc/include/bits/s.h:9:1: warning: over", ("<bits/s.h>:9", "over", "")),
    ],
)
def test_each_compilers_form(log, expected):
    assert found(f"$ make\n{log}\n{log}\n/p/a.c:3:9: note: here\n") == [expected]


def test_the_warnings_of_other_tools_are_not_a_compilers():
    assert found("Makefile:3: warning: overriding recipe\nconfigure.ac:9: warning: old") == []


def test_a_file_is_named_from_the_folder_that_make_is_in(tmp_path):
    (tmp_path / "util.c").touch()
    log = f"make[1]: Entering directory '{tmp_path}'\nutil.c:1:1: warning: odd"
    assert found(log, str) == [(f"{tmp_path}/util.c:1", "odd", "")]


@pytest.mark.parametrize(
    ("recording", "expected"),
    [
        (
            "gcc-warnings",
            [
                ("util.h:1", '#warning "util.h is old"', "-Wcpp"),
                ("warn.c:3", "unused variable 'unused'", "-Wunused-variable"),
            ],
        ),
        (
            "clang-warnings",
            [
                ("util.h:1", '"util.h is old"', "-W#warnings"),
                ("warn.c:3", "unused variable 'unused'", "-Wunused-variable"),
            ],
        ),
        (
            "gfortran-warnings",
            [("warn.f90:2", "Unused variable 'unused' declared at (1)", "-Wunused-variable")],
        ),
        ("ld-undefined", []),
    ],
)
def test_the_warnings_of_a_real_compiler_are_found(recording, expected):
    assert found(read_recording(recording), lambda name: name.removeprefix("./")) == expected


def test_warnings_are_sorted_by_the_number_of_their_line():
    log = "/p/a.c:10:1: warning: late\n/p/a.c:9:1: warning: early"
    assert found(log) == [("a.c:9", "early", ""), ("a.c:10", "late", "")]


def test_a_folder_that_make_has_left_is_not_searched(tmp_path):
    (tmp_path / "util.c").touch()
    log = (
        f"make[1]: Entering directory '{tmp_path}'\n"
        f"make[1]: Leaving directory '{tmp_path}'\n"
        "util.c:1:1: warning: odd"
    )
    assert found(log, str) == [("util.c:1", "odd", "")]
