"""What other builds and earlier runs have left behind decides no verdict."""

import os
import subprocess

import pytest
from harness import ANSWER, Project

START = "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\nenable_testing()\nadd_executable(t t.c)\n"
NOT_CLANG = "int main(void) {\n#ifdef __clang__\nreturn 1;\n#endif\nreturn 0; }"
MAKEFILE = "t: t.c\n\t$(CC) $(CFLAGS) t.c -o t $(LDFLAGS) $(LIBS)\ntest: t\n\t./t"


def shell(folder, command):
    subprocess.run(command, shell=True, cwd=folder, check=True)


def kinds(ran):
    return [stage["failure"]["kind"] for stage in ran.cell["stages"] if stage["status"] == "failed"]


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        ("/usr/bin/gcc t.c -o t", ["wrong_compiler"]),
        ("/usr/bin/gcc t.c -o helper && $(CC) t.c -o t", []),
        ("@$(CC) -fno-ident t.c -o t", []),
    ],
)
def test_a_compiler_named_by_its_path(tmp_path, recipe, expected):
    files = {"t.c": NOT_CLANG, "Makefile": f"all:\n\t{recipe}"}
    assert (
        kinds(Project(tmp_path, "matrix: {compiler: clang}", files).run("--build-only")) == expected
    )


@pytest.mark.parametrize("system", ["command", "none"])
def test_make_test_uses_no_other_builds_program(tmp_path, system):
    matrix = f"matrix: {{compiler: [gcc, clang]}}\nbuild: {{system: {system}}}\nsuites: {{a: {{command: make test}}}}"
    project = Project(tmp_path, matrix, {"t.c": NOT_CLANG, "Makefile": MAKEFILE})
    shell(tmp_path, "make")
    before = (tmp_path / "t").stat()
    assert project.run("-j1").statuses == {"linux-64-gcc": "passed", "linux-64-clang": "failed"}
    assert (tmp_path / "t").stat().st_mtime_ns == before.st_mtime_ns


def test_flags_that_a_makefile_drops_get_a_warning(tmp_path):
    project = Project(tmp_path, "build: {cflags: -funsigned-char}", {"t.c": NOT_CLANG})
    for sign, warned in (("=", True), ("+=", False)):
        ran = project.write({"Makefile": f"CFLAGS {sign} -O2\n{MAKEFILE}"}).run("--build-only")
        assert ("does not pass -funsigned-char" in ran.out) == warned, ran


@pytest.mark.parametrize("library", ["./libdemo.so", "out/libdemo.so"])
def test_a_library_left_in_the_project_is_not_the_cells(tmp_path, library):
    test = f'import ctypes\ndef test_a():\n    assert ctypes.CDLL("{library}").answer() == 42\n'
    project = Project(tmp_path, "{}", ANSWER | {"tests/test_by_path.py": test})
    shell(tmp_path, f"mkdir out; gcc -shared demo.c -o {library}")
    test = project.run().tests()["test_a"]
    assert (test["outcome"], f"lacks {library.strip('./')}" in test["message"]) == ("failed", True)
    conftest = f'import os\nos.system("gcc -shared demo.c -o {library}")'
    assert project.write({"tests/conftest.py": conftest}).run().code == 0


def test_a_program_left_in_the_project_is_not_the_cells(tmp_path):
    lists = START + "add_test(NAME t COMMAND ${CMAKE_SOURCE_DIR}/t)"
    matrix = "suites: {a: {kind: ctest}, b: {command: ./tool}, c: {command: ./t}}"
    project = Project(tmp_path, matrix, {"t.c": NOT_CLANG, "CMakeLists.txt": lists})
    shell(tmp_path, "gcc t.c -o t && cp t tool")
    ran = project.run()
    assert ran.outcomes() == {"t": "error", "c": "passed"}
    assert "lacks tool, since it is compiled" in ran.cell["reason"]
    ran = project.commit().run()
    assert (ran.code, "the project has a compiled t," in ran.out) == (0, True), ran


@pytest.mark.parametrize(
    "build",
    [
        {"Makefile": f"LIBS = -lv\n{MAKEFILE}"},
        {"CMakeLists.txt": START + "target_link_libraries(t v)"},
    ],
    ids=["make", "cmake"],
)
def test_headers_and_libraries_outside_the_project_are_watched(tmp_path, build):
    (outside := tmp_path / "outside").mkdir()
    matrix = f"build: {{cflags: -I{outside}, ldflags: -L{outside}}}\nsuites: {{a: {{command: t}}}}"
    source = "#include <v.h>\nint v(void);\nint main(void) { return V != v(); }"
    project = Project(tmp_path / "project", matrix, {"t.c": source} | build)
    library = "echo 'int v(void) { return %d; }' > v.c && gcc -c v.c && ar r libv.a v.o"
    steps = [f"echo '#define V 0' > v.h && {library % 0}", "echo '#define V 1' > v.h", library % 1]
    codes = []
    for step in steps:
        shell(outside, step)
        codes.append(project.run().code)
    assert codes == [0, 1, 0]


def test_pytest_remembers_nothing_that_hides_a_failure(tmp_path):
    tests = "from value import V\ndef test_a(): assert V == 1\ndef test_b(): assert V == 0"
    files = {"pytest.ini": "[pytest]\naddopts = --lf", "tests/test_a.py": tests}
    project = Project(tmp_path, "{}", files)
    for value, failing in ((0, "test_a"), (1, "test_b")):
        project.write({"tests/value.py": f"V = {value}"})
        os.utime(tmp_path / "tests/value.py", (1e9, 1e9))
        assert project.run().outcomes() == {
            "test_a": "passed",
            "test_b": "passed",
            failing: "failed",
        }
