"""The setting `retries`: a late pass is flaky, and a retry hides no failure."""

import pytest
from harness import Project


@pytest.mark.wine
@pytest.mark.parametrize("system", ["linux", "windows"])
def test_a_late_pass_is_flaky(tmp_path, system):
    source = """
        import os
        def is_first(name):
            first = not os.path.exists(name)
            open(name, "w").close()
            return first
        def test_fails_once(): assert not is_first("a")
        def test_crashes_once():
            if is_first("b"): os.abort()
        def test_always(): assert 0
        def test_good(): assert is_first("c")
        """
    ran = Project(
        tmp_path, f"matrix: {{os: {system}}}\nsuites: {{a: {{retries: 2}}}}", {"test_a.py": source}
    ).run()
    assert list(ran.outcomes().values()) == ["flaky", "flaky", "failed", "passed"], ran
    assert len(list(ran.junit.iter("flakyFailure"))) == 2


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
