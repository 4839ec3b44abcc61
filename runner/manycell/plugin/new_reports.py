"""Pausing after each test or collector in which an instrument has written a report.

Meanwhile the instrument reads the report, outside this process, and so knows whose it is.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from types import SimpleNamespace

import pytest

from .journal import Journal
from .protocol import NEW_REPORT

# Tests may mock these functions. They are kept in a namespace because pyfakefs also patches a
# module's globals.
_REAL = SimpleNamespace(listdir=os.listdir, stat=os.stat)


class NewReportsPlugin:
    """The hooks that look into the instruments' folders."""

    def __init__(self, folders: list[str], journal: Journal) -> None:
        self._folders = folders
        self._journal = journal
        self._known_sizes: dict[str, int] = {}

    def _measure_files(self) -> dict[str, int]:
        paths = [f"{folder}/{name}" for folder in self._folders for name in _REAL.listdir(folder)]
        return {path: _REAL.stat(path).st_size for path in paths}

    def pause(self, topic: str) -> None:
        """Wait until the instruments have heard of a topic, and have read all that is new."""
        sizes = self._measure_files()
        self._journal.pause(topic)
        # An instrument may delete a file that it has read.
        remaining = self._measure_files()
        self._known_sizes = {path: size for path, size in sizes.items() if path in remaining}

    def pause_if_reported(self) -> None:
        """Pause if any file is new or has grown."""
        if self._measure_files() != self._known_sizes:
            self.pause(NEW_REPORT)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self) -> Iterator[None]:
        """Look after each collector, since importing a module can run native code."""
        yield
        self.pause_if_reported()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Iterator[None]:
        """Look after each test.

        The hook that writes the test's result is `tryfirst`, so it wraps this one and ends later.
        """
        yield
        self.pause_if_reported()
