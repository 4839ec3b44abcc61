"""An event before and after each test."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pytest

from .cell import CellFixture
from .collection import Collection, failure, relative, skip_reason
from .gpu import DeviceFault, Driver
from .journal import REAL, Journal


class Outcomes:
    def __init__(
        self, orders: dict[str, Any], journal: Journal, collection: Collection, cell: CellFixture
    ) -> None:
        self._orders = orders
        self._journal = journal
        self._names = collection.names
        self._failures = 0
        self._cell = cell
        self._test: dict[str, Any] | None = None
        self._driver = None if orders["no_gpu"] else Driver()
        self._lockstep = None
        if orders["lockstep"]:
            from .lockstep import Lockstep

            self._lockstep = Lockstep(*orders["lockstep"])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        name = self._names[item]
        gpu = bool(item.get_closest_marker("gpu"))
        # In this order: once the supervisor has made the file, it knows of every test that runs.
        self._journal.write("started", id=name, at=self._journal.position())
        if self._journal.must_stop:
            self._journal.write("withdrawn")
            yield
            return
        self._journal.raise_heap()
        self._journal.expect_end(self._orders["timeout"])
        test = self._test = {"outcome": "not_run", "seconds": 0, "spans": [], "gpu": gpu}
        test["message"] = ""
        result: Any = yield
        self._test = None
        self._journal.expect_end(None)
        if result.excinfo:
            test.update(outcome="error", message=f"it ended the session: {result.excinfo[1]!r}")
        fault = test.pop("fault", "")
        if fault and test["outcome"] in ("passed", "flaky", "skipped"):
            path, line, _ = item.location
            place = (
                relative(str(item.config.rootpath / path), self._orders["root"]),
                (line or 0) + 1,
            )
            test.update(outcome="failed", message=fault, place=place)
        elif fault and fault not in test["message"]:
            test["message"] += f"\n{fault}"
        # After a crash, or a bad kernel on the GPU, the process is not to be trusted.
        if fault or test["outcome"] in ("crashed", *("failed", "error") * gpu):
            self._journal.stop()
        self._journal.write("ended", id=name, **test, agreements=self._cell.take_agreements())

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_withdraw(self) -> bool | None:
        return self._test is None or None

    def _wait_for_device(self) -> None:
        """After each phase, since a fixture may reset the device. Also without the marker."""
        if self._driver and self._test:
            try:
                self._driver.wait()
            except DeviceFault as fault:
                self._test.setdefault("fault", str(fault))

    def _phase(self) -> Iterator[None]:
        start = self._journal.position()
        yield
        self._wait_for_device()
        self._journal.reopen_streams()
        end = self._journal.position()
        if self._test and end > start:
            self._test["spans"] += [start, end]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Iterator[None]:
        yield from self._phase()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Iterator[None]:
        if self._orders["retries"]:
            self._journal.write("teardown")
        yield from self._phase()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        fixture: Any = getattr(item, "funcargs", {}).get("benchmark")
        timed = hasattr(fixture, "pedantic")
        driver = self._driver if self._test and self._test["gpu"] else None
        if timed and driver:
            fixture._timer = driver.clock(fixture._timer)
        if timed and self._lockstep:
            self._lockstep.take_over(fixture, self._names[item], driver.wait if driver else tuple)
        yield from self._phase()
        if timed and self._test:
            timing = _timing(fixture)
            self._test["benchmark"] = {**timing, **driver.device()} if timing and driver else timing

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Iterator[None]:
        if fixturedef.scope == "function":
            yield
            return
        # Many tests share this one. If it crashed before, it would for each of them.
        parameter = getattr(request, "param_index", 0)
        name = f"{fixturedef.baseid}::{fixturedef.argname}[{parameter}] for {request.node.nodeid}"
        original = fixturedef.func
        if name in self._orders["broken"]:
            how = self._orders["broken"][name]
            reason = f"the fixture '{fixturedef.argname}' broke earlier: {how}"
            fixturedef.func = lambda *args, **kwargs: pytest.fail(reason, pytrace=False)
        self._journal.write("fixture", id=name)
        yield
        self._journal.write("fixture", id="")
        fixturedef.func = original

    def pytest_runtest_makereport(self, call: Any) -> None:
        # On Windows, ctypes turns a fault in native code into an ordinary exception.
        error = call.excinfo and call.excinfo.value
        if self._test and isinstance(error, OSError) and REAL.name == "nt":
            status = (getattr(error, "winerror", 0) or 0) & 0xFFFFFFFF
            if str(error).startswith("exception: ") or status >> 28 == 0xC:
                self._test["outcome"] = "crashed"
            # Windows does not say which program it could not find.
            frame = call.excinfo.traceback[-1]
            if status == 2 and not error.filename and frame.name == "_execute_child":
                error.filename = str(frame.locals.get("args")).partition(" ")[0]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Iterator[None]:
        """A retry may yet pass these tests, so the session is judged as if it had.

        Its exit status is then the verdict of plugins and conftest files alone.
        """
        result: Any = yield
        if (
            self._orders["retries"]
            and not result.excinfo
            and not hasattr(session.config, "workerinput")
        ):
            session.testsfailed = max(session.testsfailed - self._failures, 0)
            self._journal.write("excused")

    def pytest_collectreport(self, report: Any) -> None:
        self._failures += report.failed

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._failures += report.failed and not hasattr(report, "wasxfail")
        if not (test := self._test):
            return
        test["seconds"] += report.duration
        test["in_teardown"] = report.failed and report.when == "teardown"
        crashed = test["outcome"] == "crashed"
        if test["outcome"] in ("failed", "error") or (crashed and "place" in test):
            if report.failed:
                test["details"] += "\n\n" + failure(report, self._orders["root"])["details"]
        elif report.failed:
            outcome = "crashed" if crashed else "failed" if report.when == "call" else "error"
            test.update(failure(report, self._orders["root"]), outcome=outcome)
            for title, text in report.sections:
                test["details"] += f"\n--- {title} ---\n{text[-8000:]}"
        elif crashed:
            return
        elif report.outcome == "rerun":
            test.update(failure(report, self._orders["root"]), outcome="flaky", place=None)
        elif hasattr(report, "context"):
            return  # A subtest that did not fail says nothing about the whole test.
        elif report.skipped and hasattr(report, "wasxfail"):
            test.update(outcome="xfailed", message=str(report.wasxfail or ""))
        elif report.skipped:
            test.update(outcome="skipped", message=skip_reason(report))
        elif report.when == "call" and test["outcome"] != "flaky":
            test["outcome"] = "passed"


def _timing(fixture: Any) -> dict[str, float] | None:
    """Empty if the function ran without being timed, and None if the fixture was not used."""
    if not (fixture.stats and fixture.stats.stats.data):
        return {} if fixture._mode else None
    stats = fixture.stats.stats
    timing = {name: getattr(stats, name) for name in ("median", "min", "iqr", "q1", "rounds")}
    for name in ("bytes", "flops"):
        if isinstance(amount := fixture.extra_info.get(name), (int, float)):
            timing[name] = float(amount)
    return timing
