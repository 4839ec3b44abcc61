"""One built cell, for the commands that do something else with it than run its suites."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from manycell.host import machine
from manycell.model import events
from manycell.model.results import Stage
from manycell.pipeline import downloads
from manycell.pipeline.cell import prepare, repeat_if_data_was_written
from manycell.pipeline.plan import Plan
from manycell.pipeline.prepare import Inspected
from manycell.pipeline.stages import Share, StageContext, StageRunner, StageStopped
from manycell.provision.store import Store
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.console import Console
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher


@contextmanager
def opened(
    plan: Plan, stop: threading.Event, console: Console, store: Store | None = None
) -> Iterator[tuple[Inspected, StageContext]]:
    """Unavailable if this host cannot build the cell, and StageError if that fails."""
    ended: list[Stage] = []

    def emit(event: events.Event) -> None:
        if isinstance(event, events.StageEnded):
            ended.append(event.stage)
        elif isinstance(event, events.Noted):
            console.warn(event.message)

    store = store or downloads.store_for(plan)
    resolved = downloads.resolve_all(downloads.bundles_of([plan]), store, Launcher(stop))
    if wanted := downloads.describe(resolved, store):
        console.note(f"Downloading {wanted}")
    leases = CellLeases(SharedMachine(1, machine.cores()), stop)
    with ExitStack() as held:

        def run_stages(attempt: Plan) -> tuple[Inspected, StageRunner]:
            held.close()
            stages = StageRunner(attempt, leases, store, emit)
            return prepare(attempt, stages, held), stages

        try:
            inspected, stages = repeat_if_data_was_written(plan, run_stages, emit)
        except StageStopped:
            message = f"{plan.id}: {ended[-1].message}"
            if ended[-1].status == "skipped":
                raise Unavailable(message) from None
            raise StageError(message, ended[-1].output) from None
        # Looking into a binary that inspection refused is a reason to open its cell.
        if ended[-1].message:
            console.warn(ended[-1].message)
        yield inspected, stages.context(Share())
