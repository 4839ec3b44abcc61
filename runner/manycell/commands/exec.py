"""`manycell exec`: a command, or a shell, as the cell's tests would be run."""

import os
import threading

from manycell.commands.invocation import Invocation
from manycell.config.settings import Suite
from manycell.pipeline.plan import Options
from manycell.pipeline.suites import suite_context
from manycell.schedulers.single import opened
from manycell.suites.command import in_cell
from manycell.system.errors import Unavailable
from manycell.system.process import environment, interact
from manycell.workspace import home


def main(call: Invocation, cell: str) -> int:
    # Whatever the cell's own suites are, it gets its Python.
    plan = call.plan_of(cell, Options()).with_suites({"exec": Suite()})
    with opened(plan, threading.Event(), call.console) as (inspected, context):
        if not (build := inspected.build).runtime:
            raise Unavailable(f"{plan.id}: {inspected.shortfall}")
        run = suite_context("exec", inspected, context)
        env = run.env | environment.matching(["TERM", "COLORTERM"])
        # This is the user's own shell, in the user's own folder.
        env |= {name: build.env[name] for name in home.VARIABLES if name in build.env}
        env = run.venv.activate(env) if run.venv else env
        words = call.rest or [build.platform.system.shell or os.environ.get("SHELL") or "sh"]
        command = in_cell(words, run, plan.matrix_folder, env["PATH"])
        env = env if run.runtime.is_emulated(command) else run.for_scripts(env)
        with run.runtime.awake(run.launcher, env):
            view = run.runtime.view
            piped = run.runtime.needs_pipes
            return interact(
                [*run.prefix, *command], env=env, cwd=plan.matrix_folder, view=view, piped=piped
            )
