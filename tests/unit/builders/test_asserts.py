import pytest
from samples import write

from manycell.builders import asserts

ASSERTING = "int main(void) { assert(0); }"


@pytest.mark.parametrize(
    ("command", "is_defined"),
    [
        ("cc -O3 -DNDEBUG -c a.c", True),
        ("-DNDEBUG", True),
        ("cc -D NDEBUG", True),
        ("cc '-DNDEBUG=1'", True),
        ("cl /O2 /DNDEBUG", True),
        ("cc -UNDEBUG -DNDEBUG", True),
        ("cc -DNDEBUG -UNDEBUG", False),
        ("cc -DNDEBUG_LOG -DMY_NDEBUG", False),
        ("cc -c a.c", False),
    ],
)
def test_the_last_flag_decides_whether_ndebug_is_defined(command, is_defined):
    assert asserts.defines_ndebug(command) == is_defined


@pytest.mark.parametrize(
    ("files", "any_program", "expected"),
    [
        ({"tests/a.c": "void f(void) { assert(0); }"}, False, ["tests/a.c"]),
        ({"demo.c": ASSERTING}, False, []),
        ({"demo.c": ASSERTING}, True, ["demo.c"]),
        ({"library.c": "void f(void) { assert(0); }"}, True, []),
        ({"check.h": ASSERTING, "check.txt": ASSERTING}, True, []),
        ({"check.c": f"#undef NDEBUG\n{ASSERTING}"}, True, []),
        ({"check.c": "/* assert(0); */ // assert(0);\nstatic_assert(1); x.assert(1);"}, True, []),
        ({"check.c": "CHECK(0);", "a.h": "#define CHECK(x) assert(x)"}, False, ["check.c"]),
        (
            {"check.c": "CHECK(0);", "a.h": "#define CHECK(x) do { \\\n assert(x); } while (0)"},
            False,
            ["check.c"],
        ),
        ({"check.c": "CHECK(0);", "a.h": "#undef NDEBUG\n#define CHECK(x) assert(x)"}, False, []),
        ({"check.c": "CHECK(0);", "a.h": "#define CHECK(x) if (!(x)) abort()"}, False, []),
    ],
)
def test_the_tests_that_rely_on_assert_are_found(tmp_path, files, any_program, expected):
    write(tmp_path, files)
    paths = [tmp_path / name for name in [*files, "deleted_test.c"]]
    assert (
        asserts.find_tests_using_assert(paths, paths, tmp_path, any_program=any_program) == expected
    )


def test_a_source_outside_the_project_is_known_by_its_base_name(tmp_path):
    source = write(tmp_path, {"build/check.c": ASSERTING}) / "build/check.c"
    assert asserts.find_tests_using_assert([source], [], tmp_path / "src", any_program=False) == [
        "check.c"
    ]
