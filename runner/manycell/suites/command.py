"""Suites that are one program, which may write a JUnit file."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec.structs import replace

from manycell.model.results import Test
from manycell.suites import frameworks
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Harness, Results, list_failed
from manycell.suites.junit import JunitFile, read_junit
from manycell.system.errors import StageError
from manycell.system.process import ProcessResult
from manycell.workspace.request import MAKE_PROGRAMS

JUNIT_WORD = "{junit}"


class CommandHarness(Harness):
    """The command is one test with the suite's name, unless its JUnit file has tests."""

    env: dict[str, str]

    def __init__(self, context: SuiteContext) -> None:
        super().__init__(context)
        if not context.suite.command:
            raise StageError(f"the suite '{context.name}' has no `command`. Add one")
        self.words = [*context.suite.command, *context.suite.args]
        self._promises_junit = bool(context.suite.junit) or JUNIT_WORD in " ".join(self.words)
        self._folder, env = choose_folder_and_env(context, context.suite.command[0])
        self.env = env | self._make_googletest_variables()

    def run_tests(self, test_ids: list[str]) -> Results:
        context = self.context
        reason = self.explain_skip(context.name)
        if reason:
            results = {context.name: Test(context.name, context.name, "skipped", 0, reason)}
        elif context.selection.wants(context.name) or self._promises_junit:
            results = self.run_command(self.env)
        else:
            results = {}
        context.report(list(results.values()))
        return results

    def run_again(self, test_ids: list[str]) -> Results:
        suite = self.context.name
        results = self.run_command(self.env)
        if suite in test_ids and not list_failed(results):
            # Beside a JUnit file, the command has a record of its own only where it has failed.
            results.setdefault(suite, Test(suite, suite, "passed", 0, ""))
        return results

    def run_for_stack(self, test: Test, env: dict[str, str]) -> str:
        return self.run_command(env).get(test.id, test).output

    def _make_googletest_variables(self) -> dict[str, str]:
        context = self.context
        if not any(word.startswith("--gtest_output") for word in self.words):
            return {}
        wanted = () if context.selection.wants(context.name) else context.test_globs
        return frameworks.make_googletest_variables(wanted, context.selection.skipped_globs)

    def run_command(self, env: Mapping[str, str]) -> Results:
        """Run the wanted tests, and return their records."""
        test_filter = self._make_filter_for_one_test()
        if test_filter:
            results = self._run_words([*self.words, *test_filter.words], {**env, **test_filter.env})
            if self._has_found_test(results):
                return results
        return self._run_words(self.words, env)

    def _make_filter_for_one_test(self) -> frameworks.CommandFilter | None:
        context = self.context
        name = self.testbed.folders.translate_to_copied_paths(self.words[0])
        program = self.testbed.find_built_program(name, self._folder)
        if not program or context.selection.wants(context.name):
            return None
        return frameworks.make_filter_for_one_test(program, context.test_globs)

    def _has_found_test(self, results: Results) -> bool:
        """Return whether a filter has matched. A framework exits with an error if it has not."""
        for test in results.values():
            if test.outcome in ("crashed", "timeout") or self.context.selection.wants(test.id):
                return True
        return False

    def _run_words(self, words: list[str], env: Mapping[str, str]) -> Results:
        """Run a command once, and return its records."""
        context = self.context
        testbed = self.testbed
        offered_junit = context.folder / "junit.xml"
        junit = offered_junit
        if context.suite.junit:
            junit = self._folder / testbed.folders.translate_to_copied_paths(context.suite.junit)

        words = list(map(testbed.folders.translate_to_copied_paths, words))
        resolved = testbed.resolve_command(words, self._folder, env["PATH"])
        spell_path: Callable[[Path], str] = testbed.runtime.spell_path
        if not testbed.runtime.is_emulated(resolved):
            env = testbed.adapt_for_scripts(env)
            spell_path = os.fspath
        env = {**env, "MANYCELL_JUNIT": spell_path(junit), **testbed.list_malloc_variables()}
        command = [str(word).replace(JUNIT_WORD, spell_path(offered_junit)) for word in resolved]

        with self._lock_junit_file(junit):
            junit.unlink(missing_ok=True)
            self.announce_test(context.name)
            result = testbed.launcher.run(
                [*testbed.prefix, *command], env=env, cwd=self._folder, timeout=context.timeout
            )
            junit_file = read_junit(junit, context.name) if junit.exists() else None
        return self._combine(result, junit_file)

    def _lock_junit_file(self, junit: Path) -> AbstractContextManager[None]:
        """Return a lock against other cells, if the JUnit file lies outside this cell's folder."""
        work = self.testbed.folders.work
        if Path(os.path.normpath(junit)).is_relative_to(work):
            return nullcontext()
        return self.testbed.provisioner.lock_folder(work.parent / "junit")

    def _combine(self, result: ProcessResult, junit_file: JunitFile | None) -> Results:
        """Return the JUnit file's wanted tests, and the command's own record if it adds any."""
        context = self.context
        tests = {test.id: test for test in junit_file.tests} if junit_file else {}
        wanted = dict(tests)
        if not context.selection.wants(context.name):
            wanted = {test.id: test for test in tests.values() if context.selection.wants(test.id)}
        command_record = self._record_command(result, junit_file, tests)
        if command_record:
            # A test or a group of the file may have the suite's name.
            command_id = f"{context.name} (the command)" if context.name in tests else context.name
            wanted[command_id] = replace(command_record, id=command_id)
        return wanted

    def _record_command(
        self, result: ProcessResult, junit_file: JunitFile | None, tests: Results
    ) -> Test | None:
        """Return the command's own record, or None where the file's tests tell the whole story."""
        context = self.context
        record = self.testbed.postmortem.record_program(context.name, context.name, result)
        if record.outcome in ("timeout", "crashed"):
            return record
        if junit_file and junit_file.damage:
            message = (
                junit_file.damage
                if result.ok
                else f"{result.exit_description}, and {junit_file.damage}"
            )
            return replace(record, outcome="error", message=message)
        if record.outcome != "passed":
            return None if list_failed(tests) else record
        is_narrowed = not context.selection.wants(context.name)
        if tests or (junit_file and is_narrowed):
            return None
        if junit_file or self._promises_junit:
            message = "it wrote no JUnit file with a test in it"
            return replace(record, outcome="error", message=message)
        return record


def choose_folder_and_env(context: SuiteContext, program: str) -> tuple[Path, dict[str, str]]:
    """Return the folder in which a suite's program starts, and its variables.

    If both the build and the suite use make, the suite gets the build's variables, so that it
    continues that build.
    """
    folders = context.testbed.folders
    env = context.testbed.activate_venv()
    make_variables = context.build_output.make_variables
    if make_variables is None or program not in MAKE_PROGRAMS:
        return folders.project, env
    folder = folders.source if context.suite.kind == "make" else folders.project
    out = os.path.relpath(folders.build_tree / "out", folder)
    return folder, env | make_variables | {"MANYCELL_OUT": out}
