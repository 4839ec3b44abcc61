"""ctest's tests keep their meaning in every runtime."""

import pytest
from harness import Project

START = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C)
    enable_testing()
    add_executable(act act.c)
    """
ACT = """
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int count, char **words) {
        puts("looks fine");
        fflush(stdout);
        if (*words[1] == 'a') abort();
        if (*words[1] == 's') *(volatile int *)0 = 1;
    #ifdef SIGBUS
        if (*words[1] == 'b') raise(SIGBUS);
    #endif
        return *words[1] == 'f';
    }
    """


def project(folder, lists, matrix="", files=(), **suite):
    suites = ", ".join(f"{key}: {value}" for key, value in {"kind": "ctest", **suite}.items())
    return Project(
        folder, f"{matrix}\nsuites: {{a: {{{suites}}}}}", {"act.c": ACT, **dict(files)}
    ).write({"CMakeLists.txt": START + lists})


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("axes", ["{}", "{bits: 32}", "{arch: s390x}", "{os: windows}"])
def test_crashes_and_programs_that_cannot_start(tmp_path, axes):
    lists = """
    add_library(part SHARED part.c)
    add_executable(needy needy.c)
    target_link_libraries(needy part)
    add_executable(unbuilt EXCLUDE_FROM_ALL act.c)
    set_target_properties(needy PROPERTIES SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY apart)
    foreach(name abort segv bus fails)
      add_test(NAME ${name} COMMAND act ${name})
    endforeach()
    add_test(NAME as_expected COMMAND act fails)
    add_test(NAME crash_is_no_failure COMMAND act segv)
    add_test(NAME unbuilt COMMAND unbuilt)
    add_test(NAME needy COMMAND needy)
    add_test(NAME script COMMAND sh -c "no-such-tool")
    add_test(NAME wrapped COMMAND ${CMAKE_COMMAND} -E env A=1 ${CMAKE_BINARY_DIR}/gone)
    add_test(NAME own_words COMMAND sh -c "echo Error while loading a.ini: cannot execute query && false")
    set_tests_properties(as_expected crash_is_no_failure unbuilt needy script wrapped own_words PROPERTIES WILL_FAIL ON)
    set_tests_properties(needy PROPERTIES ENVIRONMENT "LD_LIBRARY_PATH=;WINEPATH=" WORKING_DIRECTORY /)
    add_test(NAME crash_after_the_words COMMAND act segv)
    set_tests_properties(crash_after_the_words PROPERTIES PASS_REGULAR_EXPRESSION fine)
    """
    files = {
        "part.c": "int part(void) { return 1; }",
        "needy.c": "int part(void);\nint main(void) { return part(); }",
    }
    ran = project(tmp_path, lists, f"matrix: {axes}", files).run()
    assert ran.outcomes() == {
        **dict.fromkeys(("segv", "crash_is_no_failure", "crash_after_the_words"), "crashed"),
        **dict.fromkeys(("unbuilt", "needy", "script", "wrapped"), "error"),
        # On Windows, abort() is a plain exit with code 3.
        "abort": "failed" if "windows" in axes else "crashed",
        "bus": "passed" if "windows" in axes else "crashed",
        "fails": "failed",
        "as_expected": "passed",
        "own_words": "passed",
    }, ran
    assert "windows" in axes or [ran.tests()[name]["message"] for name in ("abort", "bus")] == [
        "SIGABRT in main (act)",
        "SIGBUS in main (act)",
    ]


def test_ctest_custom_is_obeyed(tmp_path):
    lists = """
    configure_file(custom.in CTestCustom.cmake)
    add_test(NAME ignored COMMAND act fails)
    add_test(NAME prepared COMMAND cat prepared.txt)
    """
    custom = (
        'set(CTEST_CUSTOM_TESTS_IGNORE ignored)\nset(CTEST_CUSTOM_PRE_TEST "touch prepared.txt")\n'
    )
    made = project(tmp_path, lists, files={"custom.in": custom})
    ran = made.run()
    assert (ran.code, ran.outcomes()) == (0, {"prepared": "passed"}), ran
    for when in ("POST", "PRE"):
        ran = made.write({"custom.in": f'{custom}set(CTEST_CUSTOM_{when}_TEST "false")'}).run()
        assert (ran.code, "Problem executing" in ran.out) == (1, True), ran


def test_the_users_label_filter_and_ours_both_hold(tmp_path):
    lists = """
    foreach(label gpu slow plain)
      add_test(NAME ${label} COMMAND act $<IF:$<STREQUAL:${label},plain>,ok,fails>)
      set_tests_properties(${label} PROPERTIES LABELS ${label})
    endforeach()
    """
    ran = project(tmp_path, lists, args="-LE slow").run()
    assert (ran.code, ran.outcomes()) == (0, {"gpu": "skipped", "plain": "passed"}), ran


def test_words_that_a_suite_ignored_are_not_reported_as_applied(tmp_path):
    made = project(
        tmp_path,
        "add_test(NAME one COMMAND act ok)",
        files={"test_a.py": "def test_a(): assert True"},
    )
    ran = made.run("--", "-R", "two")
    assert (ran.results["selection"], "no suite of this run takes `-R two`" in ran.out) == (
        [],
        True,
    ), ran
    made.edit("matrix.yaml", "suites: {", "suites: {py: test_a.py, ")
    assert "only -k test_a, but all of the suite a (" in made.run("--", "-k", "test_a").out
