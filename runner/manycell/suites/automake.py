"""Automake's tests. Each is a target of its own, so each gets its own limit, output and retries."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.model.results import BAD, Conclusion, Outcome, Test
from manycell.suites import endings, native_stacks
from manycell.suites.base import SuiteContext, with_retries
from manycell.suites.selection import SKIPPED
from manycell.system import trees
from manycell.system.files import read_text, write_atomic
from manycell.system.process import Launcher, ProcessResult, exits
from manycell.system.process.output import shorten

_OUTCOMES: dict[str, Outcome] = {
    "PASS": "passed",
    "SKIP": "skipped",
    "XFAIL": "xfailed",
    "FAIL": "failed",
    "XPASS": "failed",
    "ERROR": "error",
}
_RESULT_LINE = re.compile(rf"(?m)^({'|'.join(_OUTCOMES)}): (\S+)(.*)")
_LISTS_TESTS = re.compile(r"(?m)^[^#\n]*\bTESTS\s*\+?=")
_OWN_RULE = re.compile(r"(?m)^(check(-local|-am)?\s*:|DEJATOOL)")
_QUESTION = "manycell-list:\n\t@:$(info TESTS $(TESTS))$(info LOGS $(TEST_LOGS))\n"
# Each make reads this first. A project can turn off make's own "Entering directory".
_ON_ENTERING = '$(shell pwd -P >> "$$MANYCELL_ENTERED")\n'


class _Program(Struct, frozen=True):
    folder: Path
    name: str
    log: str | None
    """None with the old, serial harness."""
    may_be_tap: bool

    def results(self, done: ProcessResult) -> list[tuple[str, str, str]]:
        """What the harness has printed for it: a result, the name, and the rest of the line."""
        if self.log:
            lines = _RESULT_LINE.findall(done.output)
            return [line for line in lines if os.path.basename(self.name) in line[1]]
        # The serial harness prints straight after the test's own last word.
        pattern = rf"(?m)({'|'.join(_OUTCOMES)}): ({re.escape(self.name)})()$"
        last = re.findall(pattern, done.output)[-1:]
        return [line for line in last if done.ok or _OUTCOMES[line[0]] in BAD]


def _descriptions(folder: Path) -> list[str]:
    return [read_text(file) for file in trees.walk(folder) if file.suffix in (".am", ".mk")]


def has_tests(folder: Path) -> bool:
    texts = _descriptions(folder) if (folder / "Makefile.am").exists() else []
    return any(_LISTS_TESTS.search(text) or _OWN_RULE.search(text) for text in texts)


class Automake:
    def __init__(self, run: SuiteContext, folder: Path, env: dict[str, str]) -> None:
        self._run = run
        self._top = folder
        self._env = env
        self._programs: dict[str, _Program] = {}

    def run(self) -> Conclusion:
        run = self._run
        selection = self._run.selection
        rest = self._prepare()
        if not self._programs and not rest:
            advice = "See which libraries or options its configure step asks for"
            return Conclusion("failed", f"the suite '{run.name}' has no test. {advice}")
        wanted = [
            name
            for name, program in self._programs.items()
            if selection.wants(name) or (program.may_be_tap and selection.may_want_part_of(name))
        ]
        run.report(
            [Test(run.name, name, "not_run", 0, "") for name in filter(selection.wants, wanted)], []
        )
        run.report(rest := [test for test in rest if selection.wants(test.id)], [])
        with ThreadPoolExecutor(run.workers) as pool:
            tests = {
                test.id: test for found in pool.map(self._with_retries, wanted) for test in found
            }
        native_stacks.name_crashes(run, tests, self._env, self._run_alone)
        return run.all_skipped([*rest, *tests.values()]) or Conclusion()

    def _make(
        self, folder: Path, *words: str, env: Mapping[str, str] | None = None
    ) -> ProcessResult:
        run = self._run
        command = [*run.prefix, "make", *run.suite.args, *words]
        return run.launcher.run(command, env=env or self._env, cwd=folder, timeout=run.timeout)

    def _prepare(self) -> list[Test]:
        """`make check` without the listed tests builds them, and runs the project's own rules."""
        run = self._run
        makefiles = [file for file in trees.walk(self._top) if file.name == "Makefile"]
        texts = {file.parent: read_text(file) for file in makefiles}
        harnessed = {folder: text for folder, text in texts.items() if "\ncheck-TESTS:" in text}
        is_serial = any("\nTEST_LOGS =" not in text for text in harnessed.values())
        nothing = "TESTS=" if is_serial else "TEST_LOGS="
        log = Launcher(run.launcher.stop, run.launcher.log, 1 << 26, view=run.runtime.view)
        write_atomic(run.folder / "entering.mk", _ON_ENTERING)
        write_atomic(noted := run.folder / "entered", "")
        options = "-kw", f"-j{run.cores}", f"-I{run.folder}"
        done = log.run(
            [*run.prefix, "make", *run.suite.args, *options, "check", nothing],
            env=self._env
            | {"LANGUAGE": "C", "MAKEFILES": "entering.mk", "MANYCELL_ENTERED": str(noted)},
            cwd=self._top,
            timeout=run.timeout + run.patience,
        )
        known = {folder.resolve(): folder for folder in harnessed}
        lines = os.fsdecode(noted.read_bytes()).splitlines()
        entered = dict.fromkeys(known.get(Path(line)) for line in lines)
        for folder in filter(None, entered):
            self._programs |= dict(self._list(folder, harnessed[folder]))
        whole = endings.of_program(run, run.name, done)
        has_own_rules = any(map(_OWN_RULE.search, _descriptions(self._top)))
        if whole.outcome == "failed":
            return [endings.of_building(run, whole, done)]
        return [whole] if has_own_rules or whole.outcome in BAD else []

    def _list(self, folder: Path, makefile: str) -> Iterator[tuple[str, _Program]]:
        write_atomic(question := self._run.folder / "list.mk", _QUESTION)
        answer = self._make(
            folder, "-s", "-f", "Makefile", "-f", str(question), "manycell-list"
        ).output
        names, logs = (
            "".join(re.findall(f"(?m)^{key} (.*)", answer)).split() for key in ("TESTS", "LOGS")
        )
        ending = self._run.runtime.platform.system.exe_suffix
        for number, name in enumerate(names):
            log = logs[number] if len(logs) == len(names) else None
            own = os.path.relpath(folder / name, self._top).removesuffix(ending)
            yield own, _Program(folder, name, log, "tap-driver" in makefile)

    def _with_retries(self, name: str) -> list[Test]:
        run = self._run
        tests = {name: Test(run.name, name, "skipped", 0, SKIPPED)}
        if not run.selection.skips(name):
            tests = with_retries(
                self._execute(name), run.suite.retries, lambda bad: self._execute(name)
            )
        has_bad_part = any(test.outcome in BAD for test in tests.values())
        if has_bad_part and (whole := tests[name]).outcome == "passed":
            is_expected = run.selection.expects_failure(whole)
            tests[name] = replace(whole, outcome="xfailed") if is_expected else whole
        own = [
            test
            for test in tests.values()
            if run.selection.wants(test.id) or (test.id == name and test.outcome in BAD)
        ]
        run.report(own, [])
        return own

    def _run_alone(self, test: Test, env: dict[str, str]) -> str:
        return self._execute(test.id, env)[test.id].output

    def _execute(self, name: str, env: Mapping[str, str] | None = None) -> dict[str, Test]:
        run = self._run
        program = self._programs[name]
        log = program.folder / (program.log or "manycell-none.log")
        for file in (log, results := log.with_suffix(".trs")):
            file.unlink(missing_ok=True)
        words = [program.log] if program.log else ["check-TESTS", f"TESTS={program.name}"]
        run.begin(name)
        done = self._make(program.folder, *words, env=env)
        text = read_text(log) if log.exists() else done.output
        lines = program.results(done)
        noted = (
            re.findall(r"(?m)^\s*:test-result:\s*(\w+)", read_text(results))
            if results.exists()
            else []
        )
        whole = Test(
            run.name,
            name,
            "error",
            done.seconds,
            "it gave no result",
            output=shorten(text, 1 << 15),
        )
        if done.limit:
            return {name: replace(whole, outcome="timeout", message=done.limit)}
        if not (said := noted or [line[0] for line in lines]):
            return {name: whole if done.ok else endings.of_building(run, whole, done)}
        parts = self._parts(whole, [line for line in lines if re.match(r" \d", line[2])])
        # Of a TAP file: what concerns it as a whole, such as a missing plan.
        rest = Counter(said) - Counter(line[0] for line in lines if re.match(r" \d", line[2]))
        why = "; ".join(line[2][3:] for line in lines if line[2].startswith(" - "))
        return {name: self._judged(whole, rest, why)} | parts

    def _parts(self, whole: Test, lines: Iterable[tuple[str, str, str]]) -> dict[str, Test]:
        parts = {}
        for result, _, text in lines:
            title, _, note = text.strip().partition(" # ")
            number, _, description = title.partition(" ")
            name = f"{whole.id}::{description.removeprefix('- ') or number}"
            name += f" ({number})" * (name in parts)
            output = whole.output if (outcome := _OUTCOMES[result]) in BAD else ""
            message = "" if outcome == "passed" else note or result
            parts[name] = Test(whole.suite, name, outcome, 0, message, output=output)
        return parts

    def _judged(self, test: Test, results: Iterable[str], why: str) -> Test:
        run = self._run
        order = list(_OUTCOMES)
        # A driver may have words of its own, and none of those is a pass.
        worst = max(
            results, key=lambda word: order.index(word) if word in order else 9, default="PASS"
        )
        ending = re.search(r"\n?\w+ \S+ \(exit status: (\d+)\)\n?\Z", test.output)
        output = test.output[: ending.start()] if ending else test.output
        test = replace(test, outcome=_OUTCOMES.get(worst, "error"), message="", output=output)
        if worst == "XPASS":
            return replace(test, message="it passed, although XFAIL_TESTS names it")
        if test.outcome not in BAD:
            last = endings.last_line(output) if test.outcome != "passed" else ""
            return replace(
                test, message=last, output=endings.kept_output(run, test.outcome, output)
            )
        code = int(found[1]) if (found := ending or re.search(r"with status (\d+)", why)) else 1
        signal = exits.crash_name(128 - code) if 128 < code < 160 else None
        if crash := signal or run.runtime.crash_in(output, code):
            return endings.crashed(run, test, crash)
        worded = endings.with_complaint(run, test, f"exit code {code}", output)
        return endings.by_last_words(run, replace(test, message=why) if why else worded)
