"""`meson test`. Meson itself runs the tests, so that each of their settings keeps its meaning."""

import glob
import json
import math
import signal
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from manycell.diagnosis.postmortem import get_last_line, mark_not_started
from manycell.model.results import FAILING_OUTCOMES, Conclusion, Outcome, Test
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Harness, Results
from manycell.suites.meson_log import LOG_BASE, GrowingLogs, LogEntry, list_log_files
from manycell.suites.watch import hash_test_id
from manycell.system.errors import StageError
from manycell.system.files import write_atomic
from manycell.system.process import Argv, Launcher, Process, environment, exits
from manycell.system.process.output import make_printable
from manycell.system.scripts import quote_command

_MESONS_TIMEOUT = 30
"""The seconds that Meson gives a test that has no `timeout`."""
_OUTCOMES: dict[str, Outcome] = {
    "OK": "passed",
    "SKIP": "skipped",
    "IGNORED": "skipped",
    "EXPECTEDFAIL": "xfailed",
    "FAIL": "failed",
    "UNEXPECTEDPASS": "failed",
    "TIMEOUT": "timeout",
}
_OWN_CRASH_CODES = (-signal.SIGABRT, -signal.SIGFPE, -signal.SIGILL, -signal.SIGSEGV)
"""The exit codes for the signals that Meson never sends to a test."""
_LONGEST_LISTING = 1 << 30


class MesonHarness(Harness):
    """Has `meson test` run the tests, and reads its JSON log."""

    env: dict[str, str]

    def __init__(self, context: SuiteContext) -> None:
        super().__init__(context)
        meson = context.build_output.meson_context
        if not meson:
            raise StageError(f"'{context.name}' is a meson suite, and the build is not Meson's")
        testbed = self.testbed
        self.env = testbed.adapt_for_scripts(testbed.env) | testbed.list_malloc_variables()
        environment.prepend_to_search_path(self.env, "PATH", [meson.ninja.parent])
        self._meson = meson.command
        self._tree = testbed.folders.build_tree
        self._names: dict[str, str] = {}
        """The name by which Meson selects each test, by the test's id."""
        self._ids: dict[str, list[str]] = {}
        """The ids of the tests that Meson shows under each title."""

    def list_tests(self) -> list[str]:
        declared = json.loads((self._tree / "meson-info/intro-tests.json").read_bytes())
        commands = {test["name"]: test["cmd"] for test in declared}
        titles_and_names = self._list_titles_and_names(commands.keys())
        uses = Counter(name for _, name in titles_and_names)
        for title, name in titles_and_names:
            test_id = make_printable(name if uses[name] == 1 else title)
            namesakes = self._ids.setdefault(title, [])
            if namesakes:
                test_id += f" ({len(namesakes) + 1})"
            namesakes.append(test_id)
            self._names[test_id] = name
            if uses[name] == 1:
                self.context.commands[test_id] = commands[name]
        if not self._names:
            self.fail_for_no_tests(
                "Call test() in meson.build, or turn on the option for the tests"
            )
        return list(self._names)

    def run_tests(self, test_ids: list[str]) -> Results:
        results = self._run_meson(test_ids, self.env, reports=True)
        # Report all again, since an instrument may have found more after a test was first reported.
        self.context.report(list(results.values()))
        return results

    def run_again(self, test_ids: list[str]) -> Results:
        return self._run_meson(test_ids, self.env, reports=False)

    def run_for_stack(self, test: Test, env: dict[str, str]) -> str:
        return self._run_meson([test.id], env, reports=False).get(test.id, test).output

    @property
    def stops_at_failure(self) -> bool:
        return any(word.startswith("--maxfail") for word in self.context.suite.args)

    def list_log_files(self) -> list[Path]:
        return list_log_files(self._tree / "meson-logs")

    def _list_titles_and_names(self, declared_names: Collection[str]) -> list[tuple[str, str]]:
        """Return the tests that `meson test` would run with the suite's `args`."""
        if not declared_names:
            return []
        longest_first = sorted(declared_names, key=len, reverse=True)
        unlogged = Launcher(self.testbed.launcher.stop, output_limit=_LONGEST_LISTING)
        listing = unlogged.check_output(
            "listing Meson's tests", self._make_command("--list"), env=self.env, cwd=self._tree
        )
        titles_and_names = []
        for title in listing.splitlines():
            name = _find_name_in_title(title, longest_first)
            if name:
                titles_and_names.append((title, name))
        return titles_and_names

    def _run_meson(self, test_ids: list[str], env: Mapping[str, str], *, reports: bool) -> Results:
        """Run these tests. With `reports`, report each result as it comes."""
        if not test_ids:
            return {}
        chosen_ids = set(test_ids)
        logs = GrowingLogs(self._tree / "meson-logs")
        seen_titles = Counter[str]()
        failed_titles = []
        results: Results = {}

        def read_logs(_: Process | None = None) -> None:
            new = {}
            for entry in logs.read_new_entries():
                if _OUTCOMES.get(entry.result, "error") in FAILING_OUTCOMES:
                    failed_titles.append(entry.name)
                test_id = self._identify_test(entry.name, seen_titles[entry.name])
                seen_titles[entry.name] += 1
                # With --repeat a test has several entries, and any failure counts.
                has_failed = test_id in results and results[test_id].outcome in FAILING_OUTCOMES
                if test_id in chosen_ids and not has_failed:
                    results[test_id] = self._record_entry(test_id, entry)
                    new[test_id] = results[test_id]
            if reports:
                self.context.report(list(new.values()))

        if self.context.watches:
            command = self._write_script_for_watches(test_ids)
        else:
            command = self._make_running_command(chosen_ids, LOG_BASE)
        result = self.testbed.launcher.run(
            command, env=env, cwd=self._tree, timeout=math.inf, watch=read_logs
        )
        read_logs()
        if not result.ok and not failed_titles:
            message = (
                f"meson test failed ({result.exit_description}): {get_last_line(result.output)}"
            )
            self.trouble = Conclusion("failed", message, result.output)
        return results

    def _identify_test(self, title: str, earlier_entries: int) -> str:
        """Return the id for an entry of the log. Tests with the same title take turns."""
        namesakes = self._ids.get(title, [""])
        return namesakes[earlier_entries % len(namesakes)]

    def _write_script_for_watches(self, test_ids: Sequence[str]) -> Argv:
        """Return a command that starts Meson once for each name, after telling the instruments.

        It is one script, so that a server which one test has started is still there for the next.
        """
        first_ids: dict[str, str] = {}
        for test_id in test_ids:
            first_ids.setdefault(self._names[test_id], test_id)
        lines = ["status=0"]
        for number, test_id in enumerate(first_ids.values()):
            lines.append(f"set -- {hash_test_id(test_id)}")
            lines += [watch.get_before_test_script() for watch in self.context.watches]
            command = self._make_running_command([test_id], f"{LOG_BASE}-{number:06}")
            lines.append(f"{quote_command(command)} || status=$?")
        script = self.context.folder / "run-tests"
        write_atomic(script, "\n".join([*lines, "exit $status\n"]))
        return ["/bin/sh", script]

    def _make_running_command(self, test_ids: Collection[str], log_base: str) -> Argv:
        options = [f"--logbase={log_base}"]
        if self.context.watches:
            options.append("--num-processes=1")
        if len(test_ids) < len(self._names):
            names = [name for test_id, name in self._names.items() if test_id in test_ids]
            # Meson takes what stands before a colon for the project.
            options += ["--", *(f"*:{glob.escape(name)}" for name in dict.fromkeys(names))]
        return [*self.testbed.prefix, *self._make_command(*options)]

    def _make_command(self, *options: str) -> Argv:
        """Return `meson test` with manycell's defaults, then the suite's `args`, then `options`."""
        context = self.context
        defaults = ["--no-rebuild", f"--num-processes={context.workers}"]
        multiplier: float = context.resources.slowdown
        if context.suite.timeout:
            multiplier = context.suite.timeout / _MESONS_TIMEOUT
        # The option would replace the multiplier of the project's test setup.
        if multiplier != 1:
            defaults.append(f"--timeout-multiplier={multiplier:g}")
        return [*self._meson, "test", *defaults, *context.suite.args, *options]

    def _record_entry(self, test_id: str, entry: LogEntry) -> Test:
        postmortem = self.testbed.postmortem
        outcome = _OUTCOMES.get(entry.result, "error")
        seconds = round(entry.duration, 6)
        output = make_printable((entry.stdout or "") + (entry.stderr or ""))
        kept_output = postmortem.trim_output(outcome, output)
        test = Test(self.context.name, test_id, outcome, seconds, "", output=kept_output)
        if entry.result == "UNEXPECTEDPASS":
            return replace(test, message="it passed, although it has `should_fail`")
        if outcome == "timeout" and entry.returncode in _OWN_CRASH_CODES:
            # Meson has waited for a child of the program, which has kept its output open.
            return postmortem.mark_crashed(test, exits.describe_exit_code(entry.returncode))
        if outcome == "timeout":
            return replace(test, message=f"no end within {seconds:.0f} s")
        if outcome == "xfailed":
            return mark_not_started(test) or test
        if outcome == "skipped":
            return replace(test, message=get_last_line(output))
        if outcome not in FAILING_OUTCOMES:
            return test

        code = entry.returncode or 0
        crash = exits.name_crash(code) or self.testbed.runtime.crashes.find_crash(output, code)
        if crash:
            return postmortem.mark_crashed(test, crash)
        how = f"exit code {code}" if code else entry.result
        return postmortem.read_last_words(postmortem.add_complaint(test, how, output))


def _find_name_in_title(title: str, names: list[str]) -> str | None:
    """Return the name that ends a title. Each version of Meson puts other things in front."""
    for name in names:
        if title == name or title.endswith((f":{name}", f" / {name}")):
            return name
    return None
