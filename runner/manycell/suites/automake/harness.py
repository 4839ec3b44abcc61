"""The harness for an Automake project's `make check`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from manycell.artifacts import magic
from manycell.model.failures import FailureKind
from manycell.model.results import FAILING_OUTCOMES, Conclusion, Test
from manycell.suites import run_marker
from manycell.suites.automake import hooks, listing
from manycell.suites.automake.follower import MakeFollower
from manycell.suites.automake.listing import AutomakeFolder, AutomakeProgram
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Harness, Results, list_failed
from manycell.system.files import write_atomic
from manycell.system.process import Argv, Launcher, ProcessResult
from manycell.system.words import abbreviate_list

_LONGEST_LISTING = 1 << 26
_NOT_RUN_BY_MAKE = "`make check` gives no result for it"
_IGNORED_BY_MAKE = "; `make check` ignores that, but a failed test always fails a suite"
_ONLY_SCRIPTS = "no test of '{}' ran or loaded the cell's code. Add one to TESTS that does."


class AutomakeHarness(Harness):
    """Runs `make check`, and records each of its tests and, as one more, the project's rules."""

    env: dict[str, str]

    def __init__(
        self,
        context: SuiteContext,
        top: Path,
        env: dict[str, str],
        list_other_targets: Callable[[], list[str]],
    ) -> None:
        """`list_other_targets` returns the project's own targets for tests, such as `test`."""
        super().__init__(context)
        self._list_other_targets = list_other_targets
        self.env = self.testbed.adapt_for_scripts(env) | self.testbed.list_malloc_variables()
        # make's errors are read, so they must be in English.
        self.env["LANGUAGE"] = "C"
        self._top = top
        self._has_own_rules = listing.has_own_rules(top)
        self._folders: list[AutomakeFolder] = []
        self._programs: dict[str, AutomakeProgram] = {}
        self._program_ids: dict[str, str] = {}
        """The program that has given each result. One that speaks TAP gives several."""
        self._unreached_rules: list[str] = []

    def list_tests(self) -> list[str]:
        write_atomic(self.context.folder / "list.mk", listing.LISTING_RULE)
        exe_suffix = self.testbed.runtime.platform.system.exe_suffix
        lister = listing.FolderLister(self._top, exe_suffix, self._ask_makefile)
        self._folders = lister.list_folders()
        listed_ids = []
        for folder in self._folders:
            for program in folder.programs:
                self._programs[program.id] = program
                if folder.is_entered:
                    listed_ids.append(program.id)
        return list(dict.fromkeys(listed_ids))

    def run_tests(self, test_ids: list[str]) -> Results:
        context = self.context
        chosen = list(filter(self._is_chosen, self._programs.values()))
        if not chosen and not context.selection.wants(context.name):
            return {}
        self.env |= hooks.install_hooks(context, self._folders, {program.id for program in chosen})
        self._build_test_programs()

        follower = MakeFollower(context, self._folders, self._report_program)
        result = follower.run_make(self._make_command("check"), self.env, self._top, chosen)
        self._unreached_rules = follower.errors.unreached_rules
        results: Results = {}
        for records in follower.results.values():
            results |= self._list_shown(records)
        if result.ok:
            results = {test_id: _note_if_ignored(test) for test_id, test in results.items()}
        results |= self._record_rules(follower, result)

        missed = [self._programs[name] for name in test_ids if name not in follower.results]
        if result.ok:
            for program in missed:
                results[program.id] = Test(context.name, program.id, "skipped", 0, _NOT_RUN_BY_MAKE)
        else:
            # One program that does not compile keeps make from all tests of its folder.
            results |= self._run_programs(missed, self.env, self._report_program)
        # An instrument may have found more after a test was first reported.
        context.report(list(results.values()))
        return results

    def can_run_again(self, test_id: str) -> bool:
        return test_id in self._program_ids

    def run_again(self, test_ids: list[str]) -> Results:
        program_ids = dict.fromkeys(self._program_ids[test_id] for test_id in test_ids)
        programs = [self._programs[program_id] for program_id in program_ids]
        return self._run_programs(programs, self.env, lambda records: None)

    def run_for_stack(self, test: Test, env: dict[str, str]) -> str:
        results = self._run_programs([self._programs[test.id]], env, lambda records: None)
        return results.get(test.id, test).output

    def conclude(self, results: Results) -> Conclusion:
        context = self.context
        if not results and not context.test_globs:
            self.fail_for_no_tests("See which libraries or options its configure step asks for")
        if self._unreached_rules and self._wants_rules():
            rules = abbreviate_list(self._unreached_rules)
            return Conclusion(
                "partial",
                f"make has left out {rules}, since a test had failed; fix it, or `skip` it",
            )
        tests = [test for test in results.values() if test.id != context.name]
        if tests and all(test.message == _NOT_RUN_BY_MAKE for test in tests):
            return Conclusion(
                "partial", "`make check` has run none of the project's TESTS; check `args`"
            )
        has_run_code = run_marker.take_mark(self.testbed.folders) or self._has_run_binary(results)
        if has_run_code or context.test_globs or list_failed(results):
            return super().conclude(results)
        return self._conclude_without_code() or super().conclude(results)

    def _has_run_binary(self, results: Results) -> bool:
        """Return whether a test that has run is itself a binary, which may leave no mark."""
        return any(
            magic.is_compiled(program.folder / program.name)
            for program in self._programs.values()
            if program.id in results and results[program.id].outcome != "skipped"
        )

    def _conclude_without_code(self) -> Conclusion | None:
        """Return the status of a `make check` that has passed without running the cell's code.

        Scripts in TESTS are the project's tests, unless it has others that did not run.
        """
        has_test_programs = any(folder.test_builds for folder in self._folders)
        if not self._programs or has_test_programs or self._list_other_targets():
            return run_marker.conclude_without_code("`make check`")
        self.testbed.provisioner.warn(_ONLY_SCRIPTS.format(self.context.name))
        return None

    def list_log_files(self) -> list[Path]:
        files = [folder.path / folder.summary_log for folder in self._folders]
        for program in self._programs.values():
            if program.log:
                files.append(program.folder / program.log)
        return files

    def _is_chosen(self, program: AutomakeProgram) -> bool:
        selection = self.context.selection
        if selection.skips(program.id):
            return False
        if program.may_speak_tap:
            return selection.may_want_part_of(program.id)
        return selection.wants(program.id)

    def _wants_rules(self) -> bool:
        selection = self.context.selection
        return selection.wants(self.context.name) and not selection.skips(self.context.name)

    def _ask_makefile(self, folder: Path) -> str:
        launcher = self.testbed.launcher
        unlogged = Launcher(launcher.stop, output_limit=_LONGEST_LISTING, view=launcher.view)
        rule_file = self.context.folder / "list.mk"
        question: Argv = ["-s", "-f", "Makefile", "-f", rule_file, listing.LISTING_TARGET]
        command = ["make", *self.context.suite.args, *question]
        timeout = self.context.collect_timeout
        return unlogged.run(command, env=self.env, cwd=folder, timeout=timeout).output

    def _build_test_programs(self) -> None:
        """Build the test programs on all cores. What fails here, `make check` tries again."""
        context = self.context
        for folder in self._folders:
            if folder.is_entered and folder.test_builds:
                options = ["-k", f"-j{context.resources.cores}"]
                self.testbed.launcher.run(
                    ["make", *context.suite.args, *options, *folder.test_builds],
                    env=self.env,
                    cwd=folder.path,
                    timeout=context.timeout + context.collect_timeout,
                )

    def _make_command(self, *goals: str) -> Argv:
        context = self.context
        words = [f"-j{context.workers}", *context.suite.args]
        if context.watches:
            words.append("-j1")
        return [*self.testbed.prefix, "make", *words, "-k", *goals]

    def _record_rules(self, follower: MakeFollower, result: ProcessResult) -> Results:
        """Return the record of all that `make check` does beside the tests, if it needs one."""
        name = self.context.name
        if not self.context.selection.wants(name):
            return {}
        postmortem = self.testbed.postmortem
        rule_output = follower.errors.failed_rule_output
        has_failed_test = any(map(list_failed, follower.results.values()))
        is_due_to_tests = has_failed_test and rule_output is None and not result.overrun_limit
        # A test may have the suite's name.
        record_id = f"{name} (the rules)" if name in self._programs else name
        if result.ok or is_due_to_tests:
            if not self._has_own_rules or self._unreached_rules:
                return {}
            return {record_id: Test(name, record_id, "passed", 0, "")}

        of_rule = replace(result, output=rule_output or result.output)
        record = postmortem.record_program(name, record_id, of_rule)
        as_build_error = postmortem.add_build_error(record, of_rule)
        has_failed_to_build = as_build_error.failure.kind is not FailureKind.OTHER
        if record.outcome == "failed" and has_failed_to_build:
            return {record_id: as_build_error}
        return {record_id: record}

    def _run_programs(
        self,
        programs: Sequence[AutomakeProgram],
        env: Mapping[str, str],
        on_results: Callable[[Results], None],
    ) -> Results:
        """Run some programs without the project's other rules, and give each of them a record."""
        by_program: dict[str, Results] = {}
        for folder in self._folders:
            together = [program for program in programs if program.folder == folder.path]
            if len(together) > 1:
                follower, _ = self._run_in_one_make(together, env, on_results)
                by_program |= follower.results

        results: Results = {}
        for program in programs:
            records = by_program.get(program.id) or self._run_alone(program, env, on_results)
            results |= self._list_shown(records)
        return results

    def _run_alone(
        self,
        program: AutomakeProgram,
        env: Mapping[str, str],
        on_results: Callable[[Results], None],
    ) -> Results:
        follower, result = self._run_in_one_make([program], env, on_results)
        if program.id in follower.results:
            return follower.results[program.id]
        record = Test(self.context.name, program.id, "error", result.seconds, "it gave no result")
        if not result.ok:
            record = self.testbed.postmortem.add_build_error(record, result)
        return {program.id: record}

    def _run_in_one_make(
        self,
        programs: Sequence[AutomakeProgram],
        env: Mapping[str, str],
        on_results: Callable[[Results], None],
    ) -> tuple[MakeFollower, ProcessResult]:
        """Run some programs of one folder."""
        goals = [program.make_name for program in programs]
        if not programs[0].log:
            goals = ["check-TESTS", f"TESTS={' '.join(goals)}"]
        # The serial harness takes its selection from the hooks.
        hooks.install_hooks(self.context, self._folders, {program.id for program in programs})
        follower = MakeFollower(self.context, self._folders, on_results)
        result = follower.run_make(self._make_command(*goals), env, programs[0].folder, programs)
        return follower, result

    def _report_program(self, records: Results) -> None:
        self.context.report(list(self._list_shown(records).values()))

    def _list_shown(self, records: Results) -> Results:
        """Return those of one program's records that are to be reported. Its own is the first."""
        selection = self.context.selection
        whole, *parts = records.values()
        self._program_ids |= dict.fromkeys(records, whole.id)
        # Otherwise `expect_fail` would object to the pass of a program whose parts have failed.
        if whole.outcome == "passed" and list_failed(records) and selection.expects_failure(whole):
            whole = replace(whole, outcome="xfailed")
        shown = {part.id: part for part in parts if selection.wants(part.id)}
        if whole.outcome in FAILING_OUTCOMES or selection.wants(whole.id):
            return {whole.id: whole} | shown
        return shown


def _note_if_ignored(test: Test) -> Test:
    """Return a record of a `make check` that has passed, with a note if the test has not."""
    if test.outcome not in FAILING_OUTCOMES:
        return test
    return replace(test, message=test.message + _IGNORED_BY_MAKE)
