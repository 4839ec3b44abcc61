"""This module builds one cell without running its suites, for commands such as `manycell exec`."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from manycell.host import machine
from manycell.model import events
from manycell.model.results import Stage
from manycell.pipeline import downloads, releases
from manycell.pipeline.cell import prepare_cell, repeat_if_data_was_written
from manycell.pipeline.plan import Plan
from manycell.pipeline.products import PreparedCell
from manycell.pipeline.stages import Allocation, StageContext, StageRunner, StageStopped
from manycell.provision.store import Store
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.console import Console
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher


class OpenedCell(NamedTuple):
    """A cell that has been built, and the context that is needed to start programs in it."""

    prepared: PreparedCell
    context: StageContext


@contextmanager
def open_cell(
    plan: Plan, stop: threading.Event, console: Console, store: Store | None = None
) -> Iterator[OpenedCell]:
    """Run a cell's stages up to its tests, and keep its folder locked during the block.

    Raise `Unavailable` if this host cannot build the cell, and `StageError` if a stage fails.
    """
    store = store or downloads.open_store(plan)
    _announce_downloads(plan, store, stop, console)

    shared_machine = SharedMachine(jobs=1, cores=machine.count_cores())
    leases = CellLeases(shared_machine, stop)
    ended_stages: list[Stage] = []

    def handle_event(event: events.Event) -> None:
        if isinstance(event, events.StageEnded):
            ended_stages.append(event.stage)
        elif isinstance(event, events.WarningIssued):
            console.warn(event.message)

    with ExitStack() as folder_lock:

        def run_stages(attempt: Plan) -> OpenedCell:
            # An earlier attempt may still hold the lock.
            folder_lock.close()
            stage_runner = StageRunner(attempt, leases, store, handle_event)
            prepared = prepare_cell(attempt, stage_runner, folder_lock)
            return OpenedCell(prepared, stage_runner.make_context(Allocation()))

        try:
            opened_cell = repeat_if_data_was_written(plan, run_stages, handle_event)
        except StageStopped:
            raise _convert_to_error(ended_stages[-1], plan.id) from None

        # A failed inspection is only a warning: the user may want to look into the refused binary.
        inspection = ended_stages[-1]
        if inspection.message:
            console.warn(inspection.message)
        yield opened_cell


def _announce_downloads(plan: Plan, store: Store, stop: threading.Event, console: Console) -> None:
    launcher = Launcher(stop)
    bundles = downloads.list_needed_bundles([releases.settle_release(plan, store, launcher)])
    resolved_bundles = downloads.resolve_bundles(bundles, store, launcher)
    description = downloads.describe_downloads(resolved_bundles, store)
    if description:
        console.print_err(f"Downloading {description}")


def _convert_to_error(stage: Stage, cell_id: str) -> Unavailable | StageError:
    """Return the error that reports a stage at which a cell stopped."""
    message = f"{cell_id}: {stage.message}"
    if stage.status == "skipped":
        return Unavailable(message)
    return StageError(message, stage.output)
