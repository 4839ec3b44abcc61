"""The local scheduler runs cells on this machine, several at once, each in a thread."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from manycell.host import machine
from manycell.model import events
from manycell.pipeline import downloads, releases
from manycell.pipeline.cell import run_cell
from manycell.pipeline.plan import Plan
from manycell.provision.store import Store
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.process import Launcher, prepare_to_launch

Scheduler = Callable[
    [Sequence[Plan], events.EventSink, threading.Event, Callable[[str], None]], None
]
"""A function that runs cells, and is called as `scheduler(plans, emit, stop, say)`.

It passes the cells' events to `emit` and its own messages to `say`. Setting `stop` ends it early.
"""

MAX_WAITING_CELLS = 24
"""The number of cells that may be downloading, or waiting for a lease, beside those that run."""
DURATION_FILE = "seconds"
"""The file in a cell's folder that says how many seconds the cell took in its last run."""
_POLL_SECONDS = 0.5


def run_locally(
    requested_jobs: int | None,
    plans: Sequence[Plan],
    emit: events.EventSink,
    stop: threading.Event,
    say: Callable[[str], None],
) -> None:
    """Run the cells on this machine, and return when all have ended.

    `requested_jobs` is the number of cells that may work at once. The default is one for each core.
    """
    prepare_to_launch()
    store = downloads.open_store(plans[0])
    _announce_downloads(plans, store, emit, stop, say)

    jobs = requested_jobs or machine.count_cores()
    shared_machine = SharedMachine(jobs, machine.count_cores(), len(plans))
    thread_count = 1 if requested_jobs == 1 else jobs + MAX_WAITING_CELLS
    futures = []
    with ThreadPoolExecutor(thread_count) as pool:
        for rank, plan in enumerate(_order_plans(plans, jobs)):
            leases = CellLeases(shared_machine, stop, rank)
            futures.append(pool.submit(_run_and_remove_cell, plan, leases, store, emit))
        _wait_interruptibly(futures)
    for future in futures:
        # This raises the exception of a thread that had one.
        future.result()


def _announce_downloads(
    plans: Sequence[Plan],
    store: Store,
    emit: events.EventSink,
    stop: threading.Event,
    say: Callable[[str], None],
) -> None:
    """Tell the user what the cells will download, and warn if the lock file is out of date."""
    launcher = Launcher(stop)
    plans = [releases.choose_known_release(plan, store, launcher) for plan in plans]
    bundles = downloads.list_needed_bundles(plans)
    unknown_names = [bundle.name for bundle in bundles if not store.can_resolve_locally(bundle)]
    if unknown_names:
        say(f"Looking up {', '.join(dict.fromkeys(unknown_names))}")
        # Looking them up shows whether a release of Debian is still served.
        downloads.resolve_bundles(bundles, store, launcher)
        plans = [releases.settle_release(plan, store, launcher) for plan in plans]
        bundles = downloads.list_needed_bundles(plans)
    resolved_bundles = downloads.resolve_bundles(bundles, store, launcher)

    lock_warning = downloads.describe_stale_lock(plans[0], resolved_bundles)
    if lock_warning:
        emit(events.WarningIssued(plans[0].id, lock_warning))
    description = downloads.describe_downloads(resolved_bundles, store)
    if description:
        say(f"Downloading into {store.location}, once, {description}")


def _order_plans(plans: Sequence[Plan], jobs: int) -> Sequence[Plan]:
    """Return the plans in the order in which their cells should start."""
    if jobs == 1:
        # With one job, --fail-fast makes the order visible, so it stays that of the matrix.
        return plans
    # The longest cells start first, so that none is left running alone at the end.
    return sorted(plans, key=_read_last_duration, reverse=True)


def _read_last_duration(plan: Plan) -> float:
    """Return the seconds that a cell took in its last run, or 0 if that is not known."""
    try:
        return float((plan.work / DURATION_FILE).read_bytes())
    except (OSError, ValueError):
        return 0


def _run_and_remove_cell(
    plan: Plan, leases: CellLeases, store: Store, emit: events.EventSink
) -> None:
    """Run a cell, and then leave its part of the cores to the remaining cells."""
    run_cell(plan, leases, store, emit)
    leases.machine.remove_cell()


def _wait_interruptibly(futures: Sequence[Future[None]]) -> None:
    """Wait for all futures in short steps, because on Windows a long wait ignores Ctrl-C."""
    while wait(futures, _POLL_SECONDS).not_done:
        continue
