"""The table of the kinds of suite."""

from collections.abc import Callable

from msgspec import Struct

from manycell.config.settings import Settings, SuiteSettings
from manycell.suites.benchmarks.harness import BenchmarkHarness
from manycell.suites.command import CommandHarness
from manycell.suites.context import SuiteContext
from manycell.suites.ctest import CtestHarness
from manycell.suites.harness import Harness
from manycell.suites.make import choose_make_harness
from manycell.suites.meson import MesonHarness
from manycell.suites.pytest import PytestHarness
from manycell.suites.testbed import PYTHON_COMMANDS

NATIVE_BENCHMARK = "native-benchmark"
"""The kind of a `benchmark` suite that has a `command`."""


class SuiteKind(Struct, frozen=True):
    """What the rest of manycell must know about one kind of suite."""

    make_harness: Callable[[SuiteContext], Harness]
    is_pytest: bool = False
    """Whether it takes pytest's arguments and test ids."""
    timed: bool = False
    """Whether it comes last, and has the machine to itself."""
    takes_wheels: bool = True
    """Whether it can do without a build of the cell's own."""


KINDS = {
    "pytest": SuiteKind(PytestHarness, is_pytest=True),
    "benchmark": SuiteKind(PytestHarness, is_pytest=True, timed=True),
    NATIVE_BENCHMARK: SuiteKind(BenchmarkHarness, timed=True),
    "ctest": SuiteKind(CtestHarness, takes_wheels=False),
    "meson": SuiteKind(MesonHarness, takes_wheels=False),
    "make": SuiteKind(choose_make_harness, takes_wheels=False),
    "command": SuiteKind(CommandHarness),
}


def name_kind(suite: SuiteSettings) -> str:
    """Return the name under which `KINDS` and the results have a suite's kind."""
    if suite.command and KINDS[suite.kind].timed:
        return NATIVE_BENCHMARK
    return suite.kind


def get_kind(suite: SuiteSettings) -> SuiteKind:
    """Return what there is to know about a suite's kind."""
    return KINDS[name_kind(suite)]


def needs_python(suite: SuiteSettings) -> bool:
    """Return whether a suite runs in the cell's Python."""
    if get_kind(suite).is_pytest:
        return True
    return bool(suite.command) and suite.command[0] in PYTHON_COMMANDS


def has_native_tests(settings: Settings) -> bool:
    """Return whether any enabled suite but a benchmark runs without the cell's Python."""
    return any(
        suite.enabled and not needs_python(suite) and not get_kind(suite).timed
        for suite in settings.suites.values()
    )
