"""Stopping after each test that a sanitizer has reported on, until the supervisor has read that."""

from __future__ import annotations

import atexit
from collections.abc import Iterator
from typing import Any

import pytest

from . import sanitized
from .journal import REAL, Journal


class Reports:
    def __init__(self, orders: dict[str, Any], journal: Journal) -> None:
        self._folder = orders["reports"]
        self._leaks = orders["leaks"]
        self._answers = orders["folder"]
        self._journal = journal
        self._size = self._asked = 0
        atexit.unregister(sanitized.find_leaks)

    def _look(self, leaks: str = "") -> None:
        names = REAL.listdir(self._folder)
        size = sum(REAL.stat(f"{self._folder}/{name}").st_size for name in names)
        if size != self._size or leaks:
            self._size = size
            self._asked = self._asked + 1
            self._journal.write("reported", number=self._asked, leaks=leaks)
            while not REAL.access(f"{self._answers}/read-{self._asked}", 0):
                REAL.sleep(0.005)

    def _find_leaks(self, when: str) -> None:
        self._look()
        if self._leaks:
            sanitized.find_leaks()
            self._look(when)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self) -> Iterator[None]:
        yield
        self._look()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._find_leaks("before")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        is_withdrawn = self._journal.must_stop
        yield
        if self._leaks == "each" and not is_withdrawn:
            # What a fixture holds is no leak, so none may be left.
            item.session._setupstate.teardown_exact(None)
            self._find_leaks("test")
        self._look()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._find_leaks("after")
