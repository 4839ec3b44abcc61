"""The kinds of suite."""

from contextlib import nullcontext
from importlib import import_module

from msgspec import Struct

from manycell.config.settings import Settings, Suite
from manycell.model.results import Conclusion
from manycell.suites.base import PYTHONS, SuiteContext
from manycell.system.files import empty_folder


class SuiteKind(Struct, frozen=True):
    module: str
    """It has a function `run_suite`, and is imported only when such a suite runs."""
    is_pytest: bool = False
    """Whether it takes pytest's arguments and test ids."""
    timed: bool = False
    """Whether it comes last, and has the machine to itself."""
    takes_wheels: bool = True
    """Whether it can do without a build of the cell's own."""


KINDS = {
    "pytest": SuiteKind("pytest", is_pytest=True),
    "benchmark": SuiteKind("pytest", is_pytest=True, timed=True),
    "ctest": SuiteKind("ctest", takes_wheels=False),
    "meson": SuiteKind("meson", takes_wheels=False),
    "make": SuiteKind("make", takes_wheels=False),
    "command": SuiteKind("command"),
}


def needs_python(suite: Suite) -> bool:
    return KINDS[suite.kind].is_pytest or suite.command[:1] in PYTHONS


def has_native_tests(settings: Settings) -> bool:
    return any(suite.enabled and not needs_python(suite) for suite in settings.suites.values())


def run_suite(run: SuiteContext) -> Conclusion:
    module = import_module(f"manycell.suites.{KINDS[run.suite.kind].module}")
    run.start_afresh()
    empty_folder(run.folder)
    watching = run.watch.watching(run.name) if run.watch else nullcontext()
    with run.runtime.awake(run.launcher, run.env), watching:
        conclusion: Conclusion = module.run_suite(run)
    return conclusion
