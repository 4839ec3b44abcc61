"""The stages of one cell, in their order."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import TypeVar

from msgspec.structs import replace

from manycell.model import events
from manycell.pipeline.plan import Plan, made_work_root
from manycell.pipeline.prepare import Inspected, Installed, build, inspect, install
from manycell.pipeline.provision import provision
from manycell.pipeline.secrets import scrub
from manycell.pipeline.stages import Leases, Share, StageRunner, StageStopped
from manycell.pipeline.suites import test
from manycell.provision.store import Store
from manycell.system.errors import Interrupted
from manycell.system.locks import hold_lock
from manycell.system.words import some
from manycell.workspace.copy import SharedDataWritten

_WRITTEN = (
    "a cell wrote to {}, which cells share as large data. The cells that shared it run again, "
    "each on a copy of its own."
)
Answer = TypeVar("Answer")


def run_cell(plan: Plan, leases: Leases, store: Store, emit: events.Emit) -> None:
    """Everything that happens becomes an event; nothing is raised."""

    def run_stages(attempt: Plan) -> None:
        stages = StageRunner(attempt, leases, store, emit)
        with ExitStack() as held:
            with suppress(StageStopped):
                inspected = prepare(attempt, stages, held)
                if inspected.conclusion.status == "passed":
                    test(inspected, stages)
            emit(events.CellEnded(plan.id))

    with suppress(Interrupted):
        repeat_if_data_was_written(plan, run_stages, emit)


def repeat_if_data_was_written(
    plan: Plan, run_stages: Callable[[Plan], Answer], emit: events.Emit
) -> Answer:
    """Run a cell again after a write to shared data: with that file private, and then with all."""
    for _ in range(2):
        try:
            return run_stages(plan)
        except SharedDataWritten as written:
            paths = [plan.folders.copy / name for name in written.names]
            names = some(list(map(plan.folders.name_for_user, paths)), 3)
            emit(events.Noted(plan.id, _WRITTEN.format(names)))
            emit(events.CellReset(plan.id))
    return run_stages(replace(plan, shares_data=False))


def prepare(plan: Plan, stages: StageRunner, held: ExitStack) -> Inspected:
    """The stages before the tests. The cell's folder is locked until `held` closes."""
    provisioned = stages.run("provision", provision, plan, _turn(plan, stages, held))
    with stages.leases.cores() as share:
        built = stages.run("build", build, provisioned, nullcontext(share))
        if not built.needs_venv:
            return stages.run("inspect", inspect, Installed(**built.carried))
    with stages.leases.installing():
        return stages.run("inspect", inspect, stages.run("environment", install, built))


@contextmanager
def _turn(plan: Plan, stages: StageRunner, held: ExitStack) -> Iterator[Share]:
    """No lease is held while waiting: the other run may be waiting for one of our cells."""
    waiting = events.Noted(plan.id, f"waiting for another run of {plan.id}")
    locks = (
        made_work_root(plan.matrix_folder)
        / (plan.variant.purpose if plan.variant else "")
        / "locks"
    )
    lock = locks / plan.work.name
    held.enter_context(hold_lock(lock, stages.leases.stop, lambda: stages.emit(waiting)))
    held.callback(scrub, plan)
    with stages.leases.fetching() as share:
        yield share
