"""Following one run of make, in which Automake's harness starts the tests."""

import os
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from manycell.diagnosis.postmortem import FAILED_OUTPUT_LIMIT
from manycell.model.results import FAILING_OUTCOMES, Test
from manycell.suites.automake import results as verdicts
from manycell.suites.automake.hooks import ANNOUNCEMENT
from manycell.suites.automake.listing import AutomakeFolder, AutomakeProgram
from manycell.suites.automake.make_errors import MakeErrors
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Results
from manycell.system.process import Argv, Process, ProcessResult
from manycell.system.process.output import StreamExcerpt

LARGEST_LOG = 4 << 30
"""The bytes that a test may print. Automake writes all of them to disk."""
_LONGEST_LINE = 1 << 16


class _StartedTest(Struct, eq=False):
    """One start of a test program."""

    program: AutomakeProgram
    shell_pid: int
    started_at: float = field(default_factory=time.time)
    overrun_limit: str = ""
    """The limit for which manycell has ended it, if any."""
    # The serial harness has no logs, so the rest is taken from make's output.
    output: StreamExcerpt = field(default_factory=lambda: StreamExcerpt(FAILED_OUTPUT_LIMIT))
    verdict: str = ""
    output_with_verdict: str = ""
    verdict_at: float = 0


class MakeFollower:
    """Runs make once. It ends each test that overruns a limit, and records each as it ends."""

    def __init__(
        self,
        context: SuiteContext,
        folders: Sequence[AutomakeFolder],
        on_results: Callable[[Results], None],
    ) -> None:
        """`on_results` gets the records of each program as soon as they are known."""
        self.results: dict[str, Results] = {}
        """The records of each program that has run, by the program's id."""
        self._context = context
        self._on_results = on_results
        self._programs: dict[tuple[int, str], AutomakeProgram] = {}
        test_targets = set()
        for number, folder in enumerate(folders):
            test_targets.add(folder.summary_log)
            for program in folder.programs:
                self._programs[number, os.path.normpath(program.make_name)] = program
                if program.log:
                    test_targets.add(os.path.normpath(program.log))
        self.errors = MakeErrors(test_targets)
        self._lock = threading.Lock()
        """Guards the attributes below, since the output arrives in another thread."""
        self._unrecorded: list[_StartedTest] = []
        self._printing: _StartedTest | None = None
        """The test of the serial harness that the output now belongs to."""
        self._unfinished_line = b""
        self._last_progress = time.monotonic()

    def run_make(
        self, command: Argv, env: Mapping[str, str], cwd: Path, expected: Sequence[AutomakeProgram]
    ) -> ProcessResult:
        """Run make to its end. `expected` are the programs that it may run."""
        for program in expected:
            program.delete_results()
        launcher = replace(self._context.testbed.launcher, on_output=self._add_output)
        result = launcher.run(command, env=env, cwd=cwd, timeout=float("inf"), watch=self._watch)
        for test in self._unrecorded:
            if result.overrun_limit and not test.verdict:
                test.overrun_limit = test.overrun_limit or result.overrun_limit
            self._record(test)
        # A project that redirects the harness's output hides the announcements, but not the logs.
        for program in expected:
            if program.id not in self.results:
                self._record(_StartedTest(program, shell_pid=0))
        return result

    def _add_output(self, chunk: bytes) -> None:
        """Take the next bytes. A test may print millions of lines, so none is looked at alone."""
        text = self._unfinished_line + chunk
        end = max(text.rfind(b"\n") + 1, len(text) - _LONGEST_LINE)
        self._unfinished_line = text[end:]
        position = 0
        with self._lock:
            for announcement in ANNOUNCEMENT.finditer(text, 0, end):
                self._add_lines(text[position : announcement.start()])
                self._start_test(announcement)
                position = announcement.end()
            self._add_lines(text[position:end])

    def _add_lines(self, lines: bytes) -> None:
        test = self._printing
        if test:
            verdict, end = verdicts.find_serial_verdict(lines, test.program)
            if verdict:
                test.output.add(lines[:end])
                test.verdict = verdict
                test.output_with_verdict = test.output.get_text()
                test.verdict_at = time.time()
            lines = lines[end:]
            test.output.add(lines)
        # A test's own output may look like make's.
        if not test or test.verdict:
            self.errors.add_lines(lines)

    def _start_test(self, announcement: re.Match[bytes]) -> None:
        self._last_progress = time.monotonic()
        self._printing = None
        self.errors.start_section()
        name = os.path.normpath(os.fsdecode(announcement["name"]))
        program = self._programs.get((int(announcement["folder"]), name))
        if program:
            test = _StartedTest(program, int(announcement["pid"]))
            self._unrecorded.append(test)
            if not program.log:
                self._printing = test

    def _watch(self, make: Process) -> str | None:
        """Record the tests that have ended, and return the limit that make has overrun, if any."""
        with self._lock:
            unrecorded = list(self._unrecorded)
            printing = self._printing
        for test in unrecorded:
            is_running = make.is_descendant_running(test.shell_pid)
            # In the serial harness one shell runs all tests, and a verdict may still be on its way.
            has_ended = not is_running if test.program.log else test is not printing
            if has_ended:
                with self._lock:
                    self._unrecorded.remove(test)
                    self._last_progress = time.monotonic()
                self._record(test)
            elif is_running and not test.overrun_limit:
                self._enforce_limits(test, make)

        limit = self._context.timeout + self._context.collect_timeout
        if time.monotonic() - self._last_progress > limit:
            return f"no end within {limit:g} s"
        return None

    def _enforce_limits(self, test: _StartedTest, make: Process) -> None:
        if time.time() - test.started_at > self._context.timeout:
            test.overrun_limit = f"no end within {self._context.timeout:g} s"
        elif _stat_log(test.program).st_size > LARGEST_LOG:
            test.overrun_limit = f"no end within {LARGEST_LOG >> 30} GB of output"
        else:
            return
        test.output_with_verdict = verdicts.read_log(test.program) or test.output.get_text()
        make.kill_descendants_of(test.shell_pid)

    def _record(self, test: _StartedTest) -> None:
        program = test.program
        records = self._read_records(test)
        earlier = self.results.get(program.id, {})
        # A project may run a test more than once, and each failure counts.
        has_failed = any(record.outcome in FAILING_OUTCOMES for record in earlier.values())
        if records and not has_failed:
            self.results[program.id] = records
            self._on_results(records)

    def _read_records(self, test: _StartedTest) -> Results:
        """Return the records of a test that has ended, or none if it has left no verdict."""
        program = test.program
        postmortem = self._context.testbed.postmortem
        blank = Test(self._context.name, program.id, "error", 0, "")
        if test.overrun_limit:
            timed_out = replace(
                blank,
                outcome="timeout",
                seconds=time.time() - test.started_at,
                message=test.overrun_limit,
                output=verdicts.shorten_output(test.output_with_verdict),
            )
            return {program.id: timed_out}
        ended_at = _stat_log(program).st_mtime if program.log else test.verdict_at
        blank = replace(blank, seconds=max(ended_at - test.started_at, 0))
        if program.log:
            return verdicts.read_logged_results(program, blank, postmortem)
        if not test.verdict:
            return {}
        blank = replace(blank, output=test.output_with_verdict)
        return {program.id: verdicts.apply_verdict(blank, test.verdict, "", postmortem)}


def _stat_log(program: AutomakeProgram) -> os.stat_result:
    """Return the status of a program's log, which is all zeros if there is none."""
    try:
        return os.stat(program.folder / (program.log or ""))
    except OSError:
        return os.stat_result([0] * 10)
