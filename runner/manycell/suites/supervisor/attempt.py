"""One start of pytest, watched from outside until it ends or has to be ended."""

import json
import os
import re
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from manycell.model.failures import UNCLASSIFIED, Failure
from manycell.model.results import BAD, Agreement, Benchmark, Conclusion, Outcome, Test
from manycell.suites.base import SuiteContext, failed
from manycell.suites.supervisor import crashes, timings
from manycell.suites.supervisor.journals import END, JournalReader
from manycell.suites.supervisor.reported import Reported
from manycell.system.files import empty_folder, write_atomic
from manycell.system.process import Process, ProcessResult
from manycell.system.process.output import printable

OUTPUT_OF_BAD = 1 << 15
OUTPUT_OF_GOOD = 1 << 12
_GIL = (
    "in {}, importing {} turned the GIL back on, so the tests did not run free-threaded. "
    "If the module is thread-safe, declare Py_MOD_GIL_NOT_USED in it."
)


class Attempt:
    def __init__(self, run: SuiteContext, folder: Path, *, announce: bool, quiet: bool) -> None:
        """`announce` reports the collected tests as not run; `quiet` reports nothing at all."""
        self._run = run
        self._folder = empty_folder(folder)
        self._announce = announce
        self._quiet = quiet
        self._processes: dict[str, JournalReader] = {}
        self._codes: dict[str, int] = {}
        self._heard = time.monotonic()
        self._unsent: tuple[list[Test], list[Benchmark]] = [], []
        self.collected: list[str] | None = None
        self.deselected = self.maxfail = self.benchmarks = self.gpu_skips = 0
        self.tests: dict[str, Test] = {}
        self.broken: dict[str, str] = {}
        """Collectors and shared fixtures that took the process with them, and how."""
        self.in_teardown: set[str] = set()
        """Tests that took the blame for a teardown, which may be that of another's fixture."""
        self.disturbed = False
        """Whether something other than pytest's own will left tests undone."""
        self.conclusion: Conclusion | None = None
        self.ids_vary = False
        """Whether xdist's workers collected different tests, after which it runs none."""
        self._excused = self._is_ready = False
        self.reported = Reported(run.watch, run.name, run.provisioner.warn) if run.watch else None

    def ordered(self, orders: dict[str, Any]) -> dict[str, str]:
        """The variable that leads the plugin to these orders."""
        path = self._run.runtime.path
        file = self._folder / "orders.json"
        write_atomic(file, json.dumps(orders | {"folder": path(self._folder)}))
        return {"MANYCELL_ORDERS": path(file)}

    def run(self, argv: Sequence[str | Path], env: Mapping[str, str]) -> None:
        try:
            with self._run.launcher.start(argv, env=env, cwd=self._run.folders.project) as pytest:
                finished = self._watch(pytest)
            self._read()
            self._account_for(finished)
            if self.reported:
                self.reported.give_to(None)
        finally:
            self._read()
            for name, process in self._processes.items():
                self._run.launcher.log.note(f"--- {name}\n{process.output([0, END], 1 << 18)}")
                process.base.with_suffix(".output").unlink()

    def _watch(self, pytest: Process) -> ProcessResult:
        late: set[str] = set()
        while not pytest.wait():
            self._read()
            if self._is_ready:
                self._let_it_measure()
            now = time.monotonic()
            busy = {n: p for n, p in self._processes.items() if p.test}
            for name, process in busy.items():
                process.free_disk()
                if name not in late and now - process.since > self._run.timeout:
                    late.add(name)
                    # The other workers finish the test that they are in, and start no other.
                    (self._folder / "stop").touch()
                    self._time_out(process, str(process.test), self._run.timeout)
                    self._read()
            hung = {name for name in late if self._processes[name].test}
            working = {name for name, process in self._processes.items() if process.test}
            active = working - hung - self._codes.keys()
            if hung and not active:
                for name in hung:
                    self._processes[name].test = None
                return pytest.finish("a test timed out")
            if not active and now - self._heard > self._run.patience:
                return self._give_up(pytest)
        return pytest.finish()

    def _let_it_measure(self) -> None:
        assert self._run.await_quiet
        with self._run.launcher.waiting:
            self._run.await_quiet()
        self._is_ready = False
        self._heard = time.monotonic()
        (self._folder / "go").touch()

    def _read(self) -> None:
        for name in os.listdir(self._folder):
            if name.endswith(".events") and name[:-7] not in self._processes:
                self._processes[name[:-7]] = JournalReader(self._folder / name[:-7])
        for process in self._processes.values():
            for event in process.events():
                self._heard = time.monotonic()
                self._take(event, process)
        if any(self._unsent) and not self._quiet:
            self._run.report(*self._unsent)
        self._unsent = [], []

    def _take(self, event: dict[str, Any], process: JournalReader) -> None:
        if event["event"] == "collected" and self.collected is None:
            self.collected = event["ids"]
            self.deselected = event["deselected"]
            self.maxfail = event["maxfail"]
            names = map(printable, event["ids"]) if self._announce else ()
            self._unsent[0].extend(Test(self._run.name, name, "not_run", 0, "") for name in names)
        elif event["event"] == "ended" and event["id"] not in self.tests:
            self._ended(event, process)
        elif event["event"] == "collected":
            self.ids_vary |= event["ids"] != self.collected
        elif event["event"] == "ready":
            self._is_ready = True
        elif event["event"] == "excused":
            self._excused = True
        elif event["event"] == "reported":
            self._hear_sanitizer(event, process)
        elif event["event"] == "gil":
            self._run.provisioner.warn(_GIL.format(self._run.cell.id, printable(event["module"])))
        elif event["event"] == "withdrawn":
            self.disturbed = True
        elif event["event"] == "down":
            self._codes[event["id"]] = event["status"]

    def _hear_sanitizer(self, event: dict[str, Any], process: JournalReader) -> None:
        """The process waits for the answer."""
        assert self.reported
        if event["leaks"]:
            self.reported.take_leaks(event["leaks"], process.test)
        elif self.reported.give_to(process.busy_with) and process.test:
            (self._folder / "stop").touch()
        (self._folder / f"read-{event['number']}").touch()

    def _ended(self, event: dict[str, Any], process: JournalReader) -> None:
        name = event["id"]
        outcome = event["outcome"]
        seconds = round(event.get("seconds", 0), 6)
        limit = OUTPUT_OF_BAD if outcome in BAD else OUTPUT_OF_GOOD
        given = [each | {"name": printable(each["name"])} for each in event.get("agreements", ())]
        test = Test(
            self._run.name,
            printable(name),
            outcome,
            seconds,
            message=printable(event.get("message", "")),
            details=printable(event.get("details", "")),
            output=process.output(event.get("spans", ()), limit),
            location=printable(":".join(map(str, event.get("place") or ()))),
            agreements=msgspec.convert(given, tuple[Agreement, ...]),
        )
        if outcome == "crashed":
            crash = crashes.describe(process, None, self._run)
            details = f"{crash.details}\n\n{test.details}"
            test = replace(test, message=crash.message, details=details, failure=crash.failure)
            test = replace(test, native_location=crash.native_location)
        if outcome != "not_run":
            self._add(name, test)
        self.in_teardown.update([name] if event.get("in_teardown") else [])
        self.gpu_skips += bool(event.get("gpu") and self._run.no_gpu)
        if (timing := event.get("benchmark")) is not None:
            self.benchmarks += bool(timing) or self._run.untimed or bool(self._run.lockstep)
            if timing and outcome == "passed":
                self._unsent[1].append(timings.benchmark(test, timing))

    def _add(self, name: str, test: Test) -> None:
        self.tests[name] = test
        self._unsent[0].append(test)

    def _blame(
        self, process: JournalReader, name: str, outcome: Outcome, crash: crashes.Crash
    ) -> None:
        """Record the test or the collector that a process was in when it died or hung."""
        if self.reported:
            self.reported.give_to(name)
        seconds = time.monotonic() - process.since if process.test else 0
        output = process.output([process.at, END], OUTPUT_OF_BAD)
        message = crash.message if process.test else f"{crash.message}, while importing"
        if culprit := process.fixture if process.test else name:
            self.broken[culprit] = crash.message
        self.in_teardown.update([name] if process.in_teardown else [])
        self.disturbed = True
        test = Test(self._run.name, printable(name), outcome, round(seconds, 3), message)
        test = replace(test, details=crash.details, output=output, location=crash.location)
        self._add(name, replace(test, failure=crash.failure, native_location=crash.native_location))

    def _hang(self, process: JournalReader, seconds: float) -> crashes.Crash:
        if self._run.runtime.platform.system.has_signals and process.pid:
            with suppress(OSError):
                os.kill(process.pid, signal.SIGURG)
            time.sleep(0.1 * self._run.slowdown)
        stack, location = crashes.python_stack(process, self._run)
        return crashes.Crash(f"no end within {seconds:g} s", stack, location)

    def _time_out(self, process: JournalReader, name: str, seconds: float) -> None:
        self._blame(process, name, "timeout", self._hang(process, seconds))

    def _give_up(self, pytest: Process) -> ProcessResult:
        limit = self._run.patience
        stuck = [process for process in self._processes.values() if any(process.collecting[-1:])]
        for process in stuck:
            self._time_out(process, process.collecting[-1], limit)
        if not stuck:
            hangs = [self._hang(process, limit) for process in self._processes.values()]
            stage = "start" if self.collected is None else "exit"
            message = f"pytest did not {stage} within {limit:g} s; see `collect_timeout`"
            self._fail(message, "\n\n".join(hang.details for hang in hangs))
        return pytest.finish(f"no progress within {limit:g} s")

    def _account_for(self, finished: ProcessResult) -> None:
        """Every process must have ended the way that its journal announced."""
        if not finished.limit:
            self._codes["main"] = finished.code
        main = self._processes.get("main") or JournalReader(self._folder / "main")
        for name, process in self._processes.items():
            code = self._codes.get(name)
            if finished.limit and code is None:
                continue
            if where := process.busy_with:
                if where not in self.tests:
                    crash = crashes.describe(process, code, self._run)
                    self._blame(process, where, "crashed", crash)
            elif self._died_unannounced(process, code):
                crash = crashes.describe(process, code, self._run)
                when = "between tests" if process.status is None else "at exit"
                message = f"pytest crashed {'at its start' if self.collected is None else when}"
                output = f"{crash.details}\n{process.output([process.at, END], OUTPUT_OF_BAD)}"
                self._fail(f"{message}: {crash.message}", output, crash.failure)
        # 1 stands for failed tests, 2 for an interruption, and 5 for no test.
        for_tests = finished.code <= 2 and failed(self.tests) and not self._excused
        accounted_for = finished.code in (0, 5) or for_tests or self.ids_vary
        if not (finished.limit or self.disturbed) and (main.status is None or not accounted_for):
            output = (main.output([0, END], OUTPUT_OF_BAD) if main.pid else "") + finished.output
            why = (
                "a plugin or a conftest.py failed the session"
                if self._excused
                else _complaint(output)
            )
            self._fail(f"pytest failed ({finished.how}): {why}", output)

    def _died_unannounced(self, process: JournalReader, code: int | None) -> bool:
        if process.status is None:
            # A usage error also ends pytest without a session, but in good order.
            return bool(process.text(".native") or process.text(".stack")) or (code or 0) < 0
        if code is None:
            return crashes.after_the_session(process)
        return code != process.status

    def _fail(self, message: str, output: str, failure: Failure = UNCLASSIFIED) -> None:
        if not self.conclusion:
            self.conclusion = Conclusion("failed", message, output.strip(), failure=failure)


# The surest first. A traceback also shows source lines, which may hold any of these words.
_SIGNS_OF_TROUBLE = (
    r"^E |^(INTERNALERROR> )?[\w.]*(Error|Exception|Warning): ",
    r"^!|^ERROR\b|^FAIL|^\S+( -m pytest)?: error:",
    r"ERROR|FAIL|error:",
)


def _complaint(output: str) -> str:
    """The line of pytest's output that is most likely to name the trouble."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    marked = ([line for line in lines if re.search(sign, line)] for sign in _SIGNS_OF_TROUBLE)
    last = next(filter(None, marked), lines or ["it printed nothing"])[-1]
    return last.strip("! ").removeprefix("E ").strip()[:300]
