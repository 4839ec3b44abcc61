"""`meson test`. Meson itself runs the tests, so that each of their settings keeps its meaning."""

import glob
import json
import math
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.diagnosis.postmortem import get_last_line, mark_not_started
from manycell.model.results import FAILING_OUTCOMES, Conclusion, Outcome, Test
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Harness, Results, list_failed
from manycell.system.errors import StageError
from manycell.system.process import Launcher, Process, environment, exits
from manycell.system.process.output import make_printable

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
_LOG_BASE = "manycell"
_LONGEST_LISTING = 1 << 30


class _LogEntry(Struct, frozen=True):
    """One line of Meson's JSON log."""

    name: str
    """The test's title, which has the project and the suites in it."""
    result: str
    duration: float
    returncode: int | None = None
    stdout: str | None = None
    stderr: str | None = None


class _GrowingLog:
    """Meson's JSON log of one run, read while Meson writes it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._offset = 0
        for earlier in self._find_files():
            earlier.unlink()

    def _find_files(self) -> list[Path]:
        # Meson adds the name of a setup or of a wrapper to that of the file.
        return list(self._folder.glob(f"{_LOG_BASE}*.json"))

    def read_new_entries(self) -> list[_LogEntry]:
        entries = []
        for file in self._find_files():
            with file.open("rb") as opened:
                opened.seek(self._offset)
                *whole_lines, _ = opened.read().split(b"\n")
            for line in whole_lines:
                self._offset += len(line) + 1
                entries.append(msgspec.convert(json.loads(line), _LogEntry))
        return entries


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
        self._command = [*meson.command, "test", "--no-rebuild", *context.suite.args]
        self._tree = testbed.folders.build_tree
        self._names: dict[str, str] = {}
        """The name by which Meson selects each test, by the test's id."""
        self._ids: dict[str, list[str]] = {}
        """The ids of the tests that Meson shows under each title."""

    def list_tests(self) -> list[str]:
        titles_and_names = self._list_titles_and_names()
        uses = Counter(name for _, name in titles_and_names)
        for title, name in titles_and_names:
            test_id = make_printable(name if uses[name] == 1 else title)
            namesakes = self._ids.setdefault(title, [])
            if namesakes:
                test_id += f" ({len(namesakes) + 1})"
            namesakes.append(test_id)
            self._names[test_id] = name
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

    def _list_titles_and_names(self) -> list[tuple[str, str]]:
        """Return the tests that `meson test` would run with the suite's `args`."""
        declared = json.loads((self._tree / "meson-info/intro-tests.json").read_bytes())
        if not declared:
            return []
        longest_first = sorted({test["name"] for test in declared}, key=len, reverse=True)
        unlogged = Launcher(self.testbed.launcher.stop, output_limit=_LONGEST_LISTING)
        listing = unlogged.check_output(
            "listing Meson's tests", [*self._command, "--list"], env=self.env, cwd=self._tree
        )
        titles_and_names = []
        for title in listing.splitlines():
            name = _find_name_in_title(title, longest_first)
            if name:
                titles_and_names.append((title, name))
        return titles_and_names

    def _run_meson(self, test_ids: list[str], env: Mapping[str, str], *, reports: bool) -> Results:
        if test_ids and not self.context.watches:
            return self._run_together(set(test_ids), env, reports)
        results: Results = {}
        for test_id in test_ids:
            self.announce_test(test_id)
            results |= self._run_together([test_id], env, reports)
        return results

    def _run_together(
        self, test_ids: Collection[str], env: Mapping[str, str], reports: bool
    ) -> Results:
        """Start Meson once. With `reports`, report each result as it comes."""
        log = _GrowingLog(self._tree / "meson-logs")
        seen_titles = Counter[str]()
        results: Results = {}

        def read_log(_: Process | None = None) -> None:
            new = []
            for entry in log.read_new_entries():
                namesakes = self._ids.get(entry.name, [])
                position = seen_titles[entry.name]
                seen_titles[entry.name] += 1
                if position < len(namesakes) and namesakes[position] in test_ids:
                    new.append(self._record_entry(namesakes[position], entry))
            results.update({test.id: test for test in new})
            if reports:
                self.context.report(new)

        command = [*self.testbed.prefix, *self._command, *self._list_options(test_ids)]
        result = self.testbed.launcher.run(
            command, env=env, cwd=self._tree, timeout=math.inf, watch=read_log
        )
        read_log()
        ran_only_these = len(results) == seen_titles.total()
        if not result.ok and ran_only_these and not list_failed(results):
            message = (
                f"meson test failed ({result.exit_description}): {get_last_line(result.output)}"
            )
            self.trouble = Conclusion("failed", message, result.output)
        return results

    def _list_options(self, test_ids: Collection[str]) -> list[str]:
        context = self.context
        multiplier: float = context.resources.slowdown
        if context.suite.timeout:
            multiplier = context.suite.timeout / _MESONS_TIMEOUT
        options = [
            f"--logbase={_LOG_BASE}",
            f"--num-processes={context.workers}",
            f"--timeout-multiplier={multiplier:g}",
        ]
        if len(test_ids) == len(self._names):
            return options
        names = [name for test_id, name in self._names.items() if test_id in test_ids]
        # Meson takes what stands before a colon for the project.
        return [*options, "--", *(f"*:{glob.escape(name)}" for name in dict.fromkeys(names))]

    def _record_entry(self, test_id: str, entry: _LogEntry) -> Test:
        postmortem = self.testbed.postmortem
        outcome = _OUTCOMES.get(entry.result, "error")
        seconds = round(entry.duration, 6)
        output = make_printable((entry.stdout or "") + (entry.stderr or ""))
        kept_output = postmortem.trim_output(outcome, output)
        test = Test(self.context.name, test_id, outcome, seconds, "", output=kept_output)
        if entry.result == "UNEXPECTEDPASS":
            return replace(test, message="it passed, although it has `should_fail`")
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
