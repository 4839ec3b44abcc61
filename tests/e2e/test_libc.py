"""The axis `libc`: musl, and old versions of glibc."""

import pytest
from harness import Project

# The second would only wait for the Python that the first builds.
pytestmark = pytest.mark.xdist_group("musl")

CMAKE = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C CXX)
    add_library(demo SHARED demo.c more.cpp)
    target_link_libraries(demo m)
    add_executable(tool tool.c)
    target_link_libraries(tool demo)
    enable_testing()
    add_test(NAME tool COMMAND sh -c ./tool)
    """

SOURCE = """
    #include <stdio.h>
    int peek(volatile int *at) { return *at; }
    #ifdef __GLIBC__
    #include <gnu/libc-version.h>
    const char *running_on(void) { return gnu_get_libc_version(); }
    #else
    const char *running_on(void) { return "musl"; }
    #endif
    """

MORE = """
    #include <stdexcept>
    #include <string>
    extern "C" int answer() {
        try { throw std::runtime_error("42"); }
        catch (const std::exception &error) { return std::stoi(error.what()); }
    }
    """

TOOL = """
    #include <stdio.h>
    int answer(void);
    const char *running_on(void);
    int main(void) { printf("%s", running_on()); return answer() != 42; }
    """

PYTESTS = """
    import ctypes, hashlib, lzma, os, sqlite3, ssl, subprocess, sys, zlib
    def test_library(cell):
        library = cell.load("demo")
        library.running_on.restype = ctypes.c_char_p
        print(library.running_on().decode(), end="")
        assert library.answer() == 42
    def test_the_hosts_programs(): subprocess.run(["ls"], check=True, capture_output=True)
    def test_crash(cell): cell.load("demo").peek(8)
    """

FILES = {"CMakeLists.txt": CMAKE, "demo.c": SOURCE, "more.cpp": MORE, "tool.c": TOOL}


def test_each_cell_builds_against_its_library_and_runs_on_it(tmp_path):
    matrix = """
        matrix: {libc: [musl, glibc-2.17, glibc-2.28]}
        suites: {unit: test_a.py, native: {kind: ctest}}
        """
    ran = Project(tmp_path / "a project", matrix, FILES | {"test_a.py": PYTESTS}).run()
    for ending, name in (("musl", "musl"), ("glibc2.17", "2.17"), ("glibc2.28", "2.28")):
        tests = ran.tests(cell := f"linux-64-gcc-{ending}")
        assert list(ran.outcomes(cell).values()) == ["passed", "passed", "crashed", "passed"], ran
        assert tests["test_library"]["output"] == tests["tool"]["output"].strip() == name
        assert ran.cells[cell]["facts"]["c_runtime"].endswith(name)
        assert tests["test_crash"]["message"] == "SIGSEGV in peek (libdemo.so)"
