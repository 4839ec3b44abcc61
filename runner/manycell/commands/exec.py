"""`manycell exec`: a command, or a shell, as the cell's tests would be run."""

import os
import threading

from manycell.commands.invocation import Invocation
from manycell.config.settings import SuiteSettings
from manycell.pipeline.options import CellOptions
from manycell.pipeline.suite_context import make_suite_context
from manycell.schedulers.single import open_cell
from manycell.system.errors import Unavailable
from manycell.system.process import environment, run_interactively
from manycell.workspace import home


def main(call: Invocation, cell: str) -> int:
    """Build a cell, run the words after `--` or a shell in it, and return the exit code."""
    # Whatever the cell's own suites are, it gets its Python.
    plan = call.plan_of(cell, CellOptions()).with_suites({"exec": SuiteSettings()})
    with open_cell(plan, threading.Event(), call.console) as (prepared, context):
        build = prepared.build
        if not build.runtime:
            raise Unavailable(f"{plan.id}: {prepared.shortfall}")
        testbed = make_suite_context("exec", prepared, context).testbed
        runtime = testbed.runtime
        env = testbed.activate_venv() | environment.select_variables(["TERM", "COLORTERM"])
        # This is the user's own shell, in the user's own folder.
        env |= {name: build.env[name] for name in home.HOME_FOLDER_VARIABLES if name in build.env}
        words = call.rest or [build.platform.system.shell or os.environ.get("SHELL") or "sh"]
        command = testbed.resolve_command(words, plan.matrix_folder, env["PATH"])
        if not runtime.is_emulated(command):
            env = testbed.adapt_for_scripts(env)
        with runtime.awake(testbed.launcher, env):
            return run_interactively(
                [*testbed.prefix, *command],
                env=env,
                cwd=plan.matrix_folder,
                view=runtime.view,
                piped=runtime.needs_pipes,
            )
