"""`run --changed`, which reuses a cell's pass while nothing that it depends on has changed."""

import pytest
from harness import ANSWER, Project
from snippets import CMAKE_START

pytestmark = pytest.mark.no_cover


@pytest.mark.wine
def test_changed_reruns_only_what_differs(tmp_path):
    source = "int answer(void) { return 42; }\n#ifdef _WIN32\nint windows = 1;\n#endif\n"
    project = Project(
        tmp_path, "matrix: {os: [linux, windows]}", ANSWER | {"demo.c": source, "data.txt": "a"}
    )

    def rerun(*arguments):
        ran = project.run("--changed", *arguments)
        assert all(cell["tests"] for cell in ran.cells.values())
        return [name.partition("-")[0] for name, cell in ran.cells.items() if not cell["cached"]]

    assert (rerun(), rerun()) == (["linux", "windows"], [])
    project.edit("demo.c", "windows = 1", "windows = 2")
    assert rerun() == ["windows"]
    project.edit("demo.c", "#endif", "#endif // a comment")
    assert rerun() == []
    project.edit("demo.c", "int answer", "/* lines move */\n\n\nint answer")
    assert rerun() == []
    for name, old, new in [
        ("data.txt", "a", "b"),
        ("tests/test_answer.py", "42", "6 * 7"),
        ("matrix.yaml", "}", "}\nenv: {A: 1}"),
    ]:
        project.edit(name, old, new)
        assert rerun("os=linux") == ["linux"]
    assert rerun("os=linux", "--seed", "1") == ["linux"]
    project.edit("demo.c", "42", "41")
    assert rerun("os=linux") == rerun("os=linux") == ["linux"]


CHECKS = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C)
    enable_testing()
    file(GLOB sources */*.c)
    foreach(source ${sources})
      get_filename_component(folder ${source} DIRECTORY)
      get_filename_component(name ${folder} NAME)
      add_executable(${name} ${source})
      set_target_properties(${name} PROPERTIES OUTPUT_NAME check RUNTIME_OUTPUT_DIRECTORY ${name}-out)
      add_test(NAME ${name} COMMAND ${name})
    endforeach()
    """

GOOD, BAD = (f"int main(void) {{ return {code}; }}" for code in (0, 1))


def test_changed_sees_namesakes_new_files_and_sources_that_a_command_reads(tmp_path):
    matrix = """suites: {native: {kind: ctest}, lint: {command: sh -c "! grep TODO a/one.c"}}"""
    project = Project(
        tmp_path, matrix, {"CMakeLists.txt": CHECKS, "a/one.c": GOOD, "b/two.c": GOOD}
    )
    for name, text in (("b/two.c", BAD), ("a/one.c", GOOD + " // TODO"), ("c/new.c", BAD)):
        assert project.run("--changed").code == 0
        assert project.write({name: text}).run("--changed").code == 1
        project.write({name: GOOD})


def test_a_stray_cmake_cache_hides_no_suite(tmp_path):
    project = Project(tmp_path, "matrix:", ANSWER | {"tests/CMakeCache.txt": ""})
    assert project.run("--changed").code == 0
    project.edit("tests/test_answer.py", "42", "41")
    assert project.run("--changed").code == 1


def test_changed_sees_a_header_that_only_a_test_compiles(tmp_path):
    lists = (
        CMAKE_START
        + "add_executable(t t.c)\nadd_test(t t)\nadd_test(example sh ${CMAKE_SOURCE_DIR}/go.sh ${CMAKE_SOURCE_DIR})"
    )
    files = {
        "CMakeLists.txt": lists,
        "k.h": "static inline int two(void) { return 2; }",
        "t.c": '#include "k.h"\nint main(void) { return 0; }',
        "example.c": '#include "k.h"\nint main(void) { return two() - 2; }',
        "go.sh": 'cc "$1/example.c" -o e && ./e',
    }
    project = Project(tmp_path, "suites: {c: {kind: ctest}}", files)
    assert project.run("--changed").code == 0
    project.edit("t.c", "int main", "/* a comment */ int main")
    assert project.run("--changed").cell["cached"]
    project.edit("k.h", "return 2", "return 3")
    assert project.run("--changed").outcomes() == {"t": "passed", "example": "failed"}


def test_changed_sees_a_link_that_points_elsewhere_and_a_mode(tmp_path):
    files = {
        "good/data": "1",
        "wrong/data": "2",
        "check.sh": "#!/bin/sh\ngrep 1 link/data",
        "run.sh": "./check.sh",
    }
    project = Project(tmp_path, "suites: {a: {command: sh run.sh}}", files)
    for target, mode, code in [
        ("good", 0o755, 0),
        ("wrong", 0o755, 1),
        ("good", 0o755, 0),
        ("good", 0o644, 1),
    ]:
        (tmp_path / "link").unlink(missing_ok=True)
        (tmp_path / "link").symlink_to(target)
        (tmp_path / "check.sh").chmod(mode)
        assert project.run("--changed").code == code, (target, mode)
