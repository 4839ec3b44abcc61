"""Choosing cells and tests: filters, `--fail-fast` and `--last-failed`."""

import pytest
from harness import ANSWER, Project
from snippets import FAILS_WHERE_N_IS_BAD

pytestmark = pytest.mark.no_cover


def test_fail_fast_and_last_failed(tmp_path):
    project = Project(tmp_path, "matrix: {n: [a, bad, c]}", FAILS_WHERE_N_IS_BAD)
    assert project.run("--last-failed").code == 0
    ran = project.run("--fail-fast", "-j1")
    assert (ran.code, list(ran.statuses.values())) == (1, ["passed", "failed", "interrupted"])
    project.run("n=a")
    assert list(project.run("--last-failed").cells) == ["linux-64-gcc-n_bad"]
    assert project.write({"test_a.py": "def test_a(): assert True"}).run("--last-failed").code == 0
    assert "No cell failed" in project.run("--last-failed").out


def test_last_failed_brings_back_the_majority(tmp_path):
    project = Project(
        tmp_path,
        "matrix: {n: [1, 2, 3]}",
        {"test_a.py": "def test_a(cell): cell.agree('x\\udcff', cell.axes['n'] == '3')"},
    )
    assert [project.run(*words).code for words in ([], ["--last-failed"], ["--last-failed"])] == [
        1,
        1,
        1,
    ]


def test_a_named_test_that_does_not_exist_is_no_pass(tmp_path):
    project = Project(
        tmp_path, "suites: {a: tests, b: {command: 'true'}}", ANSWER | {"out.xml": ""}
    )
    assert project.run("--", "tests/test_answer.py::typo").code == 3
    assert project.run("--", "--junitxml", "out.xml").code == 0
