"""ctest suites. ctest itself runs the tests, so that every test property keeps its meaning."""

import math
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from manycell.builders.cmake import get_inner_build_variables
from manycell.builders.tools import CMAKE
from manycell.diagnosis.postmortem import (
    FAILED_OUTPUT_LIMIT,
    PASSED_OUTPUT_LIMIT,
    find_start_failure,
    get_last_line,
)
from manycell.model.results import Conclusion, Outcome, Test
from manycell.suites import ctest_files
from manycell.suites.context import SuiteContext
from manycell.suites.ctest_listing import ListedTest, add_fixture_tests, read_listing
from manycell.suites.harness import Harness, Results, list_failed
from manycell.suites.junit import read_junit
from manycell.system.errors import StageError
from manycell.system.process import Argv, Launcher, ProcessResult, exits
from manycell.system.process.output import decode_output

# Such as " 3/12 Test  #3: sum ..........***Exception: SegFault  0.01 sec".
_PROGRESS = re.compile(r"^ *\d+/\d+ Test +#\d+: (.+?) \.+[ *]*(\S.*?) +([\d.]+) sec", re.MULTILINE)
# The words of `cmake -E env NAME=value --` and of `env NAME=value`.
_ENV_WORD = re.compile(r"-E|--|(/usr/bin/)?env|[\w-]+=.*", re.DOTALL)
_SIGNALS = {
    "segfault": "SIGSEGV",
    "illegal": "SIGILL",
    "numerical": "SIGFPE",
    "subprocess aborted": "SIGABRT",
    "subprocess killed": exits.describe_exit_code(-9),
    "bus error": "SIGBUS",
}
_LONGEST_LINE = 4096
_LONGEST_LISTING = 1 << 30


class _ProgressLine(NamedTuple):
    test_id: str
    status: str
    """ctest's words for how the test has ended, such as "Passed" or "Exception: SegFault"."""
    seconds: str


class CtestHarness(Harness):
    """Has ctest run the tests, and reads both its progress lines and its JUnit file."""

    env: dict[str, str]

    def __init__(self, context: SuiteContext) -> None:
        super().__init__(context)
        testbed = self.testbed
        if not (testbed.folders.build_tree / "CMakeCache.txt").exists():
            raise StageError(f"'{context.name}' is a ctest suite, and the build is not CMake's")
        self._cmake = CMAKE.ensure_available(testbed.provisioner)
        # The suite's own options come last, and so override these.
        self._ctest: Argv = [
            self._cmake.with_name(f"ctest{self._cmake.suffix}"),
            f"-j{context.workers}",
            *("--timeout", f"{self._choose_timeout():g}"),
            *context.suite.args,
        ]
        self.env = {
            **get_inner_build_variables(testbed.folders.build_tree),
            **testbed.adapt_for_scripts(testbed.env),
            **testbed.list_malloc_variables(),
        }
        # Under a watch each test gets the prefix, and ctest itself does not.
        self._prefix = () if context.watches else testbed.prefix
        self._listed: dict[str, ListedTest] = {}
        self._chosen: dict[str, ListedTest] = {}

    def list_tests(self) -> list[str]:
        context = self.context
        ctest_files.write_files_for_listing(context, self._cmake)
        unlogged = Launcher(self.testbed.launcher.stop, output_limit=_LONGEST_LISTING)
        listing = unlogged.check_output(
            "listing ctest's tests",
            [*self._ctest, "--show-only=json-v1"],
            env=self.env,
            cwd=context.folder,
            timeout=context.collect_timeout,
        )
        self._listed = read_listing(listing)
        if not self._listed:
            self.fail_for_no_tests(
                "Call enable_testing() and add_test(), or turn on the option for the tests"
            )
        context.commands.update({test_id: test.command for test_id, test in self._listed.items()})
        return list(self._listed)

    def choose_tests(self, test_ids: list[str]) -> list[str]:
        chosen = add_fixture_tests(super().choose_tests(test_ids), self._listed)
        self._chosen = {test_id: self._listed[test_id] for test_id in chosen}
        return chosen

    def explain_skip(self, test_id: str) -> str | None:
        reason = super().explain_skip(test_id)
        if not reason and self._chosen[test_id].needs_gpu:
            return self.context.resources.no_gpu
        return reason

    def run_tests(self, test_ids: list[str]) -> Results:
        if not test_ids:
            return {}
        self._enable_only(test_ids)
        results = self._run_ctest([], reports=True)
        self.context.report(list(results.values()))
        return results

    def run_again(self, test_ids: list[str]) -> Results:
        return self._run_ctest(["--rerun-failed"], reports=False)

    def run_for_stack(self, test: Test, env: dict[str, str]) -> str:
        self._enable_only(add_fixture_tests([test.id], self._listed))
        # Under Wine's debugger the test may seem to pass, and its output is wanted all the same.
        command = [*self._prefix, *self._ctest, "--verbose"]
        result = self.testbed.launcher.run(
            command, env=env, cwd=self.context.folder, timeout=math.inf
        )
        return re.sub(r"(?m)^\d+: ", "", result.output)

    @property
    def stops_at_failure(self) -> bool:
        return "--stop-on-failure" in self.context.suite.args

    def _enable_only(self, test_ids: Iterable[str]) -> None:
        enabled = {self._listed[test_id].name for test_id in test_ids}
        disabled = {test.name for test in self._listed.values()} - enabled
        ctest_files.write_files_for_running(self.context, self._cmake, sorted(disabled))

    def _run_ctest(self, more_options: list[str], *, reports: bool) -> Results:
        """Run ctest once. With `reports`, report each test as it ends, so a kill loses nothing."""
        context = self.context
        junit = context.folder / "junit.xml"
        junit.unlink(missing_ok=True)
        statuses: dict[str, str] = {}
        unfinished_line = b""

        def follow_output(chunk: bytes) -> None:
            nonlocal unfinished_line
            text, _, unfinished_line = (unfinished_line[-_LONGEST_LINE:] + chunk).rpartition(b"\n")
            lines = list(map(_ProgressLine._make, _PROGRESS.findall(decode_output(text))))
            statuses.update({line.test_id: line.status for line in lines})
            if reports:
                chosen = [line for line in lines if line.test_id in self._chosen]
                context.report(list(map(self._record_progress, chosen)))

        options = [*more_options, *self._list_options(), "--output-junit", str(junit)]
        result = replace(self.testbed.launcher, on_output=follow_output).run(
            [*self._prefix, *self._ctest, *options],
            env=self.env,
            cwd=context.folder,
            timeout=math.inf,
        )
        junit_file = read_junit(junit, context.name, with_class=False)
        if junit_file.damage:
            self._note_trouble(result)
            return {}
        results = {}
        for test in junit_file.tests:
            if test.id in self._chosen or test.outcome != "skipped":
                results[test.id] = self._correct_outcome(test, statuses.get(test.id, ""))
        is_due_to_tests = list_failed(results) and not _find_problem(result)
        if not result.ok and not is_due_to_tests:
            self._note_trouble(result)
        return results

    def _list_options(self) -> list[str]:
        context = self.context
        # A watch may yet fail a test that has passed.
        passed_limit = FAILED_OUTPUT_LIMIT if context.watches else PASSED_OUTPUT_LIMIT
        options = [
            *("--max-width", "300"),
            *("--test-output-size-passed", str(passed_limit)),
            *("--test-output-size-failed", str(FAILED_OUTPUT_LIMIT)),
        ]
        if context.watches:
            options.append("-j1")
        return options

    def _choose_timeout(self) -> float:
        """Return the seconds for a test without a TIMEOUT. The project may have a lower default."""
        context = self.context
        projects_timeout = ctest_files.read_default_timeout(self.testbed.folders.build_tree)
        if context.suite.timeout or not projects_timeout:
            return context.timeout
        return min(context.timeout, projects_timeout * context.resources.slowdown)

    def _note_trouble(self, result: ProcessResult) -> None:
        if not self.trouble:
            words = _find_problem(result) or get_last_line(result.output)
            message = f"ctest failed ({result.exit_description}): {words}"
            self.trouble = Conclusion("failed", message, result.output)

    def _record_progress(self, line: _ProgressLine) -> Test:
        outcome: Outcome = "failed"
        if line.status == "Passed":
            outcome = "passed"
        elif line.status.startswith(("Skipped", "Not Run (Disabled)")):
            outcome = "skipped"
        test = Test(self.context.name, line.test_id, outcome, float(line.seconds), "")
        return self._correct_outcome(test, line.status)

    def _correct_outcome(self, test: Test, status: str) -> Test:
        """Return a record with its true outcome, given the status from ctest's progress line.

        ctest's JUnit file calls a crash a failure, and a test that could not start skipped.
        """
        postmortem = self.testbed.postmortem
        listed = self._chosen.get(test.id)
        if test.outcome == "skipped" and test.message and not test.message.startswith("SKIP_"):
            return replace(test, outcome="error", message=f"it could not start: {test.message}")
        if test.outcome == "skipped" and test.output.strip():
            test = replace(test, message=get_last_line(test.output))
        may_hide_failure = listed is not None and listed.is_lenient
        if test.outcome != "failed" and not may_hide_failure:
            return test

        why_not_started = self._explain_not_started(listed, test) if listed else None
        if why_not_started:
            return replace(test, outcome="error", message=f"it could not start: {why_not_started}")
        if status == "Timeout":
            return replace(test, outcome="timeout", message=f"no end within {test.seconds:.0f} s")
        crash = _name_crash(status) or self.testbed.runtime.crashes.find_crash(test.output)
        if crash:
            return postmortem.mark_crashed(test, crash)
        if test.outcome != "failed":
            return test
        by_last_words = postmortem.read_last_words(test)
        if by_last_words.outcome != "failed":
            return by_last_words
        # The program's own words may well say that it has passed.
        if "regular expression" in test.message:
            return replace(test, message=" ".join(test.message.split()).replace(" ]", "]"))
        if listed and listed.must_fail:
            return replace(test, message="it passed, although it has WILL_FAIL")
        return postmortem.add_complaint(test, " ".join(status.split()), test.output)

    def _explain_not_started(self, listed: ListedTest, test: Test) -> str | None:
        program = self._find_program(listed)
        with_suffix = program + self.testbed.runtime.platform.system.exe_suffix
        is_present = os.path.isfile(program) or os.path.isfile(with_suffix)
        if os.path.isabs(program) and not is_present:
            return f"there is no {program}"
        return None if test.outcome == "failed" else find_start_failure(test.output)

    def _find_program(self, listed: ListedTest) -> str:
        """Return a test's program, skipping an emulator, `env` or `cmake -E env` in front of it."""
        starters = (str(self.testbed.runtime.emulator), str(self._cmake))
        for word in listed.command:
            if word not in starters and not _ENV_WORD.fullmatch(word):
                return word
        return ""


def _find_problem(result: ProcessResult) -> str | None:
    """Return ctest's complaint about one of the project's custom commands, if it has one."""
    problem = re.search("Problem executing.*", result.output)
    return problem[0] if problem else None


def _name_crash(status: str) -> str | None:
    if "Exception" not in status:
        return None
    for words, signal in _SIGNALS.items():
        if words in status.lower():
            return signal
    return status.partition("***")[0]
