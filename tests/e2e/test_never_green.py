"""Roundabout ways in which a failure could be taken for a pass."""

import pytest
from harness import ANSWER, Project, eventually

CHECKS = """
    cmake_minimum_required(VERSION 3.21)
    project(demo C)
    enable_testing()
    file(GLOB sources */*.c)
    foreach(source ${sources})
      get_filename_component(folder ${source} DIRECTORY)
      get_filename_component(name ${folder} NAME)
      add_executable(${name} ${source})
      set_target_properties(${name} PROPERTIES OUTPUT_NAME check RUNTIME_OUTPUT_DIRECTORY ${name}-out)
      add_test(NAME ${name} COMMAND ${name})
    endforeach()
    """
GOOD, BAD = (f"int main(void) {{ return {code}; }}" for code in (0, 1))


def test_hiding_passwords_merges_no_tests(tmp_path):
    test = "import pytest\n@pytest.mark.parametrize('url', ['http://bad@h/', 'http://ok@h/'])\ndef test_a(url): assert 'ok' in url"
    ran = Project(tmp_path, "pass_env: TOKEN", {"test_a.py": test}).run(TOKEN="secret")
    assert list(ran.outcomes().values()) == ["failed", "passed"]


def test_a_local_dependency_follows_its_sources(tmp_path):
    files = {
        "h/setup.py": "from setuptools import setup; setup(name='h', py_modules=['helper'])",
        "h/helper.py": "V = 1",
    }
    project = Project(
        tmp_path,
        "deps: [./h]",
        files | {"tests/test_a.py": "import helper\ndef test_a(): assert helper.V == 1"},
    )
    assert project.run().code == 0
    ran = project.write({"h/helper.py": "V = 22"}).run()
    assert (ran.code, ran.tests()["test_a"]["message"].partition("\n")[0]) == (
        1,
        "assert 22 == 1",
    ), ran


@pytest.mark.parametrize(("ending", "outcome"), [("os.abort()", "crashed"), ("assert 0", "error")])
def test_a_retry_hides_no_shared_teardown(tmp_path, ending, outcome):
    test = f"import os, pytest\n@pytest.fixture(scope='session')\ndef shared():\n    yield 1\n    {ending}\ndef test_a(shared): assert shared\ndef test_z(): assert True"
    ran = Project(tmp_path, "suites: {a: {retries: 1}}", {"test_a.py": test}).run()
    assert (ran.code, ran.outcomes()) == (1, {"test_a": "passed", "test_z": outcome}), ran


def test_a_commands_retry_can_fail_in_a_new_way(tmp_path):
    script = """
        if [ -e again ]; then a= b='<failure/>'; else a='<failure/>' b=; fi
        touch again
        echo "<testsuite><testcase name='a'>$a</testcase><testcase name='b'>$b</testcase></testsuite>" > "$MANYCELL_JUNIT"
        exit 1
        """
    ran = Project(
        tmp_path, "suites: {s: {command: sh run.sh, retries: 1}}", {"run.sh": script}
    ).run()
    assert ran.outcomes() == {"a": "flaky", "b": "failed"}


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


def test_changed_sees_namesakes_new_files_and_sources_that_a_command_reads(tmp_path):
    matrix = """suites: {native: {kind: ctest}, lint: {command: sh -c "! grep TODO a/one.c"}}"""
    project = Project(
        tmp_path, matrix, {"CMakeLists.txt": CHECKS, "a/one.c": GOOD, "b/two.c": GOOD}
    )
    for name, text in (("b/two.c", BAD), ("a/one.c", GOOD + " // TODO"), ("c/new.c", BAD)):
        assert project.run("--changed").code == 0
        assert project.write({name: text}).run("--changed").code == 1
        project.write({name: GOOD})


def test_a_stray_cmake_cache_hides_no_suite(tmp_path):
    project = Project(tmp_path, "matrix:", ANSWER | {"tests/CMakeCache.txt": ""})
    assert project.run("--changed").code == 0
    project.edit("tests/test_answer.py", "42", "41")
    assert project.run("--changed").code == 1


def test_the_projects_testpaths_count(tmp_path):
    files = {
        "pytest.ini": "[pytest]\ntestpaths = tests more",
        "more/test_b.py": "import pytest\n@pytest.mark.xfail(reason=None)\ndef test_known(): assert 0\ndef test_b(): assert 0",
    }
    ran = Project(tmp_path, "matrix:", ANSWER | files).run()
    assert list(ran.outcomes().values()) == ["passed", "xfailed", "failed"]


def test_a_named_test_that_does_not_exist_is_no_pass(tmp_path):
    project = Project(
        tmp_path, "suites: {a: tests, b: {command: 'true'}}", ANSWER | {"out.xml": ""}
    )
    assert project.run("--", "tests/test_answer.py::typo").code == 3
    assert project.run("--", "--junitxml", "out.xml").code == 0


def test_a_cell_that_waits_for_another_run_holds_up_no_benchmark(tmp_path):
    test = f"def test_a(benchmark, cell):\n    benchmark.pedantic(int)\n    open('{tmp_path}/' + cell.axes['n'], 'w').close()"
    project = Project(
        tmp_path, "matrix: {n: [a, b]}\nsuites: {s: {kind: benchmark}}", {"test_a.py": test}
    )
    holder = project.start(
        "exec", "n=b", "--", "sh", "-c", "touch held; until [ -e a ]; do sleep 0.1; done"
    )
    eventually((tmp_path / "held").exists)
    assert project.finish(project.start("run"), timeout=90).code == 0
    assert project.finish(holder, timeout=60).code == 0
