"""Programs and libraries that another build has left in the project are not the cell's."""

import pytest
from harness import ANSWER, Project, run_shell
from snippets import CMAKE_FOR_T, FAILS_UNDER_CLANG, MAKEFILE_FOR_T

pytestmark = pytest.mark.no_cover


@pytest.mark.parametrize("system", ["command", "none"])
def test_make_test_uses_no_other_builds_program(tmp_path, system):
    matrix = f"matrix: {{compiler: [gcc, clang]}}\nbuild: {{system: {system}}}\nsuites: {{a: {{command: make test}}}}"
    project = Project(tmp_path, matrix, {"t.c": FAILS_UNDER_CLANG, "Makefile": MAKEFILE_FOR_T})
    run_shell(tmp_path, "make")
    before = (tmp_path / "t").stat()
    assert project.run("-j1").statuses == {"linux-64-gcc": "passed", "linux-64-clang": "failed"}
    assert (tmp_path / "t").stat().st_mtime_ns == before.st_mtime_ns


@pytest.mark.parametrize("library", ["./libdemo.so", "out/libdemo.so"])
def test_a_library_left_in_the_project_is_not_the_cells(tmp_path, library):
    test = f'import ctypes\ndef test_a():\n    assert ctypes.CDLL("{library}").answer() == 42\n'
    project = Project(tmp_path, "{}", ANSWER | {"tests/test_by_path.py": test})
    run_shell(tmp_path, f"mkdir out; gcc -shared demo.c -o {library}")
    test = project.run().tests()["test_a"]
    assert (test["outcome"], f"lacks {library.strip('./')}" in test["message"]) == ("failed", True)
    conftest = f'import os\nos.system("gcc -shared demo.c -o {library}")'
    assert project.write({"tests/conftest.py": conftest}).run().code == 0


def test_a_program_left_in_the_project_is_not_the_cells(tmp_path):
    lists = CMAKE_FOR_T + "add_test(NAME t COMMAND ${CMAKE_SOURCE_DIR}/t)"
    matrix = "suites: {a: {kind: ctest}, b: {command: ./tool}, c: {command: ./t}}"
    project = Project(tmp_path, matrix, {"t.c": FAILS_UNDER_CLANG, "CMakeLists.txt": lists})
    run_shell(tmp_path, "gcc t.c -o t && cp t tool")
    ran = project.run()
    assert ran.outcomes() == {"t": "error", "c": "passed"}
    assert "lacks tool, since it is compiled" in ran.cell["reason"]
    ran = project.commit().run()
    assert (ran.code, "the project has a compiled t," in ran.out) == (0, True), ran
