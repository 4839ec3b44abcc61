"""`meson test`. Meson itself runs the tests, so that each of their settings keeps its meaning."""

import glob
import json
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from manycell.model.results import BAD, Conclusion, Outcome, Test
from manycell.suites import endings, native_stacks
from manycell.suites.base import SuiteContext, failed, with_retries
from manycell.suites.selection import SKIPPED
from manycell.system.errors import StageError
from manycell.system.process import Launcher, Process, environment, exits
from manycell.system.process.output import printable
from manycell.system.words import plural

USUAL_SECONDS = 30
_OUTCOMES: dict[str, Outcome] = {
    "OK": "passed",
    "SKIP": "skipped",
    "IGNORED": "skipped",
    "EXPECTEDFAIL": "xfailed",
    "FAIL": "failed",
    "UNEXPECTEDPASS": "failed",
    "TIMEOUT": "timeout",
}


class MesonTests:
    def __init__(self, run: SuiteContext) -> None:
        if not run.for_meson:
            raise StageError(f"'{run.name}' is a meson suite, and the build is not Meson's")
        self._run = run
        self._env = run.for_scripts(run.env) | run.native_malloc
        environment.prepend(self._env, "PATH", [run.for_meson.ninja.parent])
        self._command = [*run.for_meson.command, "test", "--no-rebuild", *run.suite.args]
        self._names: dict[str, str] = {}
        """By id: what Meson selects the test by."""
        self._ids: dict[str, list[str]] = {}
        """By the title that Meson shows, which has the project and the suites in it."""
        self._trouble: Conclusion | None = None

    def run(self) -> Conclusion:
        run = self._run
        selection = self._run.selection
        self._list()
        if not self._names:
            advice = "Call test() in meson.build, or turn on the option for the tests"
            return Conclusion("failed", f"the suite '{run.name}' has no test. {advice}")
        wanted = list(filter(selection.wants, self._names))
        run.report([Test(run.name, name, "not_run", 0, "") for name in wanted], [])
        tests = {
            name: Test(run.name, name, "skipped", 0, SKIPPED)
            for name in filter(selection.skips, wanted)
        }
        if names := [name for name in wanted if name not in tests]:
            first = self._execute(names, self._env, live=True)
            tests |= with_retries(
                first, run.suite.retries, lambda bad: self._execute(bad, self._env)
            )
        run.report(list(tests.values()), [])
        trouble = self._trouble
        native_stacks.name_crashes(
            run,
            tests,
            self._env,
            lambda test, env: self._execute([test.id], env).get(test.id, test).output,
        )
        if undone := len(set(wanted) - tests.keys()):
            return trouble or Conclusion(
                "failed", f"{plural(undone, 'test')} of '{run.name}' did not run"
            )
        return trouble or run.all_skipped(tests.values()) or Conclusion()

    def _list(self) -> None:
        run = self._run
        command = [*self._command, "--list"]
        known = json.loads((run.folders.tree / "meson-info/intro-tests.json").read_bytes())
        names = sorted({test["name"] for test in known}, key=len, reverse=True)
        listing = (
            Launcher(run.launcher.stop, limit=1 << 30).check(
                "listing Meson's tests", command, env=self._env, cwd=run.folders.tree
            )
            if known
            else ""
        )
        found = [
            (title, name) for title in listing.splitlines() if (name := _name_in(title, names))
        ]
        uses = Counter(name for _, name in found)
        for title, name in found:
            own = printable(name if uses[name] == 1 else title)
            ids = self._ids.setdefault(title, [])
            ids.append(f"{own} ({len(ids) + 1})" if ids else own)
            self._names[ids[-1]] = name

    def _execute(
        self, ids: Collection[str], env: Mapping[str, str], *, live: bool = False
    ) -> dict[str, Test]:
        if not self._run.watch:
            return self._together(ids, env, live)
        tests: dict[str, Test] = {}
        for name in ids:
            self._run.begin(name)
            tests |= self._together([name], env, live)
        return tests

    def _together(
        self, ids: Collection[str], env: Mapping[str, str], live: bool
    ) -> dict[str, Test]:
        run = self._run
        tests = dict[str, Test]()
        logs = run.folders.tree / "meson-logs"
        # Meson adds the name of a setup or of a wrapper to that of the file.
        for earlier in logs.glob("manycell*.json"):
            earlier.unlink()
        factor = run.suite.timeout / USUAL_SECONDS if run.suite.timeout else run.slowdown
        options = [
            "--logbase=manycell",
            f"--num-processes={run.workers}",
            f"--timeout-multiplier={factor:g}",
        ]
        if len(ids) < len(self._names):
            # Meson takes what stands before a colon for the project.
            options += ["--", *{f"*:{glob.escape(self._names[name])}": 0 for name in ids}]
        seen = Counter[str]()
        place = 0

        def read(_: Process | None = None) -> None:
            nonlocal place
            for file in logs.glob("manycell*.json"):
                with file.open("rb") as opened:
                    opened.seek(place)
                    lines = opened.read().split(b"\n")[:-1]
                place += sum(len(line) + 1 for line in lines)
                new = {test.id: test for test in self._records(lines, seen) if test.id in ids}
                tests.update(new)
                if live and new:
                    run.report(list(new.values()), [])

        command = [*run.prefix, *self._command, *options]
        done = run.launcher.run(
            command, env=env, cwd=run.folders.tree, timeout=math.inf, watch=read
        )
        read()
        if not done.ok and not failed(tests) and len(tests) == seen.total():
            words = f"meson test failed ({done.how}): {endings.last_line(done.output)}"
            self._trouble = Conclusion("failed", words, done.output)
        return tests

    def _records(self, lines: list[bytes], seen: Counter[str]) -> Iterator[Test]:
        for entry in map(json.loads, lines):
            with suppress(LookupError):
                seen[title := entry["name"]] += 1
                yield self._record(self._ids[title][seen[title] - 1], entry)

    def _record(self, name: str, entry: dict[str, Any]) -> Test:
        run = self._run
        result = entry["result"]
        code = entry["returncode"]
        outcome = _OUTCOMES.get(result, "error")
        seconds = round(entry["duration"], 6)
        output = printable((entry.get("stdout") or "") + (entry.get("stderr") or ""))
        kept = endings.kept_output(run, outcome, output)
        test = Test(run.name, name, outcome, seconds, "", output=kept)
        if result == "UNEXPECTEDPASS":
            return replace(test, message="it passed, although it has `should_fail`")
        if outcome == "timeout":
            return replace(test, message=f"no end within {seconds:.0f} s")
        if outcome == "xfailed" and (not_started := endings.if_not_started(test)):
            return not_started
        if outcome not in BAD:
            return replace(test, message=endings.last_line(output) * (outcome == "skipped"))
        if crash := exits.crash_name(code) or run.runtime.crash_in(output, code):
            return endings.crashed(run, test, crash)
        test = endings.with_complaint(run, test, f"exit code {code}" if code else result, output)
        return endings.by_last_words(run, test)


def _name_in(title: str, names: list[str]) -> str | None:
    """Each version of Meson has put the project and the suites in front of it in another way."""
    fitting = (name for name in names if f":{title}".endswith((f":{name}", f" / {name}")))
    return next(fitting, None)


def run_suite(run: SuiteContext) -> Conclusion:
    return MesonTests(run).run()
