"""A built cell, for the commands that do something else with it than run its suites."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import click
from msgspec.structs import replace

from manycell.config.settings import Suite
from manycell.engine import downloads
from manycell.engine.cell import CellRun
from manycell.engine.leases import Leases, Machine
from manycell.engine.plan import Plan
from manycell.engine.workshop import Workshop
from manycell.host import machine
from manycell.model import events
from manycell.model.results import Stage
from manycell.provision.store import Store
from manycell.suites.command import in_cell
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher, environment, interact


@contextmanager
def opened(
    plan: Plan, stop: threading.Event, store: Store | None = None, *, quiet: bool = False
) -> Iterator[Workshop]:
    """Unavailable if this host cannot build the cell, and StageError if that fails."""
    stages: list[Stage] = []

    def emit(event: events.Event) -> None:
        if isinstance(event, events.StageEnded):
            stages.append(event.stage)
        elif isinstance(event, events.Noted) and not quiet:
            click.echo(f"warning: {event.message}", err=True)

    store = store or downloads.store_for(plan)
    resolved = downloads.resolve_all(downloads.bundles_of([plan]), store, Launcher(stop))
    if wanted := downloads.describe(resolved, store):
        click.echo(f"Downloading {wanted}", err=True)
    cell = CellRun(plan, Leases(Machine(1, machine.cores()), stop), emit, store)
    with ExitStack() as held:
        if not cell.prepare(held):
            last = stages[-1]
            if last.status == "skipped":
                raise Unavailable(f"{plan.id}: {last.message}")
            # Looking into a binary that inspection refused is a reason to open its cell.
            if last.name != "inspect":
                raise StageError(f"{plan.id}: {last.message}", last.output)
            click.echo(f"warning: {last.message}", err=True)
        yield cell.shop


def execute(plan: Plan, command: Sequence[str]) -> int:
    """Run a command, or a shell, as the cell's tests would be."""
    # Whatever the cell's own suites are, it gets its Python.
    plan = replace(plan, settings=replace(plan.settings, suites={"exec": Suite()}))
    with opened(plan, stop := threading.Event()) as shop:
        job, runtime = shop.job, shop.job.runtime
        if not runtime:
            raise Unavailable(f"{plan.id}: {shop.recipe.shortfall}")
        env = job.with_compilers(shop.test_env()) | environment.matching(["TERM", "COLORTERM"])
        env = shop.venv.activate(env) if shop.venv else env
        shell = job.platform.system.shell or os.environ.get("SHELL") or "sh"
        argv = in_cell(command or [shell], job, runtime, shop.venv, env)
        with runtime.awake(Launcher(stop), env):
            return interact(argv, env=env, cwd=job.root, piped=runtime.needs_pipes)
