"""ctest suites. ctest itself runs them, so that every test property keeps its meaning."""

import json
import math
import re
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from manycell.build.cmake import quote
from manycell.build.tools import CMAKE
from manycell.model.results import Conclusion, Outcome, Test
from manycell.suites.base import SuiteContext, after_retry, failed
from manycell.suites.junit import read_junit
from manycell.system.errors import StageError
from manycell.system.failures import Failure, Kind
from manycell.system.files import write_atomic
from manycell.system.process import Launcher, exits
from manycell.system.process.output import decode, printable
from manycell.system.words import plural

# CMake adds the emulator only where a test names a target, and not for $<TARGET_FILE:...>.
_THROUGH_EMULATOR = """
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
    if(magic STREQUAL "7f45" OR magic STREQUAL "4d5a")
      set(words [=====[%(emulator)s]=====])
    endif()
  endif()
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE 1 ${last})
    string(APPEND words " [====[${ARGV${index}}]====]")
  endforeach()
  cmake_language(EVAL CODE "_add_test([====[${name}]====] ${words})")
endfunction()
"""
_PROGRESS = re.compile(
    r"^ *\d+/\d+ Test +#\d+: (.+?) \.*(?: +|\*\*\*)(\S.*?) +([\d.]+) sec", re.MULTILINE
)
_SIGNALS = {
    "SEGFAULT": "SIGSEGV",
    "ILLEGAL": "SIGILL",
    "NUMERICAL": "SIGFPE",
    "Subprocess aborted": "SIGABRT",
    "Subprocess killed": exits.describe(-9),
    "Bus error": "SIGBUS",
}


class Ctest:
    def __init__(self, run: SuiteContext) -> None:
        self._run = run
        cmake = CMAKE.get(run.provisioner)
        self._command: list[str | Path] = [cmake.with_name(f"ctest{cmake.suffix}"), *run.suite.args]
        self._env = run.env | run.high_malloc

    def run(self) -> Conclusion:
        run = self._run
        if not (run.folders.tree / "CMakeCache.txt").exists():
            raise StageError(f"'{run.name}' is a ctest suite, and the build is not CMake's")
        emulator = run.runtime.emulator
        text = _THROUGH_EMULATOR % {"tree": quote(run.folders.tree), "emulator": quote(emulator)}
        included = f"subdirs({quote(run.folders.tree)})\n"
        write_atomic(run.folder / "CTestTestfile.cmake", (text if emulator else "") + included)
        names, on_gpu = self._list()
        if not names:
            advice = "Call enable_testing() and add_test() in CMakeLists.txt"
            return Conclusion("failed", f"the suite '{run.name}' has no test. {advice}")
        run.report([Test(run.name, name, "not_run", 0, "") for name in names], [])
        why = run.no_gpu
        skipped = {name: Test(run.name, name, "skipped", 0, why) for name in on_gpu if why}
        options = ["--label-exclude", "^gpu$"] if skipped else []
        tests = self._execute(options, live=True) | skipped
        for number in range(2, run.suite.retries + 2):
            if bad := failed(tests):
                again = self._execute([*options, "--rerun-failed"], live=False)
                for name in again.keys() & bad:
                    tests[name] = after_retry(tests[name], again[name], number)
        run.report(list(tests.values()), [])
        if undone := len(set(names) - set(tests)):
            return Conclusion("failed", f"{plural(undone, 'test')} of '{run.name}' did not run")
        if skipped and run.gpu_shortfall.status == "partial":
            return run.gpu_shortfall
        return run.all_skipped(tests[name] for name in tests if name not in skipped) or Conclusion()

    def _list(self) -> tuple[list[str], list[str]]:
        """Every test's name, and the names of those with the label `gpu`."""
        run, command = self._run, [*self._command, "--show-only=json-v1"]
        # Kept whole, and out of the log.
        output = Launcher(run.launcher.stop, limit=1 << 30).check(
            "listing ctest's tests", command, env=self._env, cwd=run.folder, timeout=run.patience
        )
        try:
            tests = json.loads(output[output.find("{") :], strict=False)["tests"]
        except ValueError:
            raise StageError("ctest's list of tests cannot be read", output) from None
        uses: Counter[str] = Counter()
        names, on_gpu = [], []
        for test in tests:
            uses[name := printable(test["name"])] += 1
            names.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
            properties = {entry["name"]: entry["value"] for entry in test.get("properties", [])}
            on_gpu += names[-1:] if "gpu" in properties.get("LABELS", []) else []
        return names, on_gpu

    def _execute(self, options: list[str], *, live: bool) -> dict[str, Test]:
        run, junit = self._run, self._run.folder / "junit.xml"
        junit.unlink(missing_ok=True)
        workers = run.cores if run.suite.workers == "auto" else max(int(run.suite.workers), 1)
        options = [*options, "--timeout", f"{run.timeout:g}", f"-j{workers}"]
        options += ["--output-junit", str(junit), "--max-width", "300"]
        options += ["--test-output-size-passed", "4096", "--test-output-size-failed", "32768"]
        said: dict[str, str] = {}
        unfinished = b""

        def follow(chunk: bytes) -> None:
            """So that an interrupted run still has the results that ctest had."""
            nonlocal unfinished
            lines, _, unfinished = (unfinished[-4096:] + chunk).rpartition(b"\n")
            ended = _PROGRESS.findall(decode(lines))
            said.update((name, words) for name, words, _ in ended)
            if live and ended:
                run.report([_from_progress(run, *line) for line in ended], [])

        launcher = Launcher(run.launcher.stop, run.launcher.log, tap=follow)
        command = [*run.prefix, *self._command, *options]
        finished = launcher.run(command, env=self._env, cwd=run.folder, timeout=math.inf)
        if not junit.exists():
            raise StageError(f"ctest failed ({finished.how})", finished.output)
        tests = read_junit(junit, run.name, with_class=False)
        return {test.id: _refined(run, test, said.get(test.id, "")) for test in tests}


def _from_progress(run: SuiteContext, name: str, words: str, seconds: str) -> Test:
    outcome: Outcome = "passed" if words == "Passed" else "failed"
    if words.startswith(("Skipped", "Not Run (Disabled)")):
        outcome = "skipped"
    return _refined(run, Test(run.name, name, outcome, float(seconds), ""), words)


def _refined(run: SuiteContext, test: Test, words: str) -> Test:
    """ctest's JUnit file calls a crash a failure, and a test that could not start skipped."""
    if test.outcome == "skipped" and not test.message.startswith("SKIP_") and test.message:
        return replace(test, outcome="error", message=f"it could not start: {test.message}")
    if test.outcome != "failed":
        return test
    if words == "Timeout":
        return replace(test, outcome="timeout", message=f"no end within {test.seconds:.0f} s")
    known = (name for word, name in _SIGNALS.items() if word.lower() in words.lower())
    if crash := run.runtime.crash_in(test.output) or ("Exception" in words and next(known, words)):
        return replace(test, outcome="crashed", message=crash, failure=Failure(Kind.CRASH, crash))
    last = test.output.strip().rpartition("\n")[2][:300]
    return replace(test, message=": ".join(filter(None, [" ".join(words.split()), last])))


def run_suite(run: SuiteContext) -> Conclusion:
    return Ctest(run).run()
