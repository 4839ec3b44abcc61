"""The kinds of suite."""

from manycell.matrix.settings import Suite
from manycell.testing import command_suite, ctest_suite, pytest_suite
from manycell.testing.suite import SuiteRun, Verdict

_RUNNERS = {
    "pytest": pytest_suite.run_suite,
    "benchmark": pytest_suite.run_suite,
    "ctest": ctest_suite.run_suite,
    "command": command_suite.run_suite,
}


def needs_python(suite: Suite) -> bool:
    return suite.kind in ("pytest", "benchmark") or suite.command[:1] in command_suite.PYTHONS


def run_suite(run: SuiteRun) -> Verdict:
    with run.runtime.awake(run.launcher, run.env):
        return _RUNNERS[run.suite.kind](run)
