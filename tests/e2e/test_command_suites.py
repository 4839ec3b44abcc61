"""Suites of the kind `command`."""

import pytest
from harness import Project


@pytest.mark.quick
def test_command_suites(tmp_path):
    script = """
        import sys
        cases = '<testcase classname="c" name="a"/><testcase name="b"><failure message="no"/></testcase>'
        open(sys.argv[1], "w").write(f"<testsuite>{cases}</testsuite>")
        sys.exit(1)
        """
    matrix = """
        suites:
          imported: {command: [python, write.py, "{junit}"]}
          stale: {command: "true", junit: old.xml}
          plain: {command: sh -c "exit 0"}
          slow: {command: sleep 600, timeout: 1}
        """
    files = {"write.py": script, "old.xml": '<testsuite><testcase name="old"/></testsuite>'}
    ran = Project(tmp_path, matrix, files).run()
    assert ran.outcomes() == {
        "a": "passed",
        "b": "failed",
        "stale": "error",
        "plain": "passed",
        "slow": "timeout",
    }, ran
