"""`manycell exec` runs a command, or a shell, in the way that a cell's tests would be run."""

import os
import threading

from msgspec import Struct

from manycell.builders.environment import BuildEnvironment
from manycell.commands.invocation import Invocation
from manycell.commands.planning import plan_single_cell
from manycell.config.settings import SuiteSettings
from manycell.pipeline.options import CellOptions
from manycell.pipeline.suite_context import make_suite_context
from manycell.schedulers.single import open_cell
from manycell.suites.testbed import Testbed
from manycell.system.errors import Unavailable
from manycell.system.process import environment, run_interactively
from manycell.workspace import home

_SUITE_NAME = "exec"


class ExecOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell exec`."""

    cell: str
    """A selector of exactly one cell."""


def main(invocation: Invocation, options: ExecOptions) -> int:
    """Build a cell, run the words after `--` or a shell in it, and return the exit code."""
    console = invocation.console
    plan = plan_single_cell(invocation.load_matrix(), options.cell, CellOptions(), console)
    # With a pytest suite in the place of its own suites, the cell gets its Python in any case.
    plan = plan.with_suites({_SUITE_NAME: SuiteSettings()})

    with open_cell(plan, threading.Event(), console) as (prepared, context):
        if not prepared.build.runtime:
            raise Unavailable(f"{plan.id}: {prepared.shortfall}")
        testbed = make_suite_context(_SUITE_NAME, prepared, context).testbed
        runtime = testbed.runtime
        env = _build_interactive_environment(testbed, prepared.build)
        words = invocation.trailing_args or [_choose_shell(prepared.build)]
        command = testbed.resolve_command(words, plan.matrix_folder, env["PATH"])
        if not runtime.is_emulated(command):
            env = testbed.adapt_for_scripts(env)

        with runtime.keep_awake(testbed.launcher, env):
            return run_interactively(
                [*testbed.prefix, *command],
                env=env,
                cwd=plan.matrix_folder,
                view=runtime.view,
                piped=runtime.needs_pipes,
            )


def _build_interactive_environment(testbed: Testbed, build: BuildEnvironment) -> dict[str, str]:
    """Return the tests' variables, with the user's own terminal and home folder."""
    env = testbed.activate_venv() | environment.select_variables(["TERM", "COLORTERM"])
    # Tests get a home folder of their own, but this is the user's shell, in the user's folder.
    for name in home.HOME_FOLDER_VARIABLES:
        if name in build.env:
            env[name] = build.env[name]
    return env


def _choose_shell(build: BuildEnvironment) -> str:
    """Return the shell of the cell's operating system if it has its own, or else the user's."""
    return build.platform.system.shell or os.environ.get("SHELL") or "sh"
