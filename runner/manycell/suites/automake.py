"""Automake's tests. Each is a target of its own, so each gets its own limit, output and retries."""

import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from manycell.model.results import FAILING_OUTCOMES, Test
from manycell.suites.automake_results import AutomakeProgram, read_program_results
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Harness, Results, list_failed
from manycell.system import trees
from manycell.system.files import read_text, write_atomic
from manycell.system.process import ProcessResult

_LISTS_TESTS = re.compile(r"(?m)^[^#\n]*\bTESTS\s*\+?=")
_HAS_OWN_RULE = re.compile(r"(?m)^(check(-local|-am)?\s*:|DEJATOOL)")
_LISTING_RULE = "manycell-list:\n\t@:$(info TESTS $(TESTS))$(info LOGS $(TEST_LOGS))\n"
# Through MAKEFILES, each make runs this line first, and so notes its folder. make's own "Entering
# directory" will not do, since a project can turn it off.
_NOTE_FOLDER = '$(shell pwd -P >> "$$MANYCELL_ENTERED")\n'
_LONGEST_BUILD_OUTPUT = 1 << 26


def has_tests(folder: Path) -> bool:
    """Return whether a folder is an Automake project whose `make check` does anything."""
    if not (folder / "Makefile.am").exists():
        return False
    texts = _read_makefile_sources(folder)
    return any(_LISTS_TESTS.search(text) or _HAS_OWN_RULE.search(text) for text in texts)


def _read_makefile_sources(folder: Path) -> list[str]:
    return [read_text(file) for file in trees.walk_files(folder) if file.suffix in (".am", ".mk")]


class AutomakeHarness(Harness):
    """Builds the test programs with `make check`, and then has make run them one by one."""

    env: dict[str, str]

    def __init__(self, context: SuiteContext, top: Path, env: dict[str, str]) -> None:
        super().__init__(context)
        self.env = self.testbed.adapt_for_scripts(env) | self.testbed.list_malloc_variables()
        self._top = top
        self._programs: dict[str, AutomakeProgram] = {}
        self._program_ids: dict[str, str] = {}
        """The program that has given each result. One that speaks TAP gives several."""
        self._rules_record: Test | None = None
        """The record of building the tests and of the project's own rules, if it needs one."""

    def list_tests(self) -> list[str]:
        makefiles = {}
        for file in trees.walk_files(self._top):
            text = read_text(file) if file.name == "Makefile" else ""
            if "\ncheck-TESTS:" in text:
                makefiles[file.parent] = text
        is_serial = any("\nTEST_LOGS =" not in text for text in makefiles.values())
        result, entered = self._make_check_without_tests(is_serial)
        by_real_path = {folder.resolve(): folder for folder in makefiles}
        for real_path in entered:
            if real_path in by_real_path:
                folder = by_real_path[real_path]
                self._list_programs(folder, may_speak_tap="tap-driver" in makefiles[folder])
        self._rules_record = self._record_rules(result)
        if not self._programs and not self._rules_record:
            self.fail_for_no_tests("See which libraries or options its configure step asks for")
        return list(self._programs)

    def run_tests(self, test_ids: list[str]) -> Results:
        selection = self.context.selection
        results = {}
        if self._rules_record and selection.wants(self._rules_record.id):
            results[self._rules_record.id] = self._rules_record
            self.context.report([self._rules_record])

        chosen = set(test_ids)
        program_ids = []
        for program_id, program in self._programs.items():
            may_have_wanted_part = program.may_speak_tap and selection.may_want_part_of(program_id)
            if program_id in chosen or (may_have_wanted_part and not selection.skips(program_id)):
                program_ids.append(program_id)
        return results | self._run_side_by_side(self._run_and_report, program_ids)

    def can_run_again(self, test_id: str) -> bool:
        return test_id in self._program_ids

    def run_again(self, test_ids: list[str]) -> Results:
        program_ids = dict.fromkeys(self._program_ids[test_id] for test_id in test_ids)
        retried = set(test_ids)
        results = self._run_side_by_side(self._run_program, list(program_ids))
        return {
            test_id: test
            for test_id, test in results.items()
            if test_id in retried or self._is_shown(test)
        }

    def run_for_stack(self, test: Test, env: dict[str, str]) -> str:
        return self._run_program(test.id, env)[test.id].output

    def _make_check_without_tests(self, is_serial: bool) -> tuple[ProcessResult, list[Path]]:
        """Build the tests and run the project's own rules. Also return the folders entered."""
        context = self.context
        write_atomic(context.folder / "entering.mk", _NOTE_FOLDER)
        entered_file = context.folder / "entered"
        write_atomic(entered_file, "")
        env = {"LANGUAGE": "C", "MAKEFILES": "entering.mk", "MANYCELL_ENTERED": str(entered_file)}
        options = ["-kw", f"-j{context.resources.cores}", f"-I{context.folder}"]
        no_tests = "TESTS=" if is_serial else "TEST_LOGS="
        result = replace(self.testbed.launcher, output_limit=_LONGEST_BUILD_OUTPUT).run(
            [*self.testbed.prefix, "make", *context.suite.args, *options, "check", no_tests],
            env=self.env | env,
            cwd=self._top,
            timeout=context.timeout + context.collect_timeout,
        )
        entered = dict.fromkeys(os.fsdecode(entered_file.read_bytes()).splitlines())
        return result, list(map(Path, entered))

    def _record_rules(self, result: ProcessResult) -> Test | None:
        """Return the record of `make check` without tests, if it failed or ran project rules."""
        postmortem = self.testbed.postmortem
        record = postmortem.record_program(self.context.name, self.context.name, result)
        if record.outcome == "failed":
            return postmortem.add_build_error(record, result)
        has_own_rules = any(map(_HAS_OWN_RULE.search, _read_makefile_sources(self._top)))
        return record if has_own_rules or record.outcome in FAILING_OUTCOMES else None

    def _list_programs(self, folder: Path, *, may_speak_tap: bool) -> None:
        """Ask one Makefile for its tests, and for the log that each has."""
        rule_file = self.context.folder / "list.mk"
        write_atomic(rule_file, _LISTING_RULE)
        question = ["-s", "-f", "Makefile", "-f", str(rule_file), "manycell-list"]
        answer = self._run_make(folder, question, self.env).output
        names = "".join(re.findall("(?m)^TESTS (.*)", answer)).split()
        logs = "".join(re.findall("(?m)^LOGS (.*)", answer)).split()
        exe_suffix = self.testbed.runtime.platform.system.exe_suffix
        for number, name in enumerate(names):
            log = logs[number] if len(logs) == len(names) else None
            program_id = os.path.relpath(folder / name, self._top).removesuffix(exe_suffix)
            self._programs[program_id] = AutomakeProgram(folder, name, log, may_speak_tap)

    def _run_side_by_side(self, run_one: Callable[[str], Results], ids: list[str]) -> Results:
        results: Results = {}
        with ThreadPoolExecutor(self.context.workers) as pool:
            for program_results in pool.map(run_one, ids):
                results |= program_results
        return results

    def _run_and_report(self, program_id: str) -> Results:
        results = self._run_program(program_id)
        whole = results[program_id]
        # Otherwise `expect_fail` would object to the pass of a program whose parts have failed.
        has_failed_as_expected = list_failed(results) and self.context.selection.expects_failure(
            whole
        )
        if whole.outcome == "passed" and has_failed_as_expected:
            results[program_id] = replace(whole, outcome="xfailed")
        shown = {test_id: test for test_id, test in results.items() if self._is_shown(test)}
        self.context.report(list(shown.values()))
        return shown

    def _is_shown(self, test: Test) -> bool:
        """Return whether to report a result: if `--test` selects it, or if a program has failed."""
        is_failed_program = test.id in self._programs and test.outcome in FAILING_OUTCOMES
        return is_failed_program or self.context.selection.wants(test.id)

    def _run_program(self, program_id: str, env: Mapping[str, str] | None = None) -> Results:
        program = self._programs[program_id]
        program.delete_results()
        self.announce_test(program_id)
        result = self._run_make(program.folder, program.make_arguments, env or self.env)
        no_result = Test(
            self.context.name, program_id, "error", result.seconds, "it gave no result"
        )
        results = read_program_results(program, no_result, result, self.testbed.postmortem)
        self._program_ids |= dict.fromkeys(results, program_id)
        return results

    def _run_make(self, folder: Path, words: list[str], env: Mapping[str, str]) -> ProcessResult:
        command = [*self.testbed.prefix, "make", *self.context.suite.args, *words]
        return self.testbed.launcher.run(command, env=env, cwd=folder, timeout=self.context.timeout)
