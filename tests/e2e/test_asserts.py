"""Whether `assert` is compiled in, and the warning where it is not."""

import json

import pytest
from harness import ANSWER, Project

pytestmark = pytest.mark.no_cover

CHECK = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(a C)\nenable_testing()\nadd_executable(check check.c)\nadd_test(NAME sums COMMAND check)",
    "meson.build": "project('a', 'c', default_options: 'b_ndebug=if-release')\nexecutable('check', 'check.c')",
    "Makefile": "check$(MANYCELL_EXE_SUFFIX): check.c\n\t$(CC) $(CFLAGS) $< -o $@",
    "check.c": "#include <assert.h>\nint main(void) { assert(2 + 2 == 5); return 0; }",
}


@pytest.mark.wine
@pytest.mark.parametrize("system", ["cmake", "meson", "command"])
def test_a_test_made_of_assert_checks_something(tmp_path, system):
    suite = "{kind: ctest}" if system == "cmake" else "{command: check}"
    matrix = (
        f"matrix: {{os: [linux, windows]}}\nbuild: {{system: {system}}}\nsuites: {{a: {suite}}}"
    )
    ran = Project(tmp_path, matrix, CHECK).run()
    for cell in ran.cells.values():
        (test,) = cell["tests"]
        assert (test["outcome"], test.get("location")) == ("crashed", "check.c:2"), ran
        assert test["message"] == "SIGABRT: assert(2 + 2 == 5)"
    assert "NDEBUG" not in ran.out


@pytest.mark.parametrize(
    ("build", "asserts"),
    [
        ("{type: release}", False),
        ("{type: release, system: meson}", False),
        ("{type: release, system: command}", False),
        ("{type: debug, asserts: false}", False),
        ("{cflags: -DNDEBUG}", False),
        ("{type: release, asserts: true}", True),
    ],
)
def test_the_choice_is_obeyed_recorded_and_warned_of(tmp_path, build, asserts):
    project = Project(tmp_path, f"build: {build}\nsuites: {{a: {{command: check}}}}", CHECK)
    for _ in ("fresh", "warm"):
        ran = project.run()
        assert (ran.code, "`assert` checks nothing in check.c" in ran.out) == (
            asserts,
            not asserts,
        ), ran
    recorded = json.loads((ran.reports / "timings.json").read_text())["cells"][0]["asserts"]
    assert recorded == (asserts or "meson" in build)


@pytest.mark.parametrize("system", ["cmake", "command"])
def test_an_assert_behind_a_macro_or_in_a_silent_build_is_warned_of(tmp_path, system):
    files = {
        "Makefile": "check: check.c\n\t@$(CC) -DNDEBUG $< -o $@",
        "check.h": "#include <assert.h>\n#define CHECK(claim) assert(claim)",
        "check.c": '#include "check.h"\nint main(void) { CHECK(0); return 0; }',
    }
    build = "{type: release}" if system == "cmake" else "{system: command}"
    ran = Project(
        tmp_path, f"build: {build}\nsuites: {{a: {{command: check}}}}", CHECK | files
    ).run()
    assert "`assert` checks nothing in check.c" in ran.out, ran


def test_a_wheel_and_a_library_for_pytest_alone_are_built_as_they_ship(tmp_path):
    source = "#ifndef NDEBUG\n#error\n#endif\n"
    library = Project(
        tmp_path / "library", "matrix:", ANSWER | {"demo.c": source + ANSWER["demo.c"]}
    )
    wheel = Project.copy_of("examples/python", tmp_path / "wheel").write(
        {"matrix.yaml": "suites: {a: tests, b: {command: 'true'}}"}
    )
    wheel.edit("widths/native.c", "#include <Python.h>", f"{source}#include <Python.h>")
    assert [library.run().code, wheel.run().code] == [0, 0]
