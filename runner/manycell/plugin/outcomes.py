"""Gathering each test's result, and writing an event before and after the test."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pytest

from . import protocol
from .cell import CellFixture
from .counting import count_instructions
from .fixture import take_over_fixture
from .gpu import CudaDriver, DeviceFault
from .journal import REAL, Journal
from .pytest_reports import name_file, read_skip_reason, read_traceback, record_failure

_LONGEST_SECTION = 8000
_ERROR_FILE_NOT_FOUND = 2


class _BrokenFixture(pytest.fail.Exception):  # type: ignore[misc, name-defined]
    """What a fixture raises in place of crashing again. pytest repeats it for each of its tests."""

    def __init__(self, fixture_id: str, reason: str) -> None:
        super().__init__(reason, pytrace=False)
        self.fixture_id = fixture_id


class OutcomePlugin:
    """The hooks that fill in a `TestEnded` while a test is set up, called and torn down."""

    def __init__(
        self,
        orders: protocol.Orders,
        journal: Journal,
        ids: Mapping[pytest.Item, str],
        cell: CellFixture,
    ) -> None:
        self._orders = orders
        self._journal = journal
        self._ids = ids
        self._cell = cell
        self._failed_reports = 0
        self._result: protocol.TestEnded | None = None
        """The result so far of the test that is running."""
        self._has_traceback = False
        """Whether a phase of that test has failed."""
        self._device_fault = ""
        """What has gone wrong on the GPU during that test."""
        self._cuda = CudaDriver() if orders.waits_for_gpu else None
        self._lockstep = None
        if orders.lockstep_port:
            from .lockstep import Lockstep

            self._lockstep = Lockstep(orders.lockstep_port, orders.lockstep_token)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        """Announce a test, let it run, and write its result.

        As the outermost hook, it writes the result after the instruments' hooks have had a look.
        """
        test_id = self._ids[item]
        # Announce the test before checking for the stop file. Then the supervisor, once it has made
        # that file, knows of every test that still runs.
        self._journal.write(protocol.TestStarted(test_id, self._journal.get_output_size()))
        if self._journal.must_stop:
            self._journal.write(protocol.TestWithdrawn())
            yield
            return

        needs_gpu = bool(item.get_closest_marker("gpu"))
        result = protocol.TestEnded(test_id, "not_run", needs_gpu=needs_gpu)
        self._result = result
        self._has_traceback = False
        self._device_fault = ""
        self._journal.raise_heap()
        self._journal.expect_end_within(self._orders.timeout)
        call: Any = yield
        self._journal.cancel_expected_end()
        self._result = None

        if call.excinfo:
            result.outcome = "error"
            result.message = f"it ended the session: {call.excinfo[1]!r}"
        if self._device_fault:
            self._record_device_fault(result, item)
        # After a crash, or a bad kernel on the GPU, the process is not to be trusted.
        has_failed_on_gpu = needs_gpu and result.outcome in ("failed", "error")
        if self._device_fault or has_failed_on_gpu or result.outcome == "crashed":
            self._journal.stop()
        result.agreed_values = self._cell.take_agreed_values()
        self._journal.write(result)

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_withdraw(self) -> bool | None:
        """Keep pytest from running a test if the stop file was there when it was announced."""
        return True if self._result is None else None

    def _record_device_fault(self, result: protocol.TestEnded, item: pytest.Item) -> None:
        if result.outcome in ("passed", "flaky", "skipped"):
            path, line_index, _ = item.location
            file = name_file(str(item.config.rootpath / path), self._orders.project)
            result.outcome = "failed"
            result.message = self._device_fault
            result.location = f"{file}:{(line_index or 0) + 1}"
        elif self._device_fault not in result.message:
            result.message += f"\n{self._device_fault}"

    def _wrap_phase(self) -> Iterator[None]:
        """Let a phase of the test run, and note its output and any fault of the GPU."""
        output_start = self._journal.get_output_size()
        yield
        # After each phase, since a fixture may reset the device. Also without the `gpu` marker.
        if self._cuda and self._result:
            try:
                self._cuda.wait()
            except DeviceFault as fault:
                self._device_fault = self._device_fault or str(fault)
        self._journal.reopen_streams()
        output_end = self._journal.get_output_size()
        if self._result and output_end > output_start:
            self._result.output_spans.append((output_start, output_end))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Iterator[None]:
        """Watch the setup of a test's fixtures."""
        yield from self._wrap_phase()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        """Watch the test function itself, and take its timing if it is a benchmark."""
        fixture: Any = getattr(item, "funcargs", {}).get("benchmark")
        result = self._result
        if not result or not hasattr(fixture, "pedantic"):
            yield from self._wrap_phase()
            return
        cuda = self._cuda if result.needs_gpu else None
        if cuda:
            fixture._timer = cuda.make_waiting_clock(fixture._timer)
        if self._lockstep:
            wait_for_gpu = cuda.wait if cuda else lambda: None
            take_over_fixture(fixture, partial(self._lockstep.serve, result.id, wait_for_gpu))
        elif self._orders.counts:
            samples = result.instructions
            take_over_fixture(fixture, lambda call: samples.extend(count_instructions(call)))
        yield from self._wrap_phase()
        result.timing = _read_timing(fixture)
        result.used_benchmark = bool(result.timing or fixture._mode)
        if result.timing and cuda:
            cuda.describe_device(result.timing)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Iterator[None]:
        """Watch the teardown of a test's fixtures."""
        result = self._result
        failure = result.message if result and result.outcome in ("failed", "error") else ""
        if failure or self._orders.has_retries:
            self._journal.write(protocol.TeardownStarted(failure))
        yield from self._wrap_phase()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Iterator[None]:
        """Announce a fixture that tests share. If it has crashed before, make it fail instead."""
        if fixturedef.scope == "function":
            yield
            return
        name = fixturedef.argname
        parameter = getattr(request, "param_index", 0)
        fixture_id = f"{fixturedef.baseid}::{name}[{parameter}] for {request.node.nodeid}"
        original = fixturedef.func
        if fixture_id in self._orders.broken:
            reason = f"the fixture '{name}' broke earlier: {self._orders.broken[fixture_id]}"

            def fail_again(*args: object, **kwargs: object) -> None:
                raise _BrokenFixture(fixture_id, reason)

            fixturedef.func = fail_again
        self._journal.write(protocol.SharedFixtureChanged(fixture_id))
        yield
        self._journal.write(protocol.SharedFixtureChanged(""))
        fixturedef.func = original

    def pytest_runtest_makereport(self, call: Any) -> None:
        """Notice a broken fixture, and a crash that ctypes on Windows turns into an exception."""
        error = call.excinfo.value if call.excinfo else None
        if self._result and isinstance(error, _BrokenFixture):
            self._result.broken_fixture = error.fixture_id
        if not self._result or not isinstance(error, OSError) or REAL.os_name != "nt":
            return
        status = (getattr(error, "winerror", 0) or 0) & 0xFFFFFFFF
        is_exception_status = status >> 28 == 0xC
        if is_exception_status or str(error).startswith("exception: "):
            self._result.outcome = "crashed"
        # Windows does not say which program it could not find.
        frame = call.excinfo.traceback[-1]
        if (
            status == _ERROR_FILE_NOT_FOUND
            and not error.filename
            and frame.name == "_execute_child"
        ):
            error.filename = str(frame.locals.get("args")).partition(" ")[0]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Iterator[None]:
        """If failed tests will be retried, keep them from counting towards pytest's exit status.

        The exit status then shows only whether a plugin or a conftest.py has failed the session.
        """
        call: Any = yield
        is_worker = hasattr(session.config, "workerinput")
        if self._orders.has_retries and not call.excinfo and not is_worker:
            session.testsfailed = max(session.testsfailed - self._failed_reports, 0)
            self._journal.write(protocol.FailuresExcused())

    def pytest_collectreport(self, report: Any) -> None:
        """Count a collector that has failed."""
        if report.failed:
            self._failed_reports += 1

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Fold pytest's report on one phase into the test's result."""
        if report.failed and not hasattr(report, "wasxfail"):
            self._failed_reports += 1
        result = self._result
        if not result:
            return
        result.seconds += report.duration
        result.failed_in_teardown = report.failed and report.when == "teardown"
        if report.failed:
            self._record_failed_phase(result, report)
        elif result.outcome not in ("failed", "error", "crashed"):
            self._record_other_phase(result, report)

    def _record_failed_phase(self, result: protocol.TestEnded, report: Any) -> None:
        """Let the first failure decide the outcome. A later one only adds its traceback."""
        if self._has_traceback and result.outcome in ("failed", "error", "crashed"):
            result.details += "\n\n" + read_traceback(report)
            return
        if result.outcome != "crashed":
            result.outcome = "failed" if report.when == "call" else "error"
        record_failure(result, report, self._orders.project)
        self._has_traceback = True
        for title, text in report.sections:
            result.details += f"\n--- {title} ---\n{text[-_LONGEST_SECTION:]}"

    def _record_other_phase(self, result: protocol.TestEnded, report: Any) -> None:
        if report.outcome == "rerun":
            # pytest-rerunfailures is about to try the test again.
            record_failure(result, report, self._orders.project)
            self._has_traceback = True
            result.outcome = "flaky"
            result.location = ""
        elif hasattr(report, "context"):
            return  # A subtest that did not fail says nothing about the whole test.
        elif report.skipped and hasattr(report, "wasxfail"):
            result.outcome = "xfailed"
            result.message = str(report.wasxfail or "")
        elif report.skipped:
            result.outcome = "skipped"
            result.message = read_skip_reason(report)
        elif report.when == "call" and result.outcome != "flaky":
            result.outcome = "passed"


def _read_timing(fixture: Any) -> protocol.Timing | None:
    """Return what pytest-benchmark's fixture has measured, if it has timed anything."""
    if not fixture.stats or not fixture.stats.stats.data:
        return None
    stats = fixture.stats.stats
    return protocol.Timing(
        median=stats.median,
        minimum=stats.min,
        lower_quartile=stats.q1,
        interquartile_range=stats.iqr,
        rounds=int(stats.rounds),
        bytes_per_call=_read_amount(fixture, "bytes"),
        flops_per_call=_read_amount(fixture, "flops"),
    )


def _read_amount(fixture: Any, name: str) -> float | None:
    amount = fixture.extra_info.get(name)
    return float(amount) if isinstance(amount, (int, float)) else None
