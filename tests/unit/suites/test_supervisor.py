"""The supervisor and the plugin with a real pytest, but with no toolchain and no virtualenv."""

import sys

import pytest

from manycell.model.failures import Failure, FailureKind
from manycell.plugin import protocol
from manycell.suites.supervisor.journals import JournalReader


def outcomes(tests):
    return {name: test.outcome for name, test in tests.items()}


def test_each_test_has_its_own_fate_and_the_rest_still_run(run_suite):
    source = """
        import os, time, pytest
        def test_abort(): print("last words"); os.abort()
        def test_exit(): os._exit(0)
        def test_hang(): time.sleep(99)
        def test_fail(): assert 1 == 2
        def test_skip(): pytest.skip("why")
        def test_pass(cell): assert cell.axes["os"] == "linux"
        """
    conclusion, tests = run_suite({"test_a.py": source}, timeout=1.5)
    assert list(outcomes(tests).values()) == [
        "crashed",
        "crashed",
        "timeout",
        "failed",
        "skipped",
        "passed",
    ]
    crash = tests["test_abort"]
    assert (crash.failure, crash.location) == (Failure(FailureKind.CRASH, "SIGABRT"), "test_a.py:2")
    assert (crash.output, tests["test_hang"].location) == ("last words\n", "test_a.py:4")
    assert conclusion.status == "passed"


def test_a_module_or_a_fixture_that_crashes_is_not_run_again(run_suite, tmp_path):
    shared = """
        import os, pytest
        @pytest.fixture(scope="session")
        def shared(): open("tries", "a").write("x"); os.abort()
        def test_one(shared): pass
        def test_two(shared): pass
        def test_free(): pass
        """
    _, tests = run_suite({"test_a.py": "import os; os.abort()", "test_b.py": shared})
    assert outcomes(tests) == {
        "test_a.py": "crashed",
        "test_one": "crashed",
        "test_two": "error",
        "test_free": "passed",
    }
    assert next(tmp_path.rglob("tries")).read_text() == "x"


@pytest.mark.parametrize(
    ("conftest", "words"),
    [
        ("import atexit, os; atexit.register(os.abort)", "pytest crashed at exit: SIGABRT"),
        (
            "def pytest_sessionfinish(session): session.exitstatus = 1",
            "pytest failed (exit code 1)",
        ),
        (
            "import atexit, os; atexit.register(os.write, 2, b'0 FAILED')\n"
            "def pytest_configure(): raise OSError('disk full')",
            "OSError: disk full",
        ),
        ("import os; os._exit(0)", "pytest crashed at its start"),
        ("def pytest_collection_modifyitems(items): items.clear()", "collected no test"),
    ],
)
def test_a_session_can_fail_although_no_test_did(run_suite, conftest, words):
    conclusion, _ = run_suite({"conftest.py": conftest, "test_a.py": "def test_a(): pass"})
    assert (conclusion.status, words in conclusion.message) == ("failed", True), conclusion


def test_a_late_pass_is_flaky_and_has_no_failure(run_suite):
    source = """
        import os
        def test_late():
            if not os.path.exists("again"): open("again", "w"); os.abort()
        def test_never(): assert False
        """
    _, tests = run_suite({"test_a.py": source}, retries=1)
    assert outcomes(tests) == {"test_late": "flaky", "test_never": "failed"}
    assert tests["test_late"].message == "passed on attempt 2, after: SIGABRT"
    assert tests["test_late"].failure.kind == FailureKind.OTHER


@pytest.mark.parametrize(
    ("hook", "status"),
    [
        ("", "passed"),
        ("    if len(session.items) > 1: session.exitstatus = 1", "failed"),
        ("    if len(session.items) > 1 and exitstatus == 0: session.exitstatus = 1", "failed"),
    ],
)
def test_a_retry_hides_no_failure_of_the_session(run_suite, hook, status):
    source = """
        import os
        def test_late(): assert os.path.exists("again") or not open("again", "w")
        def test_other(): pass
        """
    conftest = f"def pytest_sessionfinish(session, exitstatus):\n{hook or '    pass'}"
    conclusion, tests = run_suite({"test_a.py": source, "conftest.py": conftest}, retries=1)
    assert (conclusion.status, tests["test_late"].outcome) == (status, "flaky"), conclusion


def test_what_did_not_run_says_why(run_suite):
    _, tests = run_suite({"test_a.py": "def test_a(): assert 0\ndef test_b(): pass"}, args=("-x",))
    assert (tests["test_b"].outcome, "--maxfail or -x" in tests["test_b"].message) == (
        "not_run",
        True,
    )


def test_the_plugin_raises_no_warning(run_suite):
    files = {
        "test_a.py": "def test_a(cell): assert cell.seed == 1",
        "pytest.ini": "[pytest]\nfilterwarnings = error",
    }
    conclusion, tests = run_suite(files, args=("-Werror",))
    assert (conclusion.status, outcomes(tests)) == ("passed", {"test_a": "passed"}), conclusion


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_only_the_projects_byte_code_goes_to_the_cells_folder(run_suite, tmp_path, mode):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/package.py").write_text("")
    source = f"""
        import compileall, os, pickle, sys
        sys.path[:0] = [{str(tmp_path / "elsewhere")!r}, "."]
        import package, own
        def test_a(tmp_path):
            (tmp_path / "made.py").touch()
            assert compileall.compile_dir(tmp_path) and (tmp_path / "__pycache__").exists()
            assert all(os.path.exists(module.__cached__) for module in (package, own))
            assert type(pickle.loads(pickle.dumps(own.__spec__)).loader).__name__ == "SourceFileLoader"
            sys.pycache_prefix = chosen = str(tmp_path / "mine")
            import late
            assert sys.pycache_prefix == chosen
        """
    files = {"test_a.py": source, "conftest.py": "", "own.py": "", "late.py": ""}
    assert outcomes(run_suite(files, args=(f"--import-mode={mode}",))[1]) == {"test_a": "passed"}
    work = tmp_path / "project/.manycell/cells/linux-64-gcc"
    assert not list((work / "src").rglob("*.pyc"))
    assert (tmp_path / f"elsewhere/__pycache__/package.{sys.implementation.cache_tag}.pyc").exists()
    kept = {file.name.partition(".")[0] for file in (work / "pycache").rglob("*.pyc")}
    assert kept == {"test_a", "conftest", "own"}


def test_a_journal_is_read_as_it_grows_and_a_spoilt_line_costs_only_itself(tmp_path):
    reader = JournalReader(tmp_path / "main")
    seen = []
    for part in (
        '{"event": "TestStarted", "id": "a", "output_at": 0}\n{"event": "Test',
        'Withdrawn"}\nnoise\n[]\n{"event": "ProcessStarted", "pid": 7}\n',
    ):
        with (tmp_path / "main.events").open("a") as file:
            file.write(part)
        seen.append((list(reader.read_new_events()), reader.test_id))
    assert seen == [
        ([protocol.TestStarted("a", 0)], "a"),
        ([protocol.TestWithdrawn(), protocol.ProcessStarted(7)], None),
    ]


def test_long_output_keeps_its_head_and_tail(tmp_path):
    (tmp_path / "main.output").write_bytes(b"0123456789\xff")
    output = JournalReader(tmp_path / "main").read_output([(0, 10), (10, 99)], 4)
    assert output == "01\n[... 6 bytes left out ...]\n89\\xff"
