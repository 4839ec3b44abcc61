"""What ctest, meson, make and command suites have in common, and Automake's own cases."""

import shlex

import pytest
from harness import Project

LIBRARY = """
    __attribute__((noinline)) static int unpack(volatile int *at) { return *at + 1; }
    int work(int *at) { return unpack(at) * 2; }
"""
PROGRAM = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #ifdef _WIN32
    #include <process.h>
    #endif
    int work(int *at);
    int main(int count, char **words) {
        int one = 1;
        FILE *log;
    #ifdef _WIN32
        /* Under Wine's debugger a program that crashes ends with 0 now and then. This one always. */
        if (getenv("MANYCELL_WINEDBG") && count == 1)
            return _spawnl(_P_WAIT, words[0], "again", "again", NULL) == -1;
    #endif
        log = fopen(getenv("RAN"), "a");
        fputs(NAME "\n", log);
        fclose(log);
        return RESULT;
    }
"""
RESULTS = {
    "good": "work(&one) - 4",
    "bad": 'puts("two is not three") >= 0',
    "crash": "work(NULL)",
    "locale_a": "1",
    "locale_b": "0",
    "no_symlink": "1",
}
SOURCES = {"work.c": LIBRARY} | {
    f"{name}.c": PROGRAM.replace("NAME", f'"{name}"').replace("RESULT", result)
    for name, result in RESULTS.items()
}
NAMES = " ".join(RESULTS)
BUILDS = {
    "ctest": {
        "CMakeLists.txt": f"""
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            enable_testing()
            add_library(work SHARED work.c)
            set_target_properties(work PROPERTIES RUNTIME_OUTPUT_DIRECTORY elsewhere)
            foreach(name {NAMES})
              add_executable(${{name}} EXCLUDE_FROM_ALL ${{name}}.c)
              target_link_libraries(${{name}} work)
              add_test(NAME ${{name}} COMMAND ${{name}})
            endforeach()
            add_custom_target(check ctest DEPENDS {NAMES})
        """
    },
    "meson": {
        "meson.build": f"""
            project('demo', 'c')
            work = shared_library('work', 'work.c')
            foreach name : {list(RESULTS)}
              test(name, executable(name, name + '.c', link_with: work, build_by_default: false), suite: 'unit')
            endforeach
        """
    },
    "make": {
        "configure.ac": """
            AC_INIT([demo], [1])
            AM_INIT_AUTOMAKE([foreign])
            LT_INIT([win32-dll disable-static])
            AC_CONFIG_FILES([Makefile])
            AC_OUTPUT
        """,
        "Makefile.am": f"""
            lib_LTLIBRARIES = libwork.la
            libwork_la_SOURCES = work.c
            libwork_la_LDFLAGS = -no-undefined
            check_PROGRAMS = {NAMES}
            LDADD = libwork.la
            TESTS = $(check_PROGRAMS)
        """,
    },
}
OUTCOMES = {
    "good": "passed",
    "bad": "failed",
    "crash": "crashed",
    "locale_a": "xfailed",
    "locale_b": "failed",
    "no_symlink": "skipped",
}


def rerun_words(ran, name):
    (line,) = (
        line for line in ran.out.splitlines() if "manycell run" in line and line.endswith(name)
    )
    return shlex.split(line.partition("manycell run")[2])


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("kind", BUILDS)
def test_each_test_has_its_record_its_stack_and_its_rerun(tmp_path, kind):
    log = tmp_path / "ran.txt"
    matrix = f"""
        matrix: {{bits: [64, 32], include: [{{arch: s390x, bits: 64}}, {{os: windows, bits: 64}}]}}
        env: {{RAN: "{log}"}}
        suites: {{native: {{kind: {kind}, expect_fail: ["locale_*"], skip: ["*_symlink", "gone"]}}}}
    """
    project = Project(tmp_path / "demo", matrix, SOURCES | BUILDS[kind])
    ran = project.run(MANYCELL_BINFMT=int(kind == "ctest"))
    assert len(ran.cells) == 4 and "no test of 'native' matches gone" in ran.out, ran
    for cell in ran.cells:
        assert ran.outcomes(cell) == OUTCOMES, ran
        tests = ran.tests(cell)
        assert " in unpack" in tests["crash"]["message"] and "(libwork" in tests["crash"]["message"]
        assert tests["crash"]["native_location"] == "work.c:1", cell
        assert ") at work.c:2" in tests["crash"]["details"], cell
        assert "two is not three" in tests["bad"]["message"]
        assert "`expect_fail` names it" in tests["locale_b"]["message"]
    assert "no_symlink" not in log.read_text()
    log.unlink()
    alone = project.run("linux-64-gcc", "--suite", "native", "--test", "bad")
    assert alone.outcomes() == {"bad": "failed"} and log.read_text() == "bad\n"
    assert rerun_words(alone, "bad") == ["linux-64-gcc", "--suite", "native", "--test", "bad"]
    assert project.run("linux-64-gcc", "--test", "go*", "--test", "locale_a").code == 0
    assert project.run("linux-64-gcc", "--test", "none").code == 3


def test_the_same_words_choose_pytests_tests_and_commands(tmp_path):
    files = {
        "tests/test_a.py": """
            import pytest
            def test_good(): pass
            def test_known(): assert False
            def test_skipped(): raise SystemExit
            @pytest.mark.parametrize("n", [1, 2])
            def test_numbers(n): assert n == 1
        """,
        "tests/test_posix.py": "import absent\n",
    }
    matrix = """
        build: {system: none}
        suites:
          tests: {path: tests, expect_fail: ["*::test_known"], skip: ["*_skipped", tests/test_posix.py]}
          known: {command: "false", expect_fail: [known]}
          never: {command: touch ran, skip: ["*"]}
    """
    project = Project(tmp_path, matrix, files)
    assert project.run().outcomes() == {
        "test_good": "passed",
        "test_known": "xfailed",
        "test_skipped": "skipped",
        "test_numbers[1]": "passed",
        "test_numbers[2]": "failed",
        "tests/test_posix.py": "skipped",
        "known": "xfailed",
        "never": "skipped",
    }
    assert not (tmp_path / "ran").exists()
    chosen = project.run("--test", "tests/test_a.py::test_numbers[1]", "--test", "*good")
    assert chosen.code == 0 and {
        name for name, outcome in chosen.outcomes().items() if outcome != "skipped"
    } == {"test_good", "test_numbers[1]"}


def test_a_test_brings_its_fixtures_and_may_have_brackets(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo NONE)
        add_subdirectory(tests)
    """
    inner = """
        enable_testing()
        add_test(NAME setup COMMAND touch ready)
        add_test(NAME "use[1]" COMMAND sh -c "test ! -e ready")
        add_test(NAME use1 COMMAND false)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP file)
        set_tests_properties("use[1]" PROPERTIES FIXTURES_REQUIRED file)
    """
    files = {"build/cmake/CMakeLists.txt": lists, "build/cmake/tests/CMakeLists.txt": inner}
    project = Project(tmp_path, "suites: {native: {kind: ctest}}", files)
    again = project.run(*rerun_words(project.run(), "1]'"))
    assert again.outcomes() == {"setup": "passed", "use[1]": "failed"}, again


AUTOMAKE = {
    "configure.ac": """
        AC_INIT([demo], [1])
        AM_INIT_AUTOMAKE([foreign])
        AC_REQUIRE_AUX_FILE([tap-driver.sh])
        AC_PROG_CC
        AC_PROG_AWK
        AC_PROG_LEX([noyywrap])
        AC_ARG_ENABLE([checks], [], [], [enable_checks=no])
        AM_CONDITIONAL([CHECKS], [test $enable_checks = yes])
        AC_CONFIG_FILES([Makefile t/Makefile old/Makefile])
        AC_OUTPUT
    """,
    "Makefile.am": "AM_MAKEFLAGS = --no-print-directory\nSUBDIRS = . t old\nbin_PROGRAMS = scan\nscan_SOURCES = scan.l\n",
    "scan.l": "%option noyywrap\n%%\n%%\nint main(void) { return yylex(); }\n",
    "t/Makefile.am": """
        TEST_EXTENSIONS = .tap .sh
        TAP_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/tap-driver.sh
        TAP_LOG_COMPILER = sh
        SH_LOG_COMPILER = sh
        if CHECKS
        TESTS = parts.tap short.tap skips.sh hangs.sh known.sh fixed.sh
        XFAIL_TESTS = known.sh fixed.sh
        endif
    """,
    "t/parts.tap": "echo 1..3; echo ok 1 - adds; echo not ok 2 - divides; echo 'ok 3 # SKIP no FPU'\n",
    "t/short.tap": "echo 1..2; echo ok 1\n",
    "t/skips.sh": "echo no locale; exit 77\n",
    "t/hangs.sh": "sleep 100\n",
    "t/known.sh": "exit 1\n",
    "t/fixed.sh": "echo x | ../scan\n",
    "old/Makefile.am": "AUTOMAKE_OPTIONS = serial-tests\nTESTS_ENVIRONMENT = sh\nif CHECKS\nTESTS = one two\nendif\n",
    "old/one": "printf ...\n",
    "old/two": "echo PASS: two; printf ...; exit 1\n",
}


def test_automakes_harnesses_with_every_tool_fetched(tmp_path):
    matrix = "build: {tools: [flex], options: {enable-checks: true}}\nsuites: {check: {kind: make, timeout: 5}}\n"
    project = Project(tmp_path, matrix, AUTOMAKE)
    ran = project.run(MANYCELL_HOST_TOOLS=0)
    assert {test["id"]: test["outcome"] for test in ran.cell["tests"]} == {
        "t/parts.tap": "passed",
        "t/parts.tap::adds": "passed",
        "t/parts.tap::divides": "failed",
        "t/parts.tap::3": "skipped",
        "t/short.tap": "error",
        "t/short.tap::1": "passed",
        "t/skips.sh": "skipped",
        "t/hangs.sh": "timeout",
        "t/known.sh": "xfailed",
        "t/fixed.sh": "failed",
        "old/one": "passed",
        "old/two": "failed",
    }, ran
    assert "too few tests" in ran.tests()["t/short.tap"]["message"]
    assert project.run("--test", "*::adds", MANYCELL_HOST_TOOLS=0).outcomes()["adds"] == "passed"
    project.edit("matrix.yaml", "timeout: 5", "expect_fail: [t/parts.tap]")
    assert project.run("--test", "t/parts.tap", MANYCELL_HOST_TOOLS=0).outcomes() == {
        "t/parts.tap": "xfailed",
        "adds": "failed",
        "divides": "xfailed",
        "3": "skipped",
    }
    assert not (tmp_path / "configure").exists()
    project.edit("matrix.yaml", "true", "false")
    assert "has no test" in project.run(MANYCELL_HOST_TOOLS=0).cell["reason"]


@pytest.mark.parametrize(
    ("rules", "outcome", "words"),
    [
        ("test: t\n\t./t one\n", "passed", ""),
        ("check: t\n\t./t\ntest:\n\ttrue\n", "crashed", "SIGSEGV in main (t)"),
        ("check:\n\tno-such-server --start\n", "failed", "This host lacks no-such-server"),
        ("check:\n\t$(CC) -c u.c\n", "failed", "make failed: u.c:1: expected"),
        (".PHONY: check\ncheck:\n", "passed", "ran nothing"),
        ("", None, "has none under `check` or `test`"),
    ],
)
def test_a_plain_make_target_is_one_test(tmp_path, rules, outcome, words):
    files = {
        "Makefile": f"all: t\n{rules}",
        "u.c": "int 1;\n",
        "t.c": "int main(int count, char **words) { return !*words[1]; }\n",
    }
    ran = Project(tmp_path, "suites: {native: {kind: make}}", files).run()
    assert ran.outcomes().get("native") == outcome and words in ran.out, ran
    assert ran.code == bool(words)


@pytest.mark.qemu
@pytest.mark.parametrize(
    ("line", "outcome", "words"),
    [
        ("add_custom_target(test $<TARGET_FILE:t> one DEPENDS t)", "passed", ""),
        ("add_custom_target(check t one two)", "failed", "exit code 1"),
        (
            "add_custom_target(check ${CMAKE_CTEST_COMMAND})\nenable_testing()",
            "passed",
            "ran nothing",
        ),
        ("add_custom_target(check DEPENDS t)\nenable_testing()", None, "no such custom target"),
    ],
)
def test_a_custom_target_of_cmake_is_one_test(tmp_path, line, outcome, words):
    start = "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_executable(t t.c)"
    files = {
        "CMakeLists.txt": f"{start}\n{line}",
        "t.c": "int main(int count, char **words) { return count != 2; }\n",
    }
    ran = Project(tmp_path, "matrix: {arch: s390x}\nsuites: {native: {kind: make}}", files).run()
    assert ran.outcomes().get("native") == outcome and words in ran.out, ran
    assert ran.code == bool(words)


@pytest.mark.bits32
def test_a_script_that_loads_the_library_gets_the_cells_python(tmp_path):
    cmake = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        add_library(demo SHARED demo.c)
        find_package(Python3 REQUIRED)
        execute_process(COMMAND ${Python3_EXECUTABLE} -c "print(6 * 7)" OUTPUT_FILE ${CMAKE_BINARY_DIR}/answer.h)
        enable_testing()
        add_test(NAME driven COMMAND ${Python3_EXECUTABLE} ${CMAKE_SOURCE_DIR}/tests/drive.py $<TARGET_FILE:demo>)
        target_include_directories(demo PRIVATE ${CMAKE_BINARY_DIR})
        """
    files = {
        "CMakeLists.txt": cmake,
        "demo.c": 'int answer(void) { return\n#include "answer.h"\n; }',
        "tests/drive.py": "import ctypes, sys\nassert ctypes.CDLL(sys.argv[1]).answer() == 42",
    }
    matrix = "matrix: {include: [{bits: 32}, {sanitizer: asan}]}\nsuites: {native: {kind: ctest}}"
    ran = Project(tmp_path, matrix, files).run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran


@pytest.mark.wine
def test_a_test_can_run_cmake_and_call_a_built_program_by_its_name(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            if(NOT CMAKE_CROSSCOMPILING)
              enable_testing()
            endif()
            add_executable(demo-tool tool.c)
            add_executable(sh tool.c)
            add_test(NAME by_name COMMAND /bin/sh -c "demo-tool$<TARGET_FILE_SUFFIX:sh> && ! sh -c false")
            add_test(NAME inner COMMAND ${CMAKE_COMMAND} -S ${CMAKE_SOURCE_DIR}/user -B user)
            add_test(NAME inner_build COMMAND ${CMAKE_COMMAND} --build user)
            set_tests_properties(inner_build PROPERTIES DEPENDS inner)
        """,
        "tool.c": "int main(void) { return 0; }",
        "user/CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(user C)\nadd_executable(user user.c)",
        "user/user.c": "int main(void) { return FROM_THE_CELL; }",
    }
    matrix = """
        matrix: {os: [linux, windows]}
        build: {cflags: -DFROM_THE_CELL=0}
        suites: {native: {kind: ctest}}
    """
    ran = Project(tmp_path, matrix, files).run()
    assert list(ran.statuses.values()) == ["passed"] * 2, ran
