"""A pytest plugin that pauses after each test that a sanitizer has reported on.

Meanwhile `pytest_follower` reads the report, outside this process. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING

import pytest

from . import startup, topics

if TYPE_CHECKING:
    from manycell.plugin.journal import Journal

# Tests may mock these functions. They are kept in a namespace because pyfakefs also patches a
# module's globals.
_REAL = SimpleNamespace(listdir=os.listdir, stat=os.stat)
_REPORTS_FOLDER = os.environ[topics.REPORTS_VARIABLE]
_LEAK_CHECKS = os.environ[topics.LEAK_CHECKS_VARIABLE]


def pytest_configure(config: pytest.Config) -> None:
    """Register the hooks, once manycell's main plugin has registered its journal."""
    journal = config.pluginmanager.get_plugin("manycell-journal")
    assert journal
    config.pluginmanager.register(PausingPlugin(journal), "manycell-sanitizers")
    # The hooks below check for leaks, so the check at exit is not needed.
    atexit.unregister(startup.check_for_leaks)


class PausingPlugin:
    """The hooks that look for new reports after each collector and each test."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._known_size = 0

    def _measure_reports(self) -> int:
        names = _REAL.listdir(_REPORTS_FOLDER)
        return sum(_REAL.stat(f"{_REPORTS_FOLDER}/{name}").st_size for name in names)

    def _pause_if_reported(self) -> None:
        size = self._measure_reports()
        if size != self._known_size:
            self._known_size = size
            self._journal.pause(topics.NEW_REPORT)

    def _check_for_leaks(self, topic: str) -> None:
        # Any earlier report must be read first, so that it is not taken for one of the check's.
        self._pause_if_reported()
        if _LEAK_CHECKS:
            startup.check_for_leaks()
            self._known_size = self._measure_reports()
            self._journal.pause(topic)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self) -> Iterator[None]:
        """Check for reports after each collector, since importing a module can run native code."""
        yield
        self._pause_if_reported()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        """Note what has leaked before any test."""
        self._check_for_leaks(topics.LEAKS_BEFORE_TESTS)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        """Look for reports after each test.

        The hook that writes the test's result is `tryfirst`, so it wraps this one and ends later.
        """
        is_withdrawn = self._journal.must_stop
        yield
        if _LEAK_CHECKS == topics.AFTER_EACH_TEST and not is_withdrawn:
            # Memory that a fixture still holds would not show as a leak, so tear down all fixtures.
            item.session._setupstate.teardown_exact(None)
            self._check_for_leaks(topics.LEAKS_AFTER_TEST)
        self._pause_if_reported()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """Note what has leaked during the whole session."""
        self._check_for_leaks(topics.LEAKS_AFTER_SESSION)
