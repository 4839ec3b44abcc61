import pytest
from msgspec.structs import astuple

from manycell.builders import warnings


def found(log, find=lambda name: name.removeprefix("/p/") if name.startswith("/p/") else ""):
    return list(map(astuple, warnings.in_log(log, find)))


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
