"""What a run says about a failure, for failures that invite a wrong statement."""

import pytest
from harness import Project

TARGETS = {
    "probe": ("$(CC) -c absent.c || echo fallback; $(CC) -c bad.c", "bad.c:1: expected"),
    "survived": ('@$(CC) -c absent.c || echo no; echo "need foo"; exit 1', "printing: need foo"),
    "own_words": ("@$(CC) -c absent.c || :; echo no VERSION; exit 1", "printing: no VERSION"),
    "silent": ("@$(CC) -c absent.c -o /dev/null || :; test -f VERSION", "gave no reason"),
    "recovered": ("@echo Error: no file, using defaults; echo odd; exit 1", "printing: odd"),
    "configured": ("$(CC) -c angled.c", "angled.c:1: config.h: No such file"),
    "generator": ("bisonx -o cfg.h p.y | cat; $(CC) -c quoted.c", "bisonx: not found, so cfg.h"),
    "hidden": ("@$(CC) -c bad.c > log 2>&1", "bad.c:1: expected"),
    "huge": ("@seq 200000; $(CC) -c bad.c; s=$$?; seq 200000; exit $$s", "bad.c:1: expected"),
    "inner": ("$(MAKE) -j2 -C sub", "sub/bad.c:2: expected"),
    "template": ("$(CXX) -c sort.cpp", "sort.cpp:4: no match for"),
    "object": ("$(CC) gone.obj -o t", "cannot find gone.obj"),
    "rule": ("$(MAKE) -C sub needs", "No rule to make target 'gone.c'"),
    "own": ("$(CC) -c own.c", "own.c:1: util.h: No such file"),
    "quoted": ("$(CC) -c quoted.c", "quoted.c:1: cfg.h: No such file"),
    "script": ("python3 gen.py", "gen.py:1: ModuleNotFoundError: No module named 'absent'"),
}
FILES = {
    "Makefile": "".join(f"{name}:\n\t{recipe}\n" for name, (recipe, _) in TARGETS.items()),
    "absent.c": "#include <absent.h>\n",
    "bad.c": "int a = ;\n",
    "quoted.c": '#include "cfg.h"\n',
    "angled.c": "#include <config.h>\n",
    "config.h.in": "",
    "own.c": '#include "util.h"\n',
    "include/util.h": "",
    "sort.cpp": "#include <algorithm>\nstruct P {};\nvoid f(P *p) {\n  std::sort(p, p + 9);\n}\n",
    "gen.py": "import absent\n",
    "sub/Makefile": "all: good.o bad.o\nneeds: gone.c\n",
    "sub/good.c": "int b;\n",
    "sub/bad.c": "int c;\nint d = ;\n",
}


def get_remedy(ran, cell_id):
    findings = [finding for finding in ran.results["findings"] if cell_id in finding["cells"]]
    return " ".join(finding["message"] for finding in findings if finding["kind"] == "remedy")


def test_a_build_fails_with_the_error_that_has_stopped_it(tmp_path):
    matrix = f"matrix: {{case: [{', '.join(TARGETS)}]}}\nbuild: {{command: 'make {{case}}'}}"
    ran = Project(tmp_path, matrix, FILES).run()
    for name, (_, words) in TARGETS.items():
        result = ran.cells[f"linux-64-gcc-case_{name}"]
        assert words in result["reason"]
        stage = result["stages"][-1]
        assert stage["output"].partition("\n")[0] in (ran.reports / stage["log"]).read_text()
    assert "The project has include/util.h" in get_remedy(ran, "linux-64-gcc-case_own")
    assert "The build has found no cfg.h" in get_remedy(ran, "linux-64-gcc-case_quoted")
    assert "The build has found no config.h" in get_remedy(ran, "linux-64-gcc-case_configured")
    assert get_remedy(ran, "linux-64-gcc-case_silent") == ""
    assert "This host lacks bisonx" in get_remedy(ran, "linux-64-gcc-case_generator")


def test_a_valgrind_that_the_cell_hides_is_not_said_to_be_missing(tmp_path):
    files = {"Makefile": "t: t.c\ncheck: t\n\tvalgrind ./t\n", "t.c": "int main(void) {}\n"}
    ran = Project(tmp_path, "matrix: {libc: [musl]}\nsuites: {s: {kind: make}}", files).run()
    assert ran.findings.startswith("valgrind cannot run this cell's programs")


@pytest.mark.parametrize("fault", ["ctypes.string_at(0)", "os.abort()", "time.sleep(60)"])
def test_a_broken_fixture_is_one_problem(tmp_path, fault):
    tests = f"""
        import ctypes, os, time, pytest
        @pytest.fixture(scope="session")
        def server():
            {fault}
        def test_a(server): pass
        def test_b(server): pass
        def test_c(server): pass
    """
    ran = Project(tmp_path, "suites: {s: {timeout: 3}}", {"tests/test_a.py": tests}).run()
    assert len(ran.tests()) == 3
    assert ran.out.count("  rerun: ") == 1, ran


def test_tests_that_x_leaves_out_are_no_problem(tmp_path):
    tests = "def test_a(): assert 0\ndef test_b(): pass\n"
    project = Project(tmp_path, "{}", {"tests/test_a.py": tests})
    ran = project.run("--", "-x")
    assert ran.outcomes() == {"test_a": "failed", "test_b": "not_run"}
    assert (ran.cell["reason"], ran.out.count("  rerun: ")) == ("1 test failed", 1)
    # An expected failure stops pytest too, and must not make the cell pass.
    project.write({"matrix.yaml": "suites: {s: {expect_fail: ['*test_a']}}"})
    assert project.run("--", "-x").code == 1


def test_tests_that_ctest_leaves_out_are_no_problem(tmp_path):
    cmake = """
        cmake_minimum_required(VERSION 3.21)
        project(p C)
        enable_testing()
        add_executable(t t.c)
        add_test(NAME a COMMAND t 1)
        add_test(NAME b COMMAND t)
    """
    files = {"CMakeLists.txt": cmake, "t.c": "int main(int c, char **v) { return c - 1; }"}
    matrix = "suites: {s: {kind: ctest, workers: 1, args: [--stop-on-failure]}}"
    ran = Project(tmp_path, matrix, files).run()
    assert ran.outcomes() == {"a": "failed", "b": "not_run"}
    assert ran.cell["reason"] == "1 test failed"


def test_a_crash_whose_child_lives_on_is_no_timeout(tmp_path):
    source = """
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) {
            if (fork() == 0) sleep(100);
            abort();
        }
    """
    meson = "project('p', 'c')\ntest('t', executable('t', 't.c'), protocol: 'tap')\n"
    files = {"meson.build": meson, "t.c": source}
    test = Project(tmp_path, "suites: {s: {kind: meson, timeout: 2}}", files).run().tests()["t"]
    assert (test["outcome"], test["native_location"]) == ("crashed", "t.c:5")


@pytest.mark.qemu
def test_an_illegal_instruction_is_named_and_a_trap_is_not(tmp_path):
    source = """
        int main(int count, char **words) {
            if (count > 1) __builtin_trap();
            __asm__("vpxord %zmm0, %zmm0, %zmm0");
        }
    """
    matrix = """
        matrix: {cpu: [Haswell]}
        suites: {wide: {command: [t]}, trap: {command: [t, x]}}
    """
    tests = Project(tmp_path, matrix, {"Makefile": "t: t.c\n", "t.c": source}).run().tests()
    assert tests["wide"]["failure"] == {"kind": "illegal_instruction", "subject": "AVX-512"}
    assert tests["trap"]["failure"]["subject"] == "SIGILL"


@pytest.mark.qemu
def test_a_bus_error_on_arm_names_alignment(tmp_path):
    source = """
        static char bytes[16] __attribute__((aligned(8)));
        int main(int count, char **words) {
            return *(volatile double *)(bytes + count) > 0;
        }
    """
    matrix = "matrix: {arch: [armhf]}\nsuites: {t: {command: [t]}}"
    ran = Project(tmp_path, matrix, {"Makefile": "t: t.c\n", "t.c": source}).run()
    assert ran.tests()["t"]["native_location"] == "t.c:3"
    assert "alignment" in ran.findings


def test_ctests_own_reasons_for_a_failure_are_named(tmp_path):
    cmake = """
        cmake_minimum_required(VERSION 3.21)
        project(p C)
        enable_testing()
        add_executable(t t.c)
        add_test(NAME lacks COMMAND t)
        add_test(NAME has COMMAND t)
        add_test(NAME must_fail COMMAND t)
        set_tests_properties(lacks PROPERTIES PASS_REGULAR_EXPRESSION goodbye)
        set_tests_properties(has PROPERTIES FAIL_REGULAR_EXPRESSION hello)
        set_tests_properties(must_fail PROPERTIES WILL_FAIL ON)
    """
    source = '#include <stdio.h>\nint main(void) { puts("hello"); }'
    files = {"CMakeLists.txt": cmake, "t.c": source}
    tests = Project(tmp_path, "suites: {s: {kind: ctest}}", files).run().tests()
    assert "goodbye" in tests["lacks"]["message"]
    assert "hello" in tests["has"]["message"]
    assert "WILL_FAIL" in tests["must_fail"]["message"]


@pytest.mark.bits32
@pytest.mark.parametrize("kind", ["ctest", "meson", "make"])
def test_a_failure_has_the_warnings_of_the_code_that_its_test_reaches(tmp_path, kind):
    builds = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(p C)
            enable_testing()
            add_library(big SHARED lib/big.c)
            add_executable(one one.c)
            target_link_libraries(one big)
            add_executable(other tool/big.c)
            add_test(NAME size COMMAND one)
        """,
        "meson.build": """
            project('p', 'c')
            executable('other', 'tool/big.c')
            test('size', executable('one', 'one.c', link_with: static_library('big', 'lib/big.c')))
        """,
        "Makefile": "all: one tool/big\none: one.c lib/big.c\ncheck: one\n\t./one\n",
    }
    build_file = {"ctest": "CMakeLists.txt", "meson": "meson.build", "make": "Makefile"}[kind]
    files = {
        build_file: builds[build_file],
        "lib/big.c": "long big(void) { return 5000000000; }",
        "one.c": "long big(void);\nint main(void) { return big() < 5e9; }",
        "tool/big.c": "int main(void) { long n = 6000000000; return !n; }",
    }
    matrix = f"matrix: {{bits: [32, 64]}}\nsuites: {{s: {{kind: {kind}}}}}"
    ran = Project(tmp_path, matrix, files).run()
    assert "  warning: lib/big.c:1: overflow in conversion" in ran.out, ran
    assert "  warning: tool/big.c" not in ran.out


def test_cmakes_headline_names_the_missing_input(tmp_path):
    cmake = "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\nconfigure_file(c.h.in c.h)\n"
    ran = Project(tmp_path, "suites: {s: {kind: ctest}}", {"CMakeLists.txt": cmake}).run()
    assert ran.cell["reason"].endswith("c.h.in does not exist")


def test_a_pass_with_no_file_written_is_no_fix(tmp_path):
    tests = "seen = []\ndef test_a(): seen.append(1)\ndef test_b(): assert not seen\n"
    project = Project(tmp_path, "suites: {s: {workers: 0}}", {"tests/test_a.py": tests})
    assert project.run().code == 1
    alone = project.run("--", "tests/test_a.py::test_b")
    assert alone.code == 0
    assert "fixed" not in (alone.reports / "summary.md").read_text()
    assert "newly failing" not in (project.run().reports / "summary.md").read_text()
    project.write({"tests/test_a.py": tests.replace("not seen", "True")})
    assert "fixed" in (project.run().reports / "summary.md").read_text()


def test_a_cell_that_fail_fast_does_not_reach_keeps_its_failure(tmp_path):
    project = Project(tmp_path, "matrix: {case: [a, b]}\nsuites: {s: {command: ['false']}}")
    project.run()
    ran = project.run("-j1", "--fail-fast")
    assert "Earlier failures in linux-64-gcc-case_b" in ran.out, ran


def test_a_crash_in_a_return_statement_is_not_at_the_closing_brace(tmp_path):
    source = "int *volatile p;\nint main(void) {\n  return *p;\n}\n"
    files = {"Makefile": "t: t.c\n\t$(CC) -O2 t.c -o t\n", "t.c": source}
    ran = Project(tmp_path, "suites: {s: {command: [t]}}", files).run()
    assert ran.tests()["s"]["native_location"] == "t.c:3"


@pytest.mark.qemu
def test_a_crash_is_not_placed_in_a_function_that_the_linker_has_discarded(tmp_path):
    source = "volatile int v, *volatile p;\nint main(void) { v = *p; return 0; }\n"
    source += "void unused(void) {\n" + "v = v * 3 + 1;\n" * 900 + "}\n"
    makefile = "t: t.c\n\t$(CC) -fPIE -pie -ffunction-sections -Wl,--gc-sections t.c -o t\n"
    matrix = "matrix: {include: [{bits: 64}, {arch: armhf}]}\nsuites: {s: {command: [t]}}"
    ran = Project(tmp_path, matrix, {"Makefile": makefile, "t.c": source}).run()
    assert [ran.tests(cell)["s"]["native_location"] for cell in ran.cells] == ["t.c:2"] * 2
