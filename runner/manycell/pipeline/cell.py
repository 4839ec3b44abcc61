"""The stages of one cell, in their order."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from manycell.builders.base import BuildOutput
from manycell.model import events
from manycell.pipeline import releases
from manycell.pipeline.build import build_project
from manycell.pipeline.inspection import inspect_binaries
from manycell.pipeline.install import install_packages
from manycell.pipeline.plan import Plan, ensure_work_root
from manycell.pipeline.products import InstalledPython, PreparedCell, Provisioned
from manycell.pipeline.provision import provision_tools
from manycell.pipeline.secrets import sweep_secrets_afterwards
from manycell.pipeline.stages import Allocation, Leases, StageRunner, StageStopped
from manycell.pipeline.suites import run_suites
from manycell.provision.store import Store
from manycell.system.errors import Interrupted
from manycell.system.locks import hold_lock
from manycell.system.words import abbreviate_list
from manycell.workspace.copy import SharedDataWritten

_SHARED_DATA_WRITTEN = (
    "a cell wrote to {}, which cells share as large data. The cells that shared it run again, "
    "each on a copy of its own."
)
_TRIES_WITH_SHARED_DATA = 2
Answer = TypeVar("Answer")


def run_cell(plan: Plan, leases: Leases, store: Store, emit: events.EventSink) -> None:
    """Take a cell through all its stages. Everything becomes an event, and nothing is raised."""

    def run_stages(attempt: Plan) -> None:
        stages = StageRunner(attempt, leases, store, emit)
        with ExitStack() as held:
            with suppress(StageStopped):
                prepared = prepare_cell(attempt, stages, held)
                if prepared.is_fit:
                    run_suites(prepared, stages)
            emit(events.CellEnded(plan.id))

    with suppress(Interrupted):
        repeat_if_data_was_written(plan, run_stages, emit)


def repeat_if_data_was_written(
    plan: Plan, run_stages: Callable[[Plan], Answer], emit: events.EventSink
) -> Answer:
    """Call `run_stages`, and again if a cell writes to a large file that cells share.

    The second try has a private copy of the written file, and the third has private copies of all.
    """
    run_stages = partial(releases.repeat_if_release_was_dropped, run_stages, emit)
    for _ in range(_TRIES_WITH_SHARED_DATA):
        try:
            return run_stages(plan)
        except SharedDataWritten as written:
            names = [
                plan.folders.format_path_for_user(plan.folders.copy / name)
                for name in written.names
            ]
            emit(
                events.WarningIssued(
                    plan.id, _SHARED_DATA_WRITTEN.format(abbreviate_list(names, 3))
                )
            )
            emit(events.CellReset(plan.id))
    return run_stages(replace(plan, shares_data=False))


def prepare_cell(plan: Plan, stages: StageRunner, held: ExitStack) -> PreparedCell:
    """Run the stages before the suites. The cell's folder is locked until `held` closes."""
    turn = _lock_and_lease(plan, stages, held)
    provisioned = stages.run("provision", partial(provision_tools, plan), turn).product
    with stages.leases.lease_cores() as allocation:
        build = partial(build_project, provisioned)
        output = stages.run("build", build, nullcontext(allocation)).product
        if not provisioned.needs_venv:
            return _inspect(provisioned, output, InstalledPython(), stages)
    with stages.leases.lease_installing():
        install = partial(install_packages, provisioned, output.wheel)
        python = stages.run("environment", install).product
        return _inspect(provisioned, output, python, stages)


def _inspect(
    provisioned: Provisioned, output: BuildOutput, python: InstalledPython, stages: StageRunner
) -> PreparedCell:
    inspected = stages.run("inspect", partial(inspect_binaries, provisioned, output, python.venv))
    return PreparedCell(
        provisioned=provisioned,
        output=output,
        python=python,
        binaries=inspected.product,
        recipe=provisioned.recipe.with_binaries(inspected.product),
        is_fit=inspected.conclusion.status == "passed",
    )


@contextmanager
def _lock_and_lease(plan: Plan, stages: StageRunner, held: ExitStack) -> Iterator[Allocation]:
    """Lock the cell's folder against other runs, and then take a lease for fetching.

    No lease is held while waiting, since the other run may be waiting for one of this run's cells.
    """
    root = ensure_work_root(plan.matrix_folder)
    locks = root / plan.variant.purpose / "locks" if plan.variant else root / "locks"
    waiting = events.WarningIssued(plan.id, f"waiting for another run of {plan.id}")
    lock_file = locks / plan.work.name
    lock = hold_lock(lock_file, stages.leases.stop, lambda: stages.emit(waiting))
    held.enter_context(lock)
    held.enter_context(sweep_secrets_afterwards(plan, lock_file))
    with stages.leases.lease_fetching() as allocation:
        yield allocation
