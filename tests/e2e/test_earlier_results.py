"""Rerun commands, and what the reports and `explain` know after a run of some cells or tests."""

import re
import shlex
import signal

import pytest
from harness import Project, eventually

pytestmark = pytest.mark.no_cover
WARNS = "import warnings\ndef test_warns(): warnings.warn('old')\ndef test_other(): pass"
MASK = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(t C)\nadd_executable(t t.c)\nenable_testing()\nadd_test(NAME wide COMMAND t)\nadd_test(NAME wide::too COMMAND true)",
    "t.c": "volatile long n = 100000;\nint main(void) {\n  long long square = n * n;\n  return square != 10000000000LL;\n}\n",
}


def read_rerun(ran):
    return shlex.split(re.search(r"rerun: manycell (.*)", ran.out)[1])


def test_the_printed_command_fails_as_the_run_did_and_a_pass_without_it_is_no_fix(tmp_path):
    project = Project(tmp_path, "matrix: {n: [1, 2]}", {"test_a.py": WARNS})
    first = project.run("--reports", "out", "--", "-k", "test", "-W", "error")
    again = project.call(*read_rerun(first))
    assert (again.reports.name, again.outcomes()) == ("out", {"test_warns": "failed"})
    plain = project.run("n=1", "--reports", "out")
    assert plain.code == 0 and "Earlier failures in linux-64-gcc-n_2 were" in plain.out
    assert "fixed" not in (plain.reports / "summary.md").read_text()


def test_a_secret_among_pytests_options_is_not_stored(tmp_path):
    secret = "k9Qz7LmW2xVb8RtY"
    project = Project(tmp_path, "matrix: {n: [1, 2]}\npass_env: [API_TOKEN]", {"test_a.py": WARNS})
    for cell in ("n=1", "n=2"):
        ran = project.run(
            cell, "--", "-Werror", "-o", f"junit_suite_name={secret}", API_TOKEN=secret
        )
    assert "junit_suite_name=[$API_TOKEN]" in read_rerun(ran)
    stored = [file for file in ran.reports.rglob("*") if file.is_file()]
    assert ran.reports / "history/earlier.json" in stored
    assert [file for file in stored if secret in file.read_text()] == []


@pytest.mark.bits32
def test_explain_takes_an_earlier_failure_and_compares_it_with_an_earlier_pass(tmp_path):
    matrix = "matrix: {include: [{bits: 32}, {bits: 64}, {os: windows, compiler: msvc}]}\nsuites: {native: {kind: ctest}}"
    project = Project(tmp_path, matrix, MASK).commit()
    again = project.call(*read_rerun(project.run()))
    assert [test["id"] for test in again.cell["tests"]] == ["wide"]
    assert "warning" not in project.run("*msvc").out

    explained = project.call("explain")
    assert explained.code == 0 and "t.c:3" in explained.out
    assert "passes in linux-64-gcc" in explained.out and "are earlier ones" in explained.out
    assert (list(explained.cells), explained.findings) == (["windows-64-msvc"], "")
    project.run("bits=64")
    assert '"location":"t.c:3"' in (tmp_path / "reports/index.html").read_text()


def test_a_module_that_cannot_be_imported_does_not_fail_the_rerun_of_another_test(tmp_path):
    project = Project(tmp_path, "{}", {"test_a.py": WARNS, "test_b.py": "import nothing"})
    ran = project.run("--", "test_a.py::test_other")
    assert (ran.code, ran.outcomes()) == (0, {"test_other": "passed"})
    assert project.run("--", "test_b.py").outcomes() == {"test_b.py": "error"}


def test_ctrl_c_keeps_the_results_that_the_run_did_not_reach_and_a_whole_run_leaves_none(tmp_path):
    script = 'if [ -n "$STARTED" ]; then touch "$STARTED"; sleep 60; fi; echo odd; false'
    matrix = "matrix: {n: [1, 2]}\npass_env: [STARTED]\nsuites: {s: {command: [sh, t.sh]}}"
    project = Project(tmp_path / "project", matrix, {"t.sh": script})
    project.run()
    process = project.start("run", "-j1", STARTED=tmp_path / "started")
    eventually((tmp_path / "started").exists)
    process.send_signal(signal.SIGINT)
    interrupted = project.finish(process)
    assert "Earlier failures in linux-64-gcc-n_1, linux-64-gcc-n_2 were" in interrupted.out
    assert len(list(interrupted.reports.glob("cells/*/earlier-*.log"))) == 2

    assert list(project.run().reports.rglob("earlier*")) == []
