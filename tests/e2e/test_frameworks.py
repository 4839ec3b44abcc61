"""The rerun commands of tests that one program of a C++ framework holds."""

import re
import shlex

from harness import Project

CASES = r"""
    #include <cstdio>
    #include <cstdlib>
    static int run(const char *name) {
        FILE *log = fopen(getenv("RUN_LOG"), "a");
        fprintf(log, "%s\n", name);
        return fclose(log);
    }
    #ifdef BOOST_TEST_MODULE
    BOOST_AUTO_TEST_CASE(top) { BOOST_CHECK(run("top") == 1); }
    BOOST_AUTO_TEST_SUITE(group)
    BOOST_AUTO_TEST_CASE(inner) { BOOST_CHECK(run("inner") == 2); }
    BOOST_AUTO_TEST_CASE(fine) { BOOST_CHECK(run("fine") == 0); }
    BOOST_AUTO_TEST_SUITE_END()
    #else
    TEST_CASE("-a, [b] \"c\" \\ ~d*") { CHECK(run("odd") == 1); }
    TEST_CASE("in/out") { PART("first") { CHECK(run("part") == 2); } }
    TEST_CASE("in/out, too") { CHECK(run("fine") == 0); }
    #endif
"""
FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(t CXX)
        find_package(Catch2 3 REQUIRED)
        add_executable(catch2 catch2.cc)
        target_link_libraries(catch2 Catch2::Catch2WithMain)
        add_executable(doctest doctest.cc)
        add_executable(boost boost.cc)
    """,
    "cases.h": CASES,
    "catch2.cc": '#include <catch2/catch_test_macros.hpp>\n#define PART SECTION\n#include "cases.h"',
    "doctest.cc": '#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>\n#define PART SUBCASE\n#include "cases.h"',
    "boost.cc": '#define BOOST_TEST_MODULE m\n#include <boost/test/included/unit_test.hpp>\n#include "cases.h"',
}
MATRIX = """
    native_deps: {conda: [catch2, doctest, libboost-headers]}
    build: {cxxflags: -O0}
    pass_env: [RUN_LOG]
    suites:
      catch2: {command: [catch2, --reporter, junit, --out, "{junit}"]}
      doctest: {command: [doctest, --reporters=junit, "--out={junit}"]}
      boost: {command: [boost, "--logger=JUNIT,all,{junit}"]}
"""


def test_a_rerun_command_runs_its_test_alone_and_a_name_that_is_no_test_fails_nothing(tmp_path):
    log = tmp_path / "log"
    project = Project(tmp_path / "project", MATRIX, FILES)
    first = project.run(RUN_LOG=log)
    commands = [failure.text for failure in first.junit.iter("failure")]
    names_run = []
    for text in commands:
        log.unlink()
        words = shlex.split(re.search(r"rerun: manycell (.*)", text)[1])
        assert list(project.call(*words, RUN_LOG=log).outcomes().values()) == ["failed"]
        names_run.append(log.read_text().strip())
    assert sorted(names_run) == ["inner", "odd", "odd", "part", "part", "top"]

    assert project.run("--test", "absent", RUN_LOG=log).cell["status"] == "partial"
