"""ctest suites. ctest itself runs them, so that every test property keeps its meaning."""

import itertools
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.builders.cmake import for_inner_builds, quote
from manycell.builders.tools import CMAKE
from manycell.model.results import Conclusion, Outcome, Test
from manycell.suites import endings, native_stacks, selection
from manycell.suites.base import SuiteContext, failed, with_retries
from manycell.system.errors import StageError
from manycell.system.files import write_atomic
from manycell.system.process import Argv, Launcher, exits
from manycell.system.process.output import decode, printable
from manycell.system.words import plural

# CMake adds the emulator only where a test names a target, and not for $<TARGET_FILE:...>.
_STARTING = """
function(add_test name program)
  set(words "")
  foreach(start "" "${CMAKE_CURRENT_LIST_DIR}/")
    foreach(ending "" ".exe")
      if(IS_ABSOLUTE "${start}${ARGV1}" AND EXISTS "${start}${ARGV1}${ending}")
        set(program "${start}${ARGV1}${ending}")
      endif()
    endforeach()
  endforeach()
  set(ARGV1 "${program}")
  string(FIND "${program}" %(tree)s place)
  if(place EQUAL 0 AND EXISTS "${program}" AND NOT IS_DIRECTORY "${program}")
    file(READ "${program}" magic LIMIT 2 HEX)
    if(NOT %(emulator)s STREQUAL "" AND (magic STREQUAL "7f45" OR magic STREQUAL "4d5a"))
      set(words [=====[%(emulator)s]=====])
    endif()
  endif()
  if(NOT %(starter)s STREQUAL "")
    string(MD5 key "${name}")
    set_property(GLOBAL APPEND PROPERTY "uses_${key}" one)
    get_property(uses GLOBAL PROPERTY "uses_${key}")
    list(LENGTH uses count)
    if(count GREATER 1)
      string(MD5 key "${name} (${count})")
    endif()
    string(PREPEND words [=====[%(starter)s ]=====] "${key} ")
  endif()
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE 1 ${last})
    string(APPEND words " [====[${ARGV${index}}]====]")
  endforeach()
  cmake_language(EVAL CODE "_add_test([====[${name}]====] ${words})")
endfunction()
"""
# ctest reads this file in its own folder only, and the commands in it expect the build's.
_CUSTOM = """
include(%(file)s)
foreach(when PRE POST)
  list(TRANSFORM CTEST_CUSTOM_${when}_TEST PREPEND %(start)s)
endforeach()
"""
_PROGRESS = re.compile(r"^ *\d+/\d+ Test +#\d+: (.+?) \.+[ *]*(\S.*?) +([\d.]+) sec", re.MULTILINE)
_OF_ENV = re.compile(r"-E|--|(/usr/bin/)?env|[\w-]+=.*", re.DOTALL)
# With these, ctest does not take a bad exit code for a failure.
_LENIENT = ("WILL_FAIL", "PASS_REGULAR_EXPRESSION", "SKIP_RETURN_CODE", "SKIP_REGULAR_EXPRESSION")
_FIXTURES = ("FIXTURES_REQUIRED", "FIXTURES_SETUP", "FIXTURES_CLEANUP")
_SIGNALS = {
    "SEGFAULT": "SIGSEGV",
    "ILLEGAL": "SIGILL",
    "NUMERICAL": "SIGFPE",
    "Subprocess aborted": "SIGABRT",
    "Subprocess killed": exits.describe(-9),
    "Bus error": "SIGBUS",
}


class _Listed(Struct, frozen=True):
    name: str
    command: list[str]
    on_gpu: bool
    lenient: bool
    requires: frozenset[str]
    serves: frozenset[str]
    """The fixtures that it sets up or cleans up."""


class Ctest:
    def __init__(self, run: SuiteContext) -> None:
        self._run = run
        self._cmake = CMAKE.get(run.provisioner)
        self._command: Argv = [self._cmake.with_name(f"ctest{self._cmake.suffix}"), *run.suite.args]
        self._env = (
            for_inner_builds(run.folders.tree) | run.for_scripts(run.env) | run.native_malloc
        )
        # With a sanitizer each test gets the prefix, and ctest itself does not.
        self._prefix = () if run.watch else run.prefix
        self._every: dict[str, _Listed] = {}
        self._listed: dict[str, _Listed] = {}

    def run(self) -> Conclusion:
        run = self._run
        why = self._run.no_gpu
        if not (run.folders.tree / "CMakeCache.txt").exists():
            raise StageError(f"'{run.name}' is a ctest suite, and the build is not CMake's")
        self._write_files(listing=True)
        self._every = self._list()
        if not self._every:
            advice = "Call enable_testing() and add_test(), or turn on the option for the tests"
            return Conclusion("failed", f"the suite '{run.name}' has no test. {advice}")
        self._listed = listed = self._with_fixtures(filter(run.selection.wants, self._every))
        if not listed:
            return Conclusion()
        run.report([Test(run.name, name, "not_run", 0, "") for name in listed], [])
        on_gpu = [name for name in listed if listed[name].on_gpu and why]
        reasons = dict.fromkeys(on_gpu, why or "")
        reasons |= dict.fromkeys(filter(run.selection.skips, listed), selection.SKIPPED)
        skipped = {name: Test(run.name, name, "skipped", 0, reasons[name]) for name in reasons}
        self._enable(listed.keys() - skipped.keys())
        first, trouble = self._execute([], live=True)

        def again(bad: list[str]) -> dict[str, Test]:
            nonlocal trouble
            tests, more_trouble = self._execute(["--rerun-failed"], live=False)
            trouble = trouble or more_trouble
            return tests

        tests = with_retries(first | skipped, run.suite.retries, again)
        run.report(list(tests.values()), [])
        native_stacks.name_crashes(run, tests, self._env, self._run_alone)
        if undone := len(listed.keys() - tests.keys()):
            missed = f"{plural(undone, 'test')} of '{run.name}' did not run"
            return trouble or Conclusion("failed", missed)
        if trouble or (on_gpu and run.gpu_shortfall.status == "partial"):
            return trouble or run.gpu_shortfall
        others = (test for name, test in tests.items() if name not in on_gpu)
        return run.all_skipped(others) or Conclusion()

    def _with_fixtures(self, names: Iterable[str]) -> dict[str, _Listed]:
        chosen = {name: self._every[name] for name in names}
        required = {fixture for test in chosen.values() for fixture in test.requires}
        more = [
            name
            for name, test in self._every.items()
            if test.serves & required and name not in chosen
        ]
        return self._with_fixtures([*chosen, *more]) if more else chosen

    def _enable(self, names: Iterable[str]) -> None:
        """Not by ctest's filters: they would be combined with the user's, or replace them."""
        kept = {self._every[name].name for name in names}
        self._write_files(disabled=sorted({test.name for test in self._every.values()} - kept))

    def _run_alone(self, test: Test, env: dict[str, str]) -> str:
        run = self._run
        self._enable(self._with_fixtures([test.id]))
        # Under Wine's debugger the test may seem to pass, and its output is wanted all the same.
        command = [*self._prefix, *self._command, "--verbose", "--timeout", f"{run.timeout:g}"]
        done = run.launcher.run(command, env=env, cwd=run.folder, timeout=math.inf)
        return re.sub(r"(?m)^\d+: ", "", done.output)

    def _write_files(self, disabled: Sequence[str] = (), *, listing: bool = False) -> None:
        """ctest runs in a folder of the suite's, whose files lead it to the build's."""
        run = self._run
        tree = self._run.folders.tree
        emulator = self._run.runtime.emulator
        starter = run.watch.starter(run.prefix) if run.watch and not listing else None
        starting = {"emulator": quote(emulator or ""), "starter": quote(starter or "")}
        lines = [_STARTING % (starting | {"tree": quote(tree)})] if emulator or starter else []
        lines += [f"subdirs({quote(folder)})" for folder in _outermost(tree)]
        lines += [
            f"set_tests_properties({quote(name)} PROPERTIES DISABLED ON)" for name in disabled
        ]
        write_atomic(run.folder / "CTestTestfile.cmake", "\n".join(lines) + "\n")
        # It would run the custom commands even for a list.
        action = "true" if listing else f'chdir "{tree.as_posix()}"'
        start = quote(f'"{self._cmake.as_posix()}" -E {action} ')
        files = filter(Path.exists, (tree / "CTestCustom.cmake", tree / "CTestCustom.ctest"))
        custom = (
            _CUSTOM % {"file": quote(file), "start": start} if (file := next(files, "")) else ""
        )
        # Otherwise ctest keeps only the start of a long output. It heeds this from CMake 3.24 on.
        ends = "set(CTEST_CUSTOM_TEST_OUTPUT_TRUNCATION middle)\n"
        write_atomic(run.folder / "CTestCustom.cmake", ends + custom)

    def _list(self) -> dict[str, _Listed]:
        run = self._run
        command = [*self._command, "--show-only=json-v1"]
        # Kept whole, and out of the log.
        output = Launcher(run.launcher.stop, limit=1 << 30).check(
            "listing ctest's tests", command, env=self._env, cwd=run.folder, timeout=run.patience
        )
        try:
            tests = json.loads(output[output.find("{") :], strict=False)["tests"]
        except ValueError:
            raise StageError("ctest's list of tests cannot be read", output) from None
        uses = Counter[str]()
        listed = {}
        for test in tests:
            uses[name := printable(test["name"])] += 1
            properties = {entry["name"]: entry["value"] for entry in test.get("properties", [])}
            on_gpu = "gpu" in properties.get("LABELS", [])
            lenient = any(map(properties.get, _LENIENT))
            own = name if uses[name] == 1 else f"{name} ({uses[name]})"
            requires, *serves = (frozenset(properties.get(key, ())) for key in _FIXTURES)
            command = test.get("command", [])
            listed[own] = _Listed(
                test["name"], command, on_gpu, lenient, requires, serves[0] | serves[1]
            )
        return listed

    def _execute(
        self, options: list[str], *, live: bool
    ) -> tuple[dict[str, Test], Conclusion | None]:
        """The tests, and what went wrong beside them."""
        from manycell.suites.junit import read_junit

        run = self._run
        junit = self._run.folder / "junit.xml"
        junit.unlink(missing_ok=True)
        options = [*options, "--timeout", f"{run.timeout:g}", f"-j{run.workers}"]
        options += ["--output-junit", str(junit), "--max-width", "300"]
        options += [
            "--test-output-size-passed",
            "32768" if run.watch else "4096",
            "--test-output-size-failed",
            "32768",
        ]
        said: dict[str, str] = {}
        unfinished = b""

        def follow(chunk: bytes) -> None:
            """So that an interrupted run still has the results that ctest had."""
            nonlocal unfinished
            lines, _, unfinished = (unfinished[-4096:] + chunk).rpartition(b"\n")
            ended = _PROGRESS.findall(decode(lines))
            said.update((name, words) for name, words, _ in ended)
            if live and (known := [line for line in ended if line[0] in self._listed]):
                run.report([self._from_progress(*line) for line in known], [])

        launcher = Launcher(run.launcher.stop, run.launcher.log, tap=follow, view=run.runtime.view)
        command = [*self._prefix, *self._command, *options]
        finished = launcher.run(command, env=self._env, cwd=run.folder, timeout=math.inf)
        problem = re.search("Problem executing.*", finished.output)
        last = problem[0] if problem else finished.output.strip().rpartition("\n")[2][:300]
        trouble = Conclusion("failed", f"ctest failed ({finished.how}): {last}", finished.output)
        if (written := read_junit(junit, run.name, with_class=False)).damage:
            return {}, trouble
        own = (
            test for test in written.tests if test.id in self._listed or test.outcome != "skipped"
        )
        tests = {test.id: self._refined(test, said.get(test.id, "")) for test in own}
        explained = failed(tests) and not problem
        return tests, None if finished.ok or explained else trouble

    def _from_progress(self, name: str, words: str, seconds: str) -> Test:
        outcome: Outcome = "passed" if words == "Passed" else "failed"
        if words.startswith(("Skipped", "Not Run (Disabled)")):
            outcome = "skipped"
        return self._refined(Test(self._run.name, name, outcome, float(seconds), ""), words)

    def _refined(self, test: Test, words: str) -> Test:
        """ctest's JUnit file calls a crash a failure, and a test that could not start skipped."""
        run = self._run
        listed = self._listed.get(test.id)
        if test.outcome == "skipped" and not test.message.startswith("SKIP_") and test.message:
            return replace(test, outcome="error", message=f"it could not start: {test.message}")
        if test.outcome == "skipped" and test.output.strip():
            test = replace(test, message=endings.last_line(test.output))
        if test.outcome != "failed" and not (listed and listed.lenient):
            return test
        if listed and (why := self._why_not_started(listed, test)):
            return replace(test, outcome="error", message=f"it could not start: {why}")
        if words == "Timeout":
            return replace(test, outcome="timeout", message=f"no end within {test.seconds:.0f} s")
        known = (name for word, name in _SIGNALS.items() if word.lower() in words.lower())
        signal = "Exception" in words and next(known, words.partition("***")[0])
        if crash := signal or run.runtime.crash_in(test.output):
            return endings.crashed(run, test, crash)
        if test.outcome != "failed":
            return test
        if (by_words := endings.by_last_words(run, test)).outcome != "failed":
            return by_words
        return endings.with_complaint(run, test, " ".join(words.split()), test.output)

    def _program(self, listed: _Listed) -> str:
        """The first word after those that only start it, and that always start themselves."""
        starters = (str(self._run.runtime.emulator), str(self._cmake))
        words = (word for word in listed.command if word not in starters)
        return next(itertools.filterfalse(_OF_ENV.fullmatch, words), "")

    def _why_not_started(self, listed: _Listed, test: Test) -> str | None:
        program = self._program(listed)
        suffix = self._run.runtime.platform.system.exe_suffix
        if os.path.isabs(program) and not any(map(os.path.isfile, (program, program + suffix))):
            return f"there is no {program}"
        return endings.why_not_started(test.output) if test.outcome != "failed" else None


def _outermost(folder: Path) -> list[Path]:
    """Some projects call enable_testing() only in a subfolder."""
    if (folder / "CTestTestfile.cmake").exists():
        return [folder]
    inner = (path for path in sorted(folder.iterdir()) if (path / "CMakeFiles").is_dir())
    return [found for path in inner if path.name != "_deps" for found in _outermost(path)]


def run_suite(run: SuiteContext) -> Conclusion:
    return Ctest(run).run()
