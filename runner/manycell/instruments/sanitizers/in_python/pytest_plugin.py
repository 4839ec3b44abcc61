"""A pytest plugin that looks for leaks, and pauses after each check.

Meanwhile `pytest_follower` reads the report, outside this process. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from . import startup, topics

if TYPE_CHECKING:
    from manycell.plugin.journal import Journal
    from manycell.plugin.new_reports import NewReportsPlugin

_LEAK_CHECKS = os.environ[topics.LEAK_CHECKS_VARIABLE]


def pytest_configure(config: pytest.Config) -> None:
    """Register the hooks, once manycell's main plugin has registered its own."""
    journal = config.pluginmanager.get_plugin("manycell-journal")
    reports = config.pluginmanager.get_plugin("manycell-new-reports")
    assert journal and reports
    config.pluginmanager.register(LeakCheckPlugin(journal, reports), "manycell-sanitizers")
    # The hooks below check for leaks, so the check at exit is not needed.
    atexit.unregister(startup.check_for_leaks)


class LeakCheckPlugin:
    """The hooks that look for leaks around the session, or after each test."""

    def __init__(self, journal: Journal, reports: NewReportsPlugin) -> None:
        self._journal = journal
        self._reports = reports

    def _check_for_leaks(self, topic: str) -> None:
        # Any earlier report must be read first, so that it is not taken for one of the check's.
        self._reports.pause_if_reported()
        if _LEAK_CHECKS:
            startup.check_for_leaks()
            self._reports.pause(topic)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        """Note what has leaked before any test."""
        self._check_for_leaks(topics.LEAKS_BEFORE_TESTS)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        """Look for leaks after each test, if that is wanted.

        The hook that writes the test's result is `tryfirst`, so it wraps this one and ends later.
        """
        is_withdrawn = self._journal.must_stop
        yield
        if _LEAK_CHECKS == topics.AFTER_EACH_TEST and not is_withdrawn:
            # Memory that a fixture still holds would not show as a leak, so tear down all fixtures.
            item.session._setupstate.teardown_exact(None)
            self._check_for_leaks(topics.LEAKS_AFTER_TEST)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """Note what has leaked during the whole session."""
        self._check_for_leaks(topics.LEAKS_AFTER_SESSION)
