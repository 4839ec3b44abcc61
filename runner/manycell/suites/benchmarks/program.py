"""Starting the program of a benchmark suite, with real clocks or with those of the counter."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from manycell.model.results import Test
from manycell.suites.context import SuiteContext
from manycell.suites.counting import (
    CounterLog,
    CountingClock,
    InstructionCounter,
    SpanProfile,
    read_counter_log,
)
from manycell.system.errors import Unavailable
from manycell.system.process import ProcessResult

RESULTS_WORD = "{benchmarks}"


class BenchmarkProgram:
    """The `command` of a benchmark suite in a built cell."""

    def __init__(self, context: SuiteContext) -> None:
        self.context = context
        self.env = context.testbed.activate_venv()
        self.results_file = context.folder / "benchmarks.out"
        """What `{benchmarks}` stands for. It is deleted before each start."""
        self._testbed = context.testbed
        words = [*context.suite.command, *context.suite.args]
        self._name, *self.arguments = map(self._testbed.folders.translate_to_copied_paths, words)

    def find_file(self) -> Path | None:
        """Return the program's file, if the cell has built it."""
        return self._testbed.find_built_program(self._name, self._testbed.folders.project)

    def run(self, arguments: Sequence[str], env: Mapping[str, str] | None = None) -> ProcessResult:
        """Run the program with these arguments in the place of the suite's."""
        command, variables = self._spell_start(arguments, env or self.env)
        return self._start(command, variables)

    def prepare_counter(self) -> InstructionCounter:
        """Return the counter of a suite that is to be counted, or raise Unavailable."""
        assert self.context.measuring.prepare_counter
        return self.context.measuring.prepare_counter()

    def run_counted(self, arguments: Sequence[str], clock: CountingClock) -> list[SpanProfile]:
        """Run the program under the counter, and return its profiles if they are wanted.

        Raise Unavailable if that cannot be done, or if the program fails.
        """
        log = self._start_under_counter(arguments, clock)
        if not log.has_end:
            raise Unavailable("the program reads no clock of the system, or hands over to another")
        return log.profiles

    def list_loaded_files(self, arguments: Sequence[str], clock: CountingClock) -> list[Path]:
        """Run the program under the counter, and return its file and its libraries."""
        return self._start_under_counter(arguments, clock).loaded_files

    def record_run(self, test_id: str, result: ProcessResult) -> Test:
        """Return the record of one start, with its last words if it has failed."""
        postmortem = self._testbed.postmortem
        record = postmortem.record_program(self.context.name, test_id, result)
        if record.outcome == "failed":
            return postmortem.add_complaint(record, record.message, record.output)
        return record

    def _start_under_counter(self, arguments: Sequence[str], clock: CountingClock) -> CounterLog:
        counter = self.prepare_counter()
        log_file = self.context.folder / "counter.log"
        log_file.unlink(missing_ok=True)
        command, variables = self._spell_start(arguments, self.env)
        wants_profiles = self.context.measuring.wants_profiles
        variables |= counter.make_variables(clock, log_file, wants_profiles=wants_profiles)
        record = self.record_run("", self._start(counter.wrap_command(command), variables))
        if record.outcome != "passed":
            raise Unavailable(f"under the counter's QEMU, {record.message}")
        return read_counter_log(log_file)

    def _spell_start(
        self, arguments: Sequence[str], env: Mapping[str, str]
    ) -> tuple[list[str | Path], dict[str, str]]:
        testbed = self._testbed
        words = [self._name, *arguments]
        resolved = testbed.resolve_command(words, testbed.folders.project, env["PATH"])
        spell_path: Callable[[Path], str] = testbed.runtime.spell_path
        if not testbed.runtime.is_emulated(resolved):
            env = testbed.adapt_for_scripts(env)
            spell_path = os.fspath
        results_path = spell_path(self.results_file)
        command: list[str | Path] = [
            str(word).replace(RESULTS_WORD, results_path) for word in resolved
        ]
        return command, {**env, "MANYCELL_BENCHMARKS": results_path}

    def _start(self, command: Sequence[str | Path], env: Mapping[str, str]) -> ProcessResult:
        testbed = self._testbed
        self.results_file.unlink(missing_ok=True)
        return testbed.launcher.run(
            [*testbed.prefix, *command],
            env=env,
            cwd=testbed.folders.project,
            timeout=self.context.timeout,
        )
