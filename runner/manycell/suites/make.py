"""`make check`, or `make test`. Automake's tests each get a record; any other target is one."""

import re
from pathlib import Path

from msgspec.structs import replace

from manycell.builders.ninja.queries import NinjaQueries
from manycell.builders.tools import NINJA
from manycell.model.results import Conclusion
from manycell.suites import automake
from manycell.suites.command import CommandHarness, choose_folder_and_env
from manycell.suites.context import SuiteContext
from manycell.suites.harness import Harness, Results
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
    """One target of make or Ninja, as one test."""

    def __init__(self, context: SuiteContext, command: list[str]) -> None:
        super().__init__(replace(context, suite=replace(context.suite, command=tuple(command))))

    def conclude(self, results: Results) -> Conclusion:
        for test in results.values():
            output = test.output.strip()
            if _IDLE.fullmatch(output):
                command = " ".join(self.context.suite.command)
                return Conclusion("failed", f"`{command}` ran nothing: {output}")
        return super().conclude(results)


def choose_make_harness(context: SuiteContext) -> Harness:
    """Return the harness that fits the project's build."""
    folders = context.testbed.folders
    if context.build_output.make_variables is None:
        if (folders.build_tree / "CMakeCache.txt").exists():
            return TargetHarness(context, _find_cmake_command(context))
        if any(folders.lib.iterdir()):
            raise StageError(f"'{context.name}' is a make suite, and the build is not make's")
    if _get_named_target(context):
        return TargetHarness(context, ["make"])
    folder, env = choose_folder_and_env(context, "make")
    if automake.has_tests(folder):
        return automake.AutomakeHarness(context, folder, env)
    return TargetHarness(context, ["make", _find_target(context, folder, env)])


def _get_named_target(context: SuiteContext) -> str | None:
    """Return the first word of the suite's `args`, unless that is an option or a variable."""
    if context.suite.args and re.fullmatch(r"[A-Za-z][^=]*", context.suite.args[0]):
        return context.suite.args[0]
    return None


def _find_cmake_command(context: SuiteContext) -> list[str]:
    """Return the Ninja command for a custom target. Any other target would pass by building."""
    ninja = NINJA.ensure_available(context.testbed.provisioner)
    tree = context.testbed.folders.build_tree
    command = [str(ninja), "-C", str(tree)]
    custom_targets = NinjaQueries(ninja, tree).list_custom_targets()
    named = _get_named_target(context)
    usual = [target for target in TARGETS if target in custom_targets]
    if named and named in custom_targets:
        return command
    if not named and usual:
        return [*command, usual[0]]
    raise StageError(
        f"the suite '{context.name}' has no test: CMake has no such custom target with a command. "
        "Name one in `args`, or use `kind: ctest`"
    )


def _find_target(context: SuiteContext, folder: Path, env: dict[str, str]) -> str:
    """Return the first of the usual targets that the Makefile has."""
    testbed = context.testbed
    print_database = ["make", "-pqr", *context.suite.args, "--", ".DEFAULT"]
    unlogged = Launcher(
        testbed.launcher.stop, output_limit=_LONGEST_DATABASE, view=testbed.runtime.view
    )
    database = unlogged.run(
        print_database, env=env | {"LC_ALL": "C"}, cwd=folder, timeout=context.collect_timeout
    ).output
    targets = list(TARGETS)
    # Automake gives every project a `check`, also one that has only a `test` of its own.
    if (folder / "Makefile.am").exists():
        targets.remove("check")
    for target in targets:
        if re.search(rf"(?m)(?<!^# Not a target:\n)^{target}:", database):
            return target
    raise StageError(
        f"the suite '{context.name}' has no test: the Makefile has none under `check` or `test`. "
        "Name the target in `args`"
    )
