"""Tests that crash, hang and shout: natively, with xdist and under Wine."""

import pytest
from harness import CMAKE, Project

LIBRARY = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int *volatile nowhere;
void segfault(void) { printf("about to fault"); *nowhere = 1; }
void give_up(void) { abort(); }
void illegal(void) { __builtin_trap(); }
void leave(void) { exit(0); }
void hang(void) { for (;;) sleep(1); }
void say(void) { printf("buffered in C"); }
"""
TESTS = r"""
import ctypes, os, signal, sys
from pathlib import Path
import pytest

def runs(name):
    with open(f"{name}.runs", "a") as file:
        file.write(f"{os.getpid()}\n")
    return len(Path(f"{name}.runs").read_text().split())

def test_first(): assert runs("first")
def test_fails(): assert 1 == 2
def test_exit_0(cell): cell.load("demo").leave()
def test_segfault(cell): cell.load("demo").segfault()
def test_middle(): assert runs("middle")
def test_abort(cell): cell.load("demo").give_up()
def test_illegal(cell): cell.load("demo").illegal()
def test_os_exit(): os._exit(0)
def test_killed(): os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
def test_hang_with_the_gil(cell): ctypes.PyDLL(cell.load("demo")._name).hang()
def test_printf(cell): cell.load("demo").say()

@pytest.mark.parametrize("_", [0], ids=["<&é>"])
def test_noise(_):
    os.write(1, b"nul\x00 \x1b[31mred\x1b[0m bad\xff ]]>")
    raise ValueError("\x00\x1b[0m\udcff")

def test_last(): assert runs("last")
"""


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(("linux", 0), id="linux", marks=pytest.mark.xdist_group("linux")),
        pytest.param(("linux", 2), id="xdist", marks=pytest.mark.xdist_group("xdist")),
        pytest.param(
            ("windows", 0), id="wine", marks=[pytest.mark.xdist_group("wine"), pytest.mark.wine]
        ),
    ],
)
def ran(request, tmp_path_factory):
    system, workers = request.param
    matrix = f"matrix: {{os: {system}}}\nsuites: {{all: {{timeout: 6, workers: {workers}}}}}"
    files = {"CMakeLists.txt": CMAKE, "demo.c": LIBRARY, "test_all.py": TESTS}
    project = Project(tmp_path_factory.mktemp("misbehaving"), matrix, files)
    outcome = project.run()
    outcome.project = project
    outcome.windows = system == "windows"
    return outcome


def test_every_test_has_its_own_outcome(ran):
    crashed = ["exit_0", "segfault", "abort", "illegal", "os_exit", "killed"]
    assert ran.outcomes() == {
        **{f"test_{name}": "crashed" for name in crashed},
        **{f"test_{name}": "passed" for name in ("first", "middle", "printf", "last")},
        "test_fails": "failed",
        "test_noise[<&\\xe9>]": "failed",
        "test_hang_with_the_gil": "timeout",
    }, ran
    assert (ran.code, ran.cell["status"]) == (1, "failed")
    assert not [stage for stage in ran.cell["stages"] if stage.get("message")], ran


def test_the_others_run_exactly_once(ran):
    counts = [len(file.read_text().split()) for file in ran.project.in_copies("*.runs")]
    assert counts == [1, 1, 1]


def test_a_crash_is_named_with_its_native_function(ran):
    tests = ran.tests()
    fault, trap = (
        ("STATUS_ACCESS_VIOLATION", "STATUS_ILLEGAL") if ran.windows else ("SIGSEGV", "SIGILL")
    )
    assert fault in tests["test_segfault"]["message"]
    assert "in segfault (libdemo." in tests["test_segfault"]["message"]
    assert trap in tests["test_illegal"]["message"]
    assert "SIGABRT" in tests["test_abort"]["message"]
    assert "exit(0)" in tests["test_exit_0"]["message"]
    assert ran.windows or "SIGKILL" in tests["test_killed"]["message"]


@pytest.mark.parametrize(
    "name", ["segfault", "abort", "illegal", "exit_0", "os_exit", "hang_with_the_gil"]
)
def test_the_python_stack_is_kept(ran, name):
    test = ran.tests()[f"test_{name}"]
    assert f"in test_{name}" in test["details"]
    assert test["location"].startswith("test_all.py:")


def test_output_of_c_reaches_the_record(ran):
    assert "about to fault" in ran.tests()["test_segfault"]["output"]
    assert ran.tests()["test_printf"]["output"] == "buffered in C"


def test_any_bytes_give_valid_readable_xml(ran, junit_schema):
    junit_schema.validate(ran.reports / "junit.xml")
    case = next(case for case in ran.junit.iter("testcase") if "noise" in case.get("name"))
    assert case.findtext("system-out") == r"nul\x00 red bad\xff ]]>"


def test_nothing_is_left_running(ran):
    assert ran.project.processes() == []


THREADS = """
import threading, time, pytest

def descend(depth):
    return depth and descend(depth - 1)

def keep_busy():
    while True:
        descend(600)

@pytest.mark.parametrize("attempt", range(8))
def test_beside_a_busy_thread(cell, attempt):
    library = cell.load("demo")
    threading.Thread(target=keep_busy, daemon=True).start()
    library.give_up_soon()

def test_on_a_native_thread(cell):
    cell.load("demo").give_up_elsewhere()
"""
ABORTS = """
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
static void *give_up(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    abort();
}
void give_up_soon(void) { usleep(20000); abort(); }
void give_up_elsewhere(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, give_up, NULL);
    pthread_join(thread, NULL);
}
"""


def test_a_crash_among_threads_keeps_its_signal_and_the_tests_line(tmp_path):
    files = {"CMakeLists.txt": CMAKE, "demo.c": ABORTS, "test_all.py": THREADS}
    ran = Project(tmp_path, "suites: {all: {}}", files).run()
    found = [("SIGABRT" in test["message"], test["location"]) for test in ran.tests().values()]
    assert sorted(found) == [(True, "test_all.py:14")] * 8 + [(True, "test_all.py:17")], ran
