"""The stages of one cell, in their order."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from manycell.model import events
from manycell.pipeline.plan import Plan, made_work_root
from manycell.pipeline.prepare import Inspected, Installed, build, inspect, install
from manycell.pipeline.provision import provision
from manycell.pipeline.secrets import scrub
from manycell.pipeline.stages import Leases, Share, StageRunner, StageStopped
from manycell.pipeline.suites import test
from manycell.provision.store import Store
from manycell.system.errors import Interrupted
from manycell.system.locks import locked


def run_cell(plan: Plan, leases: Leases, store: Store, emit: events.Emit) -> None:
    """Everything that happens becomes an event; nothing is raised."""
    stages = StageRunner(plan, leases, store, emit)
    with suppress(Interrupted), ExitStack() as held:
        with suppress(StageStopped):
            inspected = prepare(plan, stages, held)
            if inspected.conclusion.status == "passed":
                test(inspected, stages)
        emit(events.CellEnded(plan.id))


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
    locks = made_work_root(plan.root) / (plan.variant.purpose if plan.variant else "") / "locks"
    lock = locks / plan.work.name
    held.enter_context(locked(lock, stages.leases.stop, lambda: stages.emit(waiting)))
    held.callback(scrub, plan)
    with stages.leases.fetching() as share:
        yield share
