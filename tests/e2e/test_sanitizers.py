"""Real sanitizers on planted faults: each fails its own test, with its line, and no other."""

import pytest
from harness import Project

SOURCE = """
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
int next(int n) { return n + 1; } /* overflow */
int peek(int at) {
    volatile size_t size = 5;
    volatile char *bytes = calloc(size, 1);
    int byte = bytes[at]; /* past the end */
    free((void *)bytes);
    return byte;
}
void *make(void) { return strdup("a handle"); } /* leak */
void drop(void *handle) { free(handle); }
static volatile int count;
static void *PyDemo_bump(void *unused) { count++; return unused; } /* race */
int race(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, PyDemo_bump, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    return 0;
}
int poke(volatile int *at) { return *at; } /* segv */
"""
TOOL = """
#include <limits.h>
#include <stdlib.h>
#include <string.h>
int next(int), peek(int), race(void), poke(int *);
void *make(void);
int main(int count, char **words) {
    if (!strcmp(words[1], "overflow")) next(INT_MAX);
    if (!strcmp(words[1], "past_the_end")) peek(5);
    if (!strcmp(words[1], "race")) race();
    if (!strcmp(words[1], "segv")) poke((int *)16);
    for (int i = 0; i < 9 && !strcmp(words[1], "leak"); i++) make();
    return 0;
}
"""
FAULTS = ["overflow", "past_the_end", "race", "leak", "clean"]
CMAKE = f"""
cmake_minimum_required(VERSION 3.21)
project(demo C)
add_library(demo SHARED src/demo.c)
target_link_libraries(demo pthread)
add_executable(tool tool.c)
target_link_libraries(tool demo)
enable_testing()
foreach(fault {" ".join(FAULTS)})
  add_test(NAME ${{fault}} COMMAND tool ${{fault}})
endforeach()
"""
PYTESTS = """
import ctypes, os, subprocess, sys, pytest
KEPT = []
@pytest.fixture(scope="session")
def demo(cell):
    library = cell.load("demo")
    library.make.restype, library.drop.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    return library
@pytest.fixture(scope="session")
def handle(demo):
    yield (made := demo.make())
    demo.drop(made)
def test_fixture(handle): pass
def test_kept(demo): KEPT.append(demo.make())
def test_leak(demo, handle): demo.make()
def test_clean(demo, handle): assert (demo.next(1), demo.peek(4)) == (2, 0)
def test_overflow(demo): demo.next(2**31 - 1)
def test_same_overflow(demo): demo.next(2**31 - 1)
def test_past_the_end(demo): demo.peek(5)
def test_race(demo): demo.race()
def test_same_race(demo): demo.race()
def test_in_child():
    for fault in ("overflow", "past_the_end", "race"):
        subprocess.run([os.environ["MANYCELL_LIB_DIR"] + "/tool", fault], env={}, capture_output=True)
def test_shell(): assert subprocess.check_output("echo ${LD_PRELOAD:-none}", shell=True) != b""
"""
FILES = {"CMakeLists.txt": CMAKE, "src/demo.c": SOURCE, "tool.c": TOOL, "tests/test_a.py": PYTESTS}
BOTH = "suites: {unit: {path: tests, workers: 2}, native: {kind: ctest}}"


def line_of(mark):
    lines = SOURCE.lstrip().splitlines()
    return next(f"src/demo.c:{n}" for n, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def blamed(ran, cell=None):
    tests = ran.tests(cell)
    return {
        name: test.get("native_location", test["outcome"])
        for name, test in tests.items()
        if test["outcome"] != "passed"
    }


def expected(*, ubsan=False, memory=False, leaks=False, tsan=False, pytest=True):
    found = {}
    if tsan:
        found |= dict.fromkeys(["race", "test_race", "test_same_race", "test_in_child"], "race")
    if memory:
        found |= dict.fromkeys(
            ["past_the_end", "test_past_the_end", "test_in_child"], "past the end"
        )
    if ubsan:
        found |= dict.fromkeys(["overflow", "test_overflow", "test_same_overflow"], "overflow")
        found.setdefault("test_in_child", "overflow")
    if leaks:
        found |= dict.fromkeys(["leak", "test_leak"], "leak")
    return {name: line_of(mark) for name, mark in found.items() if pytest or "test_" not in name}


@pytest.mark.bits32
@pytest.mark.parametrize(
    ("axes", "finds"),
    [
        ("compiler: gcc, sanitizer: asan+ubsan", "ubsan memory leaks"),
        ("compiler: clang, sanitizer: asan+ubsan", "ubsan memory leaks"),
        ("compiler: gcc, sanitizer: tsan", "tsan"),
        ("compiler: clang, sanitizer: tsan", "tsan"),
        ("bits: 32, sanitizer: asan+ubsan", "ubsan memory leaks"),
    ],
)
def test_each_fault_fails_its_own_test(tmp_path, axes, finds):
    ran = Project(tmp_path / "a project", f"matrix: {{{axes}}}\n{BOTH}", FILES).run()
    wanted = expected(**dict.fromkeys(finds.split(), True))
    found = blamed(ran)
    # The child has two faults for these.
    assert found.pop("test_in_child") in (wanted.pop("test_in_child"), line_of("overflow")), ran
    assert found == wanted, ran
    assert len(ran.tests()) == 16
    named = axes.rpartition(" ")[2].split("+")
    assert ran.cell["facts"]["sanitizers"] == named


@pytest.mark.bits32
@pytest.mark.qemu
def test_other_targets(tmp_path):
    matrix = """
        matrix:
          include:
            - {bits: 32, compiler: clang, sanitizer: asan+ubsan}
            - {arch: aarch64, sanitizer: asan+ubsan}
            - {arch: s390x, sanitizer: ubsan}
        suites: {native: {kind: ctest}}
        """
    ran = Project(tmp_path, matrix, FILES).run()
    assert [blamed(ran, cell) for cell in ran.cells] == [
        expected(ubsan=True, memory=True, leaks=True, pytest=False),
        expected(ubsan=True, memory=True, pytest=False),
        expected(ubsan=True, pytest=False),
    ], ran


def test_valgrind(tmp_path):
    """Each start of pytest takes it many seconds, so this has few."""
    project = Project(tmp_path, f"matrix: {{sanitizer: valgrind}}\n{BOTH}", FILES)
    names = ["*test_fixture", "*past_the_end", "leak", "clean"]
    ran = project.run(*(f"--test={name}" for name in names))
    wanted = expected(memory=True, leaks=True)
    assert blamed(ran) == {
        name: wanted[name] for name in ("test_past_the_end", "past_the_end", "leak")
    }, ran
    assert len(ran.tests()) == 5


MAKEFILE = "all: tool\ntool: tool.c src/demo.c\n\tgcc -O1 -s -o $@ $^ -pthread\ncheck: tool\n\t./tool overflow 2> /dev/null || true\n"
MESON = """
project('demo', 'c')
tool = executable('tool', 'tool.c', 'src/demo.c', dependencies: dependency('threads'))
foreach fault : ['overflow', 'clean']
  test(fault, tool, args: fault)
endforeach
"""
AUTOTOOLS = {
    "configure.ac": "AC_INIT([demo], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\nAC_OUTPUT([Makefile])\n",
    "Makefile.am": "noinst_PROGRAMS = tool\ntool_SOURCES = tool.c src/demo.c\nLDADD = -lpthread\nLOG_COMPILER = sh\nTESTS = overflow.sh clean.sh\n",
    "overflow.sh": "./tool overflow",
    "clean.sh": "./tool clean",
}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("files", "suite", "guilty", "count"),
    [
        ({"Makefile": MAKEFILE}, "kind: make", "native", 1),
        ({"meson.build": MESON}, "kind: meson", "overflow", 2),
        (AUTOTOOLS, "kind: make", "overflow.sh", 2),
        ({"CMakeLists.txt": CMAKE}, "command: [tool, overflow]", "native", 1),
    ],
    ids=["make", "meson", "autotools", "command"],
)
def test_every_build_system_and_kind_of_suite(tmp_path, files, suite, guilty, count):
    matrix = f"matrix: {{sanitizer: ubsan}}\nsuites: {{native: {{{suite}}}}}"
    ran = Project(tmp_path, matrix, {"src/demo.c": SOURCE, "tool.c": TOOL} | files).run()
    assert (blamed(ran), len(ran.tests())) == ({guilty: line_of("overflow")}, count), ran


def test_a_sanitizer_in_the_users_own_flags_is_heard_too(tmp_path):
    matrix = f"build: {{cflags: -g -fsanitize=undefined, ldflags: -fsanitize=undefined}}\n{BOTH}"
    ran = Project(tmp_path, matrix, FILES).run("--test=*overflow", "--test=*clean")
    wanted = dict.fromkeys(["test_overflow", "test_same_overflow", "overflow"], line_of("overflow"))
    assert (blamed(ran), len(ran.tests())) == (wanted, 5), ran


@pytest.mark.parametrize(
    "rules",
    [
        "all:\ncheck:\n\t$(CC) -fsanitize=undefined -o t tool.c demo.c\n\t./t overflow\n",
        "t:\n\t$(CC) -fsanitize=address,undefined -o t tool.c demo.c\ncheck:\n\t./t overflow 2> out\n",
    ],
    ids=["compiled by the suite", "beside asan"],
)
def test_a_makefiles_own_ubsan_ends_the_program(tmp_path, rules):
    files = {"Makefile": rules, "demo.c": SOURCE, "tool.c": TOOL}
    ran = Project(tmp_path, "suites: {native: {kind: make}}", files).run()
    assert ran.outcomes() == {"native": "failed"}, ran
    assert "Error 1" in ran.tests()["native"]["output"]


def test_ctests_of_one_name_have_their_own_reports(tmp_path):
    files = FILES | {
        "CMakeLists.txt": f"{CMAKE}add_subdirectory(more)",
        "more/CMakeLists.txt": "add_test(NAME clean COMMAND tool overflow)",
    }
    matrix = "matrix: {sanitizer: ubsan}\nsuites: {native: {kind: ctest}}"
    ran = Project(tmp_path, matrix, files).run("--test=clean*")
    assert (blamed(ran), len(ran.tests())) == ({"clean (2)": line_of("overflow")}, 2), ran


def test_the_users_suppressions_hold(tmp_path):
    files = FILES | {"known.supp": "leak:make\n"}
    project = Project(tmp_path, f"matrix: {{sanitizer: asan}}\n{BOTH}", files)
    ran = project.run("--test=*leak", LSAN_OPTIONS="suppressions=known.supp")
    assert ran.outcomes() == {"test_leak": "passed", "leak": "passed"}, ran
    ran = project.run("--test=test*leak", LSAN_OPTIONS="log_path=mine")
    assert ran.outcomes() == {"test_leak": "failed"}, ran
    ran = project.run("--test=*leak", LSAN_OPTIONS="suppressions=absent.supp")
    assert "Correct `suppressions` in LSAN_OPTIONS" in ran.cell["reason"], ran


EXTENSION = """
#include <Python.h>
static PyObject *fresh(PyObject *self, PyObject *unused) { return PyBytes_FromStringAndSize("leaks", 5); }
static PyObject *lose(PyObject *self, PyObject *unused) { return fresh(self, unused) ? PyLong_FromLong(1) : NULL; }
static PyMethodDef methods[] = {{"fresh", fresh, METH_NOARGS}, {"lose", lose, METH_NOARGS}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "demo", NULL, -1, methods};
PyMODINIT_FUNC PyInit_demo(void) { return PyModule_Create(&module); }
"""


def test_an_extension_that_loses_a_reference(tmp_path):
    files = {
        "demo.c": EXTENSION,
        "setup.py": "from setuptools import *\nsetup(name='demo', ext_modules=[Extension('demo', ['demo.c'])])",
        "tests/test_a.py": "import demo\ndef test_fresh(): demo.fresh()\ndef test_lose(): [demo.lose() for _ in 'abc']",
    }
    ran = Project(tmp_path, "matrix: {sanitizer: asan+ubsan}", files).run()
    assert (blamed(ran), len(ran.tests())) == ({"test_lose": "demo.c:2"}, 2), ran


def test_a_partial_link_gets_no_copy_of_clangs_sanitizer(tmp_path):
    files = {
        "t.c": "#include <stdlib.h>\nint main(int n, char **_) { return ((volatile char *)malloc(1))[n]; }",
        "Makefile": "t: t.c\n\t$(CC) -r -nostdlib t.c -o all.o\n\t$(CC) all.o -o t",
    }
    matrix = "matrix: {compiler: clang, sanitizer: asan}\nsuites: {a: {command: t}}"
    ran = Project(tmp_path, matrix, files).run()
    assert "heap-buffer-overflow" in ran.tests()["a"]["message"], ran
