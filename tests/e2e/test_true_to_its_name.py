"""A cell is what its name says."""

import json
import os
import tarfile

import pytest
from harness import ANSWER, Project

WHO = """
    #include <stdio.h>
    int main(void) {
    #ifdef __clang__
        return !printf("clang\\n");
    #endif
        return !printf("gcc\\n");
    }
    """
CHECK = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(a C)\nenable_testing()\nadd_executable(check check.c)\nadd_test(NAME sums COMMAND check)",
    "meson.build": "project('a', 'c', default_options: 'b_ndebug=if-release')\nexecutable('check', 'check.c')",
    "Makefile": "check$(MANYCELL_EXE_SUFFIX): check.c\n\t$(CC) $(CFLAGS) $< -o $@",
    "check.c": "#include <assert.h>\nint main(void) { assert(2 + 2 == 5); return 0; }",
}


def test_every_name_of_a_compiler_reaches_the_cells(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gcc-99").symlink_to("/usr/bin/gcc")
    names = ["gcc", "cc", "g++", "c++", "clang", "gcc-99"]
    files = {
        "who.c": WHO,
        "Makefile": "all:\n" + "".join(f"\t{name} -xc who.c -o by-{name}\n" for name in names),
        "all.sh": 'gcc who.c -o "$TMPDIR/in-suite"; for who in "$MANYCELL_LIB_DIR"/* "$TMPDIR/in-suite"; do "$who"; done',
    }
    project = Project(
        tmp_path / "project",
        "matrix: {compiler: [gcc, clang]}\nsuites: {a: {command: sh all.sh}}",
        files,
    )
    ran = project.run(PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    for family in ("gcc", "clang"):
        assert ran.tests(f"linux-64-{family}")["a"]["output"].split() == [family] * 7, ran


def test_a_compiler_that_calls_gcc_by_name_does_not_call_itself(tmp_path):
    project = Project(
        tmp_path,
        "matrix: {compiler: mine}\ncompilers: {mine: ./mpicc}\nbuild: {timeout: 60}",
        ANSWER | {"mpicc": '#!/bin/sh\nexec gcc "$@"'},
    )
    (tmp_path / "mpicc").chmod(0o755)
    assert project.run().code == 0


@pytest.mark.parametrize("host_tools", ["1", "0"])
def test_the_build_machines_compiler_is_named_by_its_path(tmp_path, host_tools):
    makefile = """
        HOSTCC = gcc
        all:
        \t$(HOSTCC) who.c -o first && ./first && "$$CC_FOR_BUILD" who.c -o second && ./second && rm first second
        \tcase "$$CC_FOR_BUILD" in /*) gcc who.c -o who;; esac
        """
    matrix = "matrix: {include: [{arch: s390x}, {os: windows}, {compiler: clang}]}\nsuites: {a: {command: who}}"
    ran = Project(tmp_path, matrix, {"who.c": WHO, "Makefile": makefile}).run(
        MANYCELL_HOST_TOOLS=host_tools
    )
    assert list(ran.statuses.values()) == ["passed"] * 3, ran


@pytest.mark.parametrize("form", ["archive", "folder"])
def test_deps_from_source_are_built_with_the_cells_compiler(tmp_path, form):
    files = {
        "who/setup.py": "from setuptools import *\nsetup(name='who', version='1', ext_modules=[Extension('who', ['who.c'])])",
        "who/who.c": f"/* {tmp_path} */\n#ifdef __clang__\nint is_clang = 1;\n#else\nint is_clang;\n#endif",
        "test_a.py": """
            import ctypes, importlib.util
            def test_a(cell):
                library = ctypes.CDLL(importlib.util.find_spec("who").origin)
                assert ctypes.c_int.in_dll(library, "is_clang").value == (cell.axes["compiler"] == "clang")
            """,
    }
    dep = f"who @ {(tmp_path / 'who-1.tar.gz').as_uri()}" if form == "archive" else "./who"
    project = Project(
        tmp_path,
        f"matrix: {{compiler: [gcc, clang]}}\ndeps: ['{dep}']\nsuites: {{a: test_a.py}}",
        files,
    )
    with tarfile.open(tmp_path / "who-1.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "who", "who-1")
    for words in (["-j1"], ["--recreate", "compiler=clang"], ["compiler=gcc"]):
        ran = project.run(*words)
        assert set(ran.statuses.values()) == {"passed"}, ran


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
        ("{type: debug}", True),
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


@pytest.mark.parametrize(
    ("axes", "deps", "status"),
    [
        ("{}", "conda: zlibb-no-such", "failed"),
        ("{os: windows}", "conda: zlibb-no-such", "failed"),
        ("{}", "conda: zlib=99", "failed"),
        ("{bits: 32}", "debian: zlib1g-devv", "failed"),
        ("{os: windows}", "conda: libxcrypt", "skipped"),
    ],
)
def test_a_name_that_the_source_does_not_know_is_an_error(tmp_path, axes, deps, status):
    project = Project(tmp_path, f"matrix: {axes}\nnative_deps: {{{deps}}}", ANSWER)
    cell = project.run().cell
    assert (cell["status"], "Correct the name" in cell["reason"]) == (status, status == "failed"), (
        cell
    )
    assert project.call("doctor").code == (status == "failed")
