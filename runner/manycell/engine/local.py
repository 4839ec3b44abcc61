"""Running cells on this machine, several at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from manycell.engine import downloads
from manycell.engine.cell import run_cell
from manycell.engine.leases import WAITING_ROOM, Leases, Machine
from manycell.engine.plan import Plan
from manycell.host import machine
from manycell.model import events
from manycell.system.process import Launcher


@dataclass(frozen=True)
class Local:
    jobs: int | None = None

    def __call__(
        self,
        plans: Sequence[Plan],
        emit: events.Emit,
        stop: threading.Event,
        say: Callable[[str], None],
    ) -> None:
        store = downloads.store_for(plans[0])
        bundles = downloads.bundles_of(plans)
        if unknown := [it.name for it in bundles if not store.knows(it)]:
            say(f"Looking up {', '.join(unknown)}")
        resolved = downloads.resolve_all(bundles, store, Launcher(stop))
        if warning := downloads.stale_lock(plans[0], resolved):
            emit(events.Noted(plans[0].id, warning))
        if wanted := downloads.describe(resolved, store):
            say(f"Downloading into {store.cache}, once, {wanted}")
        jobs = self.jobs or machine.cores()
        shared = Machine(jobs, machine.cores(), len(plans))
        # With one job the order is the matrix's, which --fail-fast makes visible.
        ordered = plans if jobs == 1 else sorted(plans, key=_last_duration, reverse=True)
        with ThreadPoolExecutor(1 if self.jobs == 1 else jobs + WAITING_ROOM) as pool:
            futures = [
                pool.submit(run_cell, it, Leases(shared, stop, n), emit, store)
                for n, it in enumerate(ordered)
            ]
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
