"""pytest suites as a whole: which tests they find, and failures outside any test."""

import os
import sys

import pytest
from harness import ANSWER, MANYCELL, Project

pytestmark = pytest.mark.no_cover

GOOD = "def test_good(): assert True\n"

ABORT = "import os; os.abort()\n"

# A process begins with the peak of the one that started it, so a small one has to start it.
PRINT_PEAK_KILOBYTES = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

BROKEN = {
    "at_import/test_a.py": ABORT,
    "at_import/test_b.py": GOOD,
    "at_import/test_c.py": "import no_such_module\n",
    "at_import/test_d.py": "import time\ntime.sleep(999)\n",
    "in_conftest/conftest.py": ABORT,
    "in_conftest/test_e.py": GOOD,
    "in_fixture/test_f.py": """
        import os, pytest

        @pytest.fixture(scope="session")
        def shared():
            with open("fixture.runs", "a") as file:
                file.write("x")
            os.abort()

        @pytest.mark.parametrize("n", range(20))
        def test_shared(shared, n): assert n >= 0

        def test_without(): assert True
        """,
    "at_exit/test_g.py": """
        import atexit, os
        def test_leaves_a_trap(): assert atexit.register(os.abort)
        """,
}


@pytest.mark.wine
@pytest.mark.parametrize(("system", "workers"), [("linux", 0), ("linux", 2), ("windows", 2)])
def test_crashes_outside_tests_fail_the_cell_and_do_not_loop(tmp_path, system, workers):
    patience = 20 if system == "windows" else 8
    suites = "".join(
        f"  {name}: {{path: {name}, workers: {workers}, collect_timeout: {patience}, keep: fixture.runs}}\n"
        for name in ("at_import", "in_conftest", "in_fixture", "at_exit")
    )
    ran = Project(tmp_path, f"matrix: {{os: {system}}}\nsuites:\n{suites}", BROKEN).run()
    outcomes = ran.outcomes()
    assert [outcomes.get(f"at_import/test_{letter}.py") for letter in "acd"] == [
        "crashed",
        "error",
        "timeout",
    ], ran
    assert (
        outcomes["test_good"]
        == outcomes["test_without"]
        == outcomes["test_leaves_a_trap"]
        == "passed"
    )
    assert {outcomes[f"test_shared[{n}]"] for n in range(20)} == {"crashed", "error"}
    (runs,) = ran.reports.glob("cells/*/files/fixture.runs")
    assert len(runs.read_text()) <= max(workers, 1)
    stages = {stage["name"]: stage.get("message", "") for stage in ran.cell["stages"]}
    assert "crashed at its start: SIGABRT" in stages["test:in_conftest"], ran
    assert "crashed at exit: SIGABRT" in stages["test:at_exit"], ran
    assert ran.code == 1


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("x = 1", "collected no test"),
        (
            "import pytest\ndef test_a(): pytest.exit('enough', 0)\ndef test_b(): assert 1",
            "did not run",
        ),
        ("def test_a(): raise KeyboardInterrupt\ndef test_b(): assert 1", "did not run"),
        ("import threading\ndef test_a(): threading.Timer(999, print).start()", "did not exit"),
    ],
)
def test_an_unfinished_suite_is_never_green(tmp_path, source, reason):
    ran = Project(tmp_path, "suites: {a: {collect_timeout: 8}}", {"test_a.py": source}).run()
    assert (ran.code, ran.cell["status"]) == (1, "failed"), ran
    assert reason in ran.cell["reason"]
    assert int(ran.junit.get("errors")) > 0


def test_a_plugin_that_fails_the_session_fails_the_cell(tmp_path):
    conftest = (
        "def pytest_sessionfinish(session):\n    print('FAIL coverage')\n    session.exitstatus = 1"
    )
    ran = Project(tmp_path, "matrix:", {"test_a.py": GOOD, "conftest.py": conftest}).run()
    assert ran.code == 1
    assert "FAIL coverage" in ran.cell["reason"]


def test_the_users_own_filter_may_empty_a_suite(tmp_path):
    files = {"a/test_a.py": GOOD, "b/test_b.py": "def test_other(): assert True"}
    project = Project(tmp_path, "suites: {a: a, b: b}", files)
    some = project.run("--", "-k", "other")
    none = project.run("--", "-m", "gpu")
    assert (some.code, some.outcomes()) == (0, {"test_other": "passed"})
    assert (none.code, none.cell["status"]) == (3, "partial")
    assert project.run("--", "a/test_a.py::test_good").outcomes() == {"test_good": "passed"}
    assert "unrecognized arguments: --nonsense" in project.run("--", "--nonsense").cell["reason"]


def test_a_suite_that_skips_itself_is_partial(tmp_path):
    files = {"a/test_a.py": GOOD, "b/test_b.py": "import pytest; pytest.importorskip('absent')"}
    project = Project(tmp_path, "suites: {a: a, b: b}", files)
    ran = project.run()
    assert (ran.code, ran.cell["status"]) == (0, "partial")
    assert "absent" in ran.cell["reason"]
    assert project.run("--strict").code == 3


@pytest.mark.quick
def test_benchmarks_are_measured_despite_addopts(tmp_path):
    files = {
        "pytest.ini": "[pytest]\naddopts = -n 4 --benchmark-disable --benchmark-max-time=0.01",
        "test_a.py": "def test_sum(benchmark):\n    benchmark.extra_info['bytes'] = 8\n    benchmark(sum, [1])",
    }
    project = Project(tmp_path, "suites: {speed: {kind: benchmark}}", files)
    (measured,) = project.run().cell["benchmarks"]
    assert measured["rates"]["GB/s"] == pytest.approx(8e-9 / measured["median_seconds"])
    ran = project.write({"test_a.py": GOOD}).run()
    assert ran.code == 1
    assert "measured nothing" in ran.cell["reason"]


def test_output_of_400_megabytes_costs_less_memory_than_that(tmp_path):
    source = """
        import os
        def test_shouts():
            print("the head")
            for _ in range(400):
                os.write(1, b"x" * (1 << 20))
            print("the tail")
            assert 0
        """
    project = Project(tmp_path, "matrix:", {"test_a.py": source})
    ran = project.run(program=(sys.executable, "-c", PRINT_PEAK_KILOBYTES, *MANYCELL))
    assert int(ran.out.split()[-1]) < 300_000
    output = ran.tests()["test_shouts"]["output"]
    assert output.startswith("the head")
    assert output.endswith("the tail\n")
    assert (
        sum(file.stat().st_size for file in tmp_path.glob(".manycell/cells/*/suites/**/*.*")) < 1e6
    )


def test_the_projects_own_pytest_setup_works_and_its_tree_stays_clean(tmp_path):
    files = {
        "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["checks"]\npython_files = ["check_*.py"]\n'
        'addopts = "-p helper --strict-markers --doctest-modules"\npythonpath = ["."]',
        "helper.py": "import pytest\n@pytest.fixture\ndef five(): return 5",
        "checks/conftest.py": "import pytest\n@pytest.fixture\ndef six(five): return five + 1",
        "checks/check_a.py": '''
            """>>> 1 + 1
            2
            """
            import unittest, pytest
            def test_fixtures(six, capsys, mocker):
                print(six)
                assert capsys.readouterr().out == "6\\n"
            @pytest.mark.xfail(reason="known")
            def test_known(): assert 0
            class Old(unittest.TestCase):
                def test_parts(self):
                    for n in (1, 0, 2):
                        with self.subTest(n): self.assertTrue(n)
                @unittest.skip("no")
                def test_skipped(self): self.fail()
            ''',
    }
    project = Project(tmp_path, "deps: [pytest-mock]", files).commit()
    ran = project.run()
    assert list(ran.outcomes().values()) == ["passed", "passed", "xfailed", "failed", "skipped"], (
        ran
    )
    assert project.git("status", "--porcelain", "--ignored").split() == [
        "!!",
        ".manycell/",
        "!!",
        "reports/",
    ]


def test_the_projects_testpaths_count(tmp_path):
    files = {
        "pytest.ini": "[pytest]\ntestpaths = tests more",
        "more/test_b.py": "import pytest\n@pytest.mark.xfail(reason=None)\ndef test_known(): assert 0\ndef test_b(): assert 0",
    }
    ran = Project(tmp_path, "matrix:", ANSWER | files).run()
    assert list(ran.outcomes().values()) == ["passed", "xfailed", "failed"]


def test_pytest_remembers_nothing_that_hides_a_failure(tmp_path):
    tests = "from value import V\ndef test_a(): assert V == 1\ndef test_b(): assert V == 0"
    files = {"pytest.ini": "[pytest]\naddopts = --lf", "tests/test_a.py": tests}
    project = Project(tmp_path, "{}", files)
    for value, failing in ((0, "test_a"), (1, "test_b")):
        project.write({"tests/value.py": f"V = {value}"})
        os.utime(tmp_path / "tests/value.py", (1e9, 1e9))
        assert project.run().outcomes() == {
            "test_a": "passed",
            "test_b": "passed",
            failing: "failed",
        }


@pytest.mark.parametrize("workers", [0, 2])
def test_suites_that_replace_the_file_system_or_have_changing_ids(tmp_path, workers):
    test = """
        import os, uuid, pytest
        from unittest import mock
        def test_fake(fs): assert not os.path.exists(__file__)
        def test_fake_fails(fs): assert os.path.exists(__file__)
        @pytest.fixture(scope="class")
        def faked(fs_class): return fs_class
        class TestFaked:
            def test_one(self, faked): assert faked
            def test_two(self, faked): assert faked
        @pytest.fixture(scope="class")
        def mocked():
            with mock.patch("os.write"), mock.patch("os.getpid"), mock.patch("os.lseek"), mock.patch("os.path.exists"), mock.patch("builtins.open"), mock.patch("json.dumps"):
                yield
        class TestMocked:
            def test_three(self, mocked): assert os.path.exists("absent")
            def test_four(self, mocked): assert os.getpid()
        def test_closes(): os.close(1); os.close(2)
        def test_crashes(): os.abort()
        @pytest.mark.parametrize("name", [uuid.uuid4().hex for _ in range(3)])
        def test_random(name): assert name
        """
    matrix = f"deps: [pyfakefs]\nsuites: {{a: {{workers: {workers}}}}}"
    ran = Project(tmp_path, matrix, {"test_a.py": test}).run()
    outcomes = ran.outcomes()
    assert (outcomes.pop("test_fake_fails"), outcomes.pop("test_crashes")) == (
        "failed",
        "crashed",
    ), ran
    assert list(outcomes.values()) == ["passed"] * 9, ran
    assert ran.tests()["test_fake_fails"]["location"] == "test_a.py:4"
    assert ran.cell["reason"] == "1 test failed, 1 test crashed"
