"""Running cells on this machine, several at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from manycell.host import machine
from manycell.model import events
from manycell.pipeline import downloads
from manycell.pipeline.plan import Plan
from manycell.schedulers.leases import WAITING_ROOM, CellLeases, SharedMachine
from manycell.system.process import Launcher

Scheduler = Callable[[Sequence[Plan], events.Emit, threading.Event, Callable[[str], None]], None]


def schedule(
    asked_jobs: int | None,
    plans: Sequence[Plan],
    emit: events.Emit,
    stop: threading.Event,
    say: Callable[[str], None],
) -> None:
    store = downloads.store_for(plans[0])
    bundles = downloads.bundles_of(plans)
    if unknown := [bundle.name for bundle in bundles if not store.knows(bundle)]:
        say(f"Looking up {', '.join(unknown)}")
    resolved = downloads.resolve_all(bundles, store, Launcher(stop))
    if warning := downloads.stale_lock(plans[0], resolved):
        emit(events.Noted(plans[0].id, warning))
    if wanted := downloads.describe(resolved, store):
        say(f"Downloading into {store.cache}, once, {wanted}")
    jobs = asked_jobs or machine.cores()
    shared = SharedMachine(jobs, machine.cores(), len(plans))
    # With one job the order is the matrix's, which --fail-fast makes visible.
    ordered = enumerate(plans if jobs == 1 else sorted(plans, key=_last_duration, reverse=True))
    with ThreadPoolExecutor(1 if asked_jobs == 1 else jobs + WAITING_ROOM) as pool:
        runs = [(CellLeases(shared, stop, rank).run, plan) for rank, plan in ordered]
        futures = [pool.submit(run, plan, store, emit) for run, plan in runs]
        # Short waits, because on Windows a long one is deaf to Ctrl-C.
        while wait(futures, 0.5).not_done:
            continue
    for future in futures:
        future.result()


def _last_duration(plan: Plan) -> float:
    """The longest cells start first, so that none is left running alone at the end."""
    with suppress(OSError, ValueError):
        return float((plan.work / "seconds").read_bytes())
    return 0
