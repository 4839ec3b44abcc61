"""One start of pytest, watched from outside until it ends or has to be ended."""

import json
import os
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from manycell.diagnosis.postmortem import FAILED_OUTPUT_LIMIT
from manycell.model.failures import UNCLASSIFIED, Failure
from manycell.model.results import Benchmark, Conclusion, Outcome, Test
from manycell.plugin import protocol
from manycell.runtimes.base import Runtime
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Results, list_failed
from manycell.suites.supervisor import crashes, records
from manycell.suites.supervisor.journals import JournalReader
from manycell.system.files import write_atomic
from manycell.system.process import Process, ProcessResult
from manycell.system.process.output import make_printable

_LOGGED_OUTPUT_LIMIT = 1 << 18
_GIL_WARNING = (
    "in {}, importing {} turned the GIL back on, so the tests did not run free-threaded. "
    "If the module is thread-safe, declare Py_MOD_GIL_NOT_USED in it."
)
# pytest's exit codes.
_OK = 0
_INTERRUPTED = 2
_NO_TESTS = 5


def write_orders(orders: protocol.Orders, folder: Path, runtime: Runtime) -> dict[str, str]:
    """Write the plugin's orders into a folder, and return the variable that leads it to them."""
    file = folder / "orders.json"
    write_atomic(file, json.dumps(vars(orders)))
    return {protocol.ORDERS_VARIABLE: runtime.spell_path(file)}


class Attempt:
    """Runs pytest once, and turns the events in its processes' journals into results."""

    def __init__(
        self,
        context: SuiteContext,
        folder: Path,
        broken: Mapping[str, crashes.Crash],
        *,
        announces: bool,
        reports: bool,
    ) -> None:
        """`folder` must be empty, and gets the journals. `broken` is that of earlier attempts.

        With `announces`, each collected test is first reported as `not_run`. With `reports`, each
        result is reported as it comes.
        """
        self.collected: list[str] | None = None
        """The ids of the tests to run. None if pytest did not get to the end of its collection."""
        self.deselected = 0
        self.maxfail = 0
        self.results: Results = {}
        self.has_measured = False
        self.benchmarks: dict[str, Benchmark] = {}
        """Each passed test that has used the fixture `benchmark`, with its timing if it has one."""
        self.instructions: dict[str, list[int]] = {}
        """The instructions of each counted call of those."""
        self.gpu_skips = 0
        self.broken = dict(broken)
        """The collectors and shared fixtures that crashed or hung a process, and how."""
        self.failed_in_teardown: set[str] = set()
        """The tests whose teardown failed. The failing fixture may belong to another test."""
        self.was_disturbed = False
        """Whether a crash, a hang or the stop file has cut the run short."""
        self.ids_vary = False
        """Whether xdist's workers collected different tests. xdist then runs no test."""
        self.trouble: Conclusion | None = None
        """The first failure of pytest itself, as opposed to that of a test."""

        self._context = context
        self._testbed = context.testbed
        self._folder = folder
        self._announces = announces
        self._reports = reports
        self._followers = [watch.follow_pytest() for watch in context.watches]
        self._processes: dict[str, JournalReader] = {}
        self._exit_codes: dict[str, int] = {}
        self._last_event_time = time.monotonic()
        self._unreported_tests: list[Test] = []
        self._unreported_benchmarks: list[Benchmark] = []
        self._failures_are_excused = False
        self._wants_to_measure = False

    def run(
        self, command: Sequence[str | Path], env: Mapping[str, str], orders: protocol.Orders
    ) -> None:
        """Start pytest, follow it to its end, and account for how each of its processes ended."""
        launcher = self._testbed.launcher
        command = list(command)
        folders = [follower.report_folder for follower in self._followers]
        orders.report_folders = list(map(self._testbed.runtime.spell_path, filter(None, folders)))
        env = {**env, **write_orders(orders, self._folder, self._testbed.runtime)}
        for follower in self._followers:
            command += follower.arguments
            env |= follower.env
        try:
            with launcher.start(command, env=env, cwd=self._testbed.folders.project) as pytest:
                result = self._supervise(pytest)
            self._read_journals()
            self._check_processes(result)
            self._check_exit_code(result)
            for follower in self._followers:
                follower.on_exit(self.results)
        finally:
            self._read_journals()
            for name, process in self._processes.items():
                launcher.log.add_line(
                    f"--- {name}\n{process.read_output_from(0, _LOGGED_OUTPUT_LIMIT)}"
                )
                process.delete_output()

    def _supervise(self, pytest: Process) -> ProcessResult:
        """Read the journals until pytest ends, or until it has to be ended."""
        timed_out: set[str] = set()
        while not pytest.wait():
            self._read_journals()
            if self._wants_to_measure:
                self._wait_for_quiet_machine()
            timed_out |= self._time_out_late_tests(timed_out)
            in_a_test = {name for name, process in self._processes.items() if process.test_id}
            hung = in_a_test & timed_out
            if in_a_test - hung - self._exit_codes.keys():
                continue
            if hung:
                for name in hung:
                    self._processes[name].test_id = None
                return pytest.finish("a test timed out")
            if time.monotonic() - self._last_event_time > self._context.collect_timeout:
                return self._end_stalled_pytest(pytest)
        return pytest.finish()

    def _read_journals(self) -> None:
        """Handle the events that have come since the last call, and report the new results."""
        for file in sorted(self._folder.glob("*.events")):
            if file.stem not in self._processes:
                self._processes[file.stem] = JournalReader(self._folder / file.stem)
        for process in self._processes.values():
            for event in process.read_new_events():
                self._last_event_time = time.monotonic()
                self._handle_event(event, process)
        if self._reports:
            self._context.report(self._unreported_tests, self._unreported_benchmarks)
        self._unreported_tests = []
        self._unreported_benchmarks = []

    def _handle_event(self, event: protocol.JournalEvent, process: JournalReader) -> None:
        match event:
            case protocol.TestsCollected():
                self._on_tests_collected(event)
            case protocol.TestEnded() if event.id not in self.results:
                self._on_test_ended(event, process)
            case protocol.TestWithdrawn():
                self.was_disturbed = True
            case protocol.Paused():
                self._on_paused(event, process)
            case protocol.ReadyToMeasure():
                self._wants_to_measure = True
            case protocol.FailuresExcused():
                self._failures_are_excused = True
            case protocol.WorkerDied():
                self._exit_codes[event.name] = event.exit_code
            case protocol.GilEnabled():
                warning = _GIL_WARNING.format(self._context.cell.id, make_printable(event.module))
                self._testbed.provisioner.warn(warning)

    def _on_tests_collected(self, event: protocol.TestsCollected) -> None:
        if self.collected is not None:
            self.ids_vary = self.ids_vary or event.ids != self.collected
            return
        self.collected = event.ids
        self.deselected = event.deselected
        self.maxfail = event.maxfail
        if self._announces:
            for test_id in event.ids:
                record = Test(self._context.name, make_printable(test_id), "not_run", 0, "")
                self._unreported_tests.append(record)

    def _on_test_ended(self, event: protocol.TestEnded, process: JournalReader) -> None:
        context = self._context
        test = records.make_test_record(context.name, event, process)
        if test.outcome == "crashed":
            test = records.add_crash(test, crashes.describe_crash(process, None, context))
        if event.broken_fixture in self.broken:
            test = records.add_earlier_crash(test, self.broken[event.broken_fixture])
        if test.outcome != "not_run":
            self._add_result(event.id, test)
        if event.failed_in_teardown:
            self.failed_in_teardown.add(event.id)
        if event.needs_gpu and context.resources.no_gpu:
            self.gpu_skips += 1
        # Where pytest-benchmark is told to time nothing, a test can only use its fixture.
        expects_timing = context.measuring.can_time and not context.pytest.lockstep
        if event.timing or (event.used_benchmark and not expects_timing):
            self.has_measured = True
        if event.used_benchmark and test.outcome == "passed":
            self.benchmarks[event.id] = Benchmark(test.id, suite=test.suite)
            self.instructions[event.id] = event.instructions
            if event.timing:
                self.benchmarks[event.id] = records.record_benchmark(test, event.timing)
                self._unreported_benchmarks.append(self.benchmarks[event.id])

    def _on_paused(self, event: protocol.Paused, process: JournalReader) -> None:
        for follower in self._followers:
            if follower.on_pause(event.topic, process.busy_with, process.test_id):
                self._stop_after_present_tests()
        (self._folder / protocol.name_resume_file(event.number)).touch()

    def _add_result(self, test_id: str, test: Test) -> None:
        self.results[test_id] = test
        self._unreported_tests.append(test)

    def _stop_after_present_tests(self) -> None:
        (self._folder / protocol.STOP_FILE).touch()

    def _wait_for_quiet_machine(self) -> None:
        assert self._context.measuring.await_quiet
        with self._testbed.launcher.wait_stopwatch:
            self._context.measuring.await_quiet()
        self._wants_to_measure = False
        self._last_event_time = time.monotonic()
        (self._folder / protocol.GO_FILE).touch()

    def _time_out_late_tests(self, already_timed_out: set[str]) -> set[str]:
        """Record each test that is past its limit, and return the names of those processes."""
        late = set()
        for name, process in list(self._processes.items()):
            test_id = process.test_id
            if not test_id:
                continue
            process.free_disk()
            if name not in already_timed_out and process.seconds_in_test > self._context.timeout:
                late.add(name)
                # The other workers finish the test that they are in, and start no other.
                self._stop_after_present_tests()
                hang = self._inspect_hang(process, self._context.timeout)
                self._record_lost_process(process, test_id, "timeout", hang)
                self._read_journals()
        return late

    def _end_stalled_pytest(self, pytest: Process) -> ProcessResult:
        """End a pytest that hangs outside any test, and blame the module that it is importing."""
        limit = self._context.collect_timeout
        importing = [process for process in self._processes.values() if process.collector_id]
        for process in importing:
            hang = self._inspect_hang(process, limit)
            self._record_lost_process(process, process.collector_id, "timeout", hang)
        if not importing:
            hangs = [self._inspect_hang(process, limit) for process in self._processes.values()]
            step = "start" if self.collected is None else "exit"
            message = f"pytest did not {step} within {limit:g} s; see `collect_timeout`"
            self._note_trouble(message, "\n\n".join(hang.details for hang in hangs))
        return pytest.finish(f"no progress within {limit:g} s")

    def _inspect_hang(self, process: JournalReader, seconds: float) -> crashes.Crash:
        """Have a process write its Python stack, and return where it hangs."""
        if self._testbed.runtime.platform.system.has_signals and process.pid:
            with suppress(OSError):
                os.kill(process.pid, signal.SIGURG)
            time.sleep(0.1 * self._context.resources.slowdown)
        stack = crashes.read_python_stack(process, self._testbed)
        return crashes.Crash(f"no end within {seconds:g} s", stack.text, stack.location)

    def _record_lost_process(
        self, process: JournalReader, busy_with: str, outcome: Outcome, crash: crashes.Crash
    ) -> None:
        """Give a result to the test or the collector that a process was in when it died or hung."""
        for follower in self._followers:
            follower.on_process_lost(busy_with)
        culprit = process.shared_fixture if process.test_id else busy_with
        if culprit:
            self.broken[culprit] = crash
        if process.is_in_teardown:
            self.failed_in_teardown.add(busy_with)
        self.was_disturbed = True
        test = records.record_lost_process(self._context.name, busy_with, outcome, crash, process)
        self._add_result(busy_with, test)

    def _check_processes(self, result: ProcessResult) -> None:
        """Record a crash for each process that did not end as its journal announced."""
        if not result.overrun_limit:
            self._exit_codes[protocol.MAIN_PROCESS] = result.exit_code
        for name, process in self._processes.items():
            code = self._exit_codes.get(name)
            if result.overrun_limit and code is None:
                continue  # The supervisor has killed it.
            if process.busy_with:
                if process.busy_with not in self.results:
                    crash = crashes.describe_crash(process, code, self._context)
                    self._record_lost_process(process, process.busy_with, "crashed", crash)
            elif crashes.has_died_unannounced(process, code):
                self._note_crash_outside_tests(process, code)

    def _note_crash_outside_tests(self, process: JournalReader, code: int | None) -> None:
        if self.collected is None:
            when = "at its start"
        elif process.announced_exit_code is None:
            when = "between tests"
        else:
            when = "at exit"
        crash = crashes.describe_crash(process, code, self._context)
        output = process.read_output_from(process.output_at, FAILED_OUTPUT_LIMIT)
        message = f"pytest crashed {when}: {crash.message}"
        self._note_trouble(message, f"{crash.details}\n{output}", crash.failure)

    def _check_exit_code(self, result: ProcessResult) -> None:
        """Fail the suite if pytest's exit code shows a failure that no test's result explains."""
        if result.overrun_limit or self.was_disturbed:
            return
        main = self._processes.get(protocol.MAIN_PROCESS)
        has_finished = main is not None and main.announced_exit_code is not None
        has_counted_failures = list_failed(self.results) and not self._failures_are_excused
        is_due_to_tests = result.exit_code <= _INTERRUPTED and has_counted_failures
        if has_finished and (
            result.exit_code in (_OK, _NO_TESTS) or is_due_to_tests or self.ids_vary
        ):
            return
        output = result.output
        if main and main.pid:
            output = main.read_output_from(0, FAILED_OUTPUT_LIMIT) + output
        if self._failures_are_excused:
            reason = "a plugin or a conftest.py failed the session"
        else:
            reason = crashes.find_complaint(output)
        self._note_trouble(f"pytest failed ({result.exit_description}): {reason}", output)

    def _note_trouble(self, message: str, output: str, failure: Failure = UNCLASSIFIED) -> None:
        if not self.trouble:
            self.trouble = Conclusion("failed", message, output.strip(), failure=failure)
