"""`make check`, or `make test`. Automake's tests each get a record; any other target is one."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from manycell.builders.ninja.queries import NinjaQueries
from manycell.builders.tools import NINJA
from manycell.config.settings import SuiteSettings
from manycell.model.results import Conclusion, Test
from manycell.suites import run_marker
from manycell.suites.automake import listing as automake
from manycell.suites.automake.harness import AutomakeHarness
from manycell.suites.command import CommandHarness, choose_folder_and_env
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Harness, Results, list_failed
from manycell.system.errors import StageError
from manycell.system.process import Launcher

TARGETS = (
    "check",
    "test",
    "tests",
    "runtest",
    "runtests",
    "run-tests",
    "run_tests",
    "selftest",
    "tst",
)
"""The names under which projects run their tests, the likeliest first."""
# The whole output of a make, or of a ctest behind it, that has run nothing.
_IDLE = re.compile(
    r"make: (Nothing to be done for .*|.* is up to date)\.|(?s:.*)No tests were found!!!(?s:.*)"
)
_LONGEST_DATABASE = 1 << 26


class TargetHarness(CommandHarness):
    """A target of make or Ninja, as one test. It must run some of the cell's code."""

    def __init__(self, context: SuiteContext, commands: list[list[str]]) -> None:
        """Each of the `commands` is tried only if those before it have run none of that code."""
        super().__init__(replace(context, suite=replace(context.suite, command=tuple(commands[0]))))
        self._commands = commands
        self._has_build_run_code = run_marker.take_mark(self.testbed.folders)
        self._unmarked_commands: list[str] = []
        """The commands that have passed, and have not been seen to run the cell's code."""
        self._has_run_nothing = False

    def run_command(self, env: Mapping[str, str]) -> Results:
        folders = self.testbed.folders
        self._unmarked_commands.clear()
        first_results: Results = {}
        for command in self._commands:
            self.words = [*command, *self.context.suite.args]
            results = super().run_command(env)
            first_results = first_results or results
            has_mark = run_marker.take_mark(folders)
            if list_failed(results):
                return {test_id: self._explain_choice(test) for test_id, test in results.items()}
            if has_mark and not _find_idle_output(results):
                return results
            self._unmarked_commands.append(f"`{' '.join(self.words)}`")
        self._has_run_nothing = True
        return first_results

    def conclude(self, results: Results) -> Conclusion:
        if not self._has_run_nothing:
            return super().conclude(results)
        idle_output = _find_idle_output(results)
        if idle_output:
            return Conclusion("failed", f"{self._unmarked_commands[0]} ran nothing: {idle_output}")
        if self._has_build_run_code:
            return super().conclude(results)
        return run_marker.conclude_without_code(" and ".join(self._unmarked_commands))

    def _explain_choice(self, test: Test) -> Test:
        if not self._unmarked_commands:
            return test
        idle = " and ".join(self._unmarked_commands)
        note = f"from `{' '.join(self.words)}`, since {idle} ran none of the cell's code"
        return replace(test, message=f"{test.message} ({note})")


def _find_idle_output(results: Results) -> str | None:
    """Return the output of a make that had nothing to do."""
    for test in results.values():
        if _IDLE.fullmatch(test.output.strip()):
            return test.output.strip()
    return None


def choose_make_harness(context: SuiteContext) -> Harness:
    """Return the harness that fits the project's build."""
    folders = context.testbed.folders
    if context.build_output.make_variables is None:
        if (folders.build_tree / "CMakeCache.txt").exists():
            return TargetHarness(context, _list_cmake_commands(context))
        if any(folders.lib.iterdir()):
            raise StageError(f"'{context.name}' is a make suite, and the build is not make's")
    if _get_named_target(context.suite):
        return TargetHarness(context, [["make"]])
    folder, env = choose_folder_and_env(context, "make")
    if automake.has_tests(folder):
        return AutomakeHarness(context, folder, env, lambda: _list_targets(context, folder, env))
    targets = _list_targets(context, folder, env)
    if not targets:
        raise StageError(
            f"the suite '{context.name}' has no test: the Makefile has none under `check` or "
            "`test`. Name the target in `args`"
        )
    return TargetHarness(context, [["make", target] for target in targets])


def _get_named_target(suite: SuiteSettings) -> str | None:
    """Return the first word of the suite's `args`, unless that is an option or a variable."""
    if suite.args and re.fullmatch(r"[A-Za-z][^=]*", suite.args[0]):
        return suite.args[0]
    return None


def _list_cmake_commands(context: SuiteContext) -> list[list[str]]:
    """Return the Ninja commands for custom targets. Any other target would pass by building."""
    ninja = NINJA.ensure_available(context.testbed.provisioner)
    tree = context.testbed.folders.build_tree
    command = [str(ninja), "-C", str(tree)]
    custom_targets = NinjaQueries(ninja, tree).list_custom_targets()
    named = _get_named_target(context.suite)
    usual = [target for target in TARGETS if target in custom_targets]
    if named and named in custom_targets:
        return [command]
    if not named and usual:
        return [[*command, target] for target in usual]
    raise StageError(
        f"the suite '{context.name}' has no test: CMake has no such custom target with a command. "
        "Name one in `args`, or use `kind: ctest`"
    )


def _list_targets(context: SuiteContext, folder: Path, env: dict[str, str]) -> list[str]:
    """Return those of the usual targets that the Makefile has."""
    testbed = context.testbed
    print_database = ["make", "-pqr", *context.suite.args, "--", ".DEFAULT"]
    unlogged = Launcher(
        testbed.launcher.stop, output_limit=_LONGEST_DATABASE, view=testbed.runtime.view
    )
    database = unlogged.run(
        print_database, env=env | {"LC_ALL": "C"}, cwd=folder, timeout=context.collect_timeout
    ).output
    targets = []
    for target in TARGETS:
        if re.search(rf"(?m)(?<!^# Not a target:\n)^{target}:", database):
            targets.append(target)
    # Automake gives every project a `check`, also one that has only a `test` of its own.
    if "check" in targets and (folder / "Makefile.am").exists():
        targets.remove("check")
    return targets
