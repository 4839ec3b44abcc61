"""The kinds of suite."""

from manycell.config.settings import Suite
from manycell.suites import command, ctest, pytest
from manycell.suites.base import SuiteRun, Verdict

_RUNNERS = {
    "pytest": pytest.run_suite,
    "benchmark": pytest.run_suite,
    "ctest": ctest.run_suite,
    "command": command.run_suite,
}


def needs_python(suite: Suite) -> bool:
    return suite.kind in ("pytest", "benchmark") or suite.command[:1] in command.PYTHONS


def run_suite(run: SuiteRun) -> Verdict:
    with run.runtime.awake(run.launcher, run.env):
        return _RUNNERS[run.suite.kind](run)
