"""The dispatcher gives each cell to the worker that can run it most fully, and relays its events.

The choice is made here and not by Dask, whose tasks wait for ever if no worker suits them, and
start again elsewhere without telling anyone.
"""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

import distributed

from manycell.model import events
from manycell.model.results import Stage, StageStatus
from manycell.pipeline.plan import Plan
from manycell.schedulers.cluster import connection, sources
from manycell.schedulers.cluster.workers import ClusterWorker, WorkerCallError
from manycell.schedulers.local import Scheduler
from manycell.system.words import format_size

MAX_STARTS_PER_CELL = 3
"""The number of times that a cell is started if its workers keep getting lost."""
STOP_GRACE_SECONDS = 10
"""The time that running cells get to send their last events after a run has been stopped."""
_POLL_SECONDS = 0.1


def connect_to_cluster(address: str, tls: connection.TlsFiles, *, insecure: bool) -> Scheduler:
    """Connect to a Dask scheduler, and return a function that runs cells on its workers.

    The function can be called only once, because it closes the connection at its end.
    """
    risk = f"a run sends the project's files to {address} in the clear"
    security = connection.build_security(address, tls, risk, insecure=insecure)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(
            address,
            security=security,
            timeout=connection.CONNECT_TIMEOUT_SECONDS,
            set_as_default=False,
        )
    except OSError as error:
        raise connection.build_unreachable_error(address, error) from None

    def run_on_cluster(
        plans: Sequence[Plan],
        emit: events.EventSink,
        stop: threading.Event,
        say: Callable[[str], None],
    ) -> None:
        with client:
            dispatcher = _ClusterDispatcher(client, plans, emit, say)
            dispatcher.run(stop)

    return run_on_cluster


class _ClusterDispatcher:
    """The state of one run on a cluster: its workers, and the cells that wait for one."""

    def __init__(
        self,
        client: distributed.Client,
        plans: Sequence[Plan],
        emit: events.EventSink,
        say: Callable[[str], None],
    ) -> None:
        self._client = client
        self._plans = plans
        self._emit = emit
        self._say = say
        self._sources = sources.pack_sources(plans)
        self._waiting_plans = list(plans)
        self._workers_by_address: dict[str, ClusterWorker] = {}
        self._unusable_addresses: set[str] = set()
        self._starts_by_cell: Counter[str] = Counter()

    def run(self, stop: threading.Event) -> None:
        """Poll the cluster until all cells have ended, or until soon after `stop` is set."""
        deadline = math.inf
        while time.monotonic() < deadline and self._has_unfinished_cells():
            try:
                self._update_workers()
                if stop.is_set():
                    self._waiting_plans = []
                    deadline = min(deadline, time.monotonic() + STOP_GRACE_SECONDS)
                self._dispatch_waiting_cells()
                self._poll_workers(is_stopping=stop.is_set())
            except (OSError, RuntimeError) as error:
                self._say(f"the scheduler was lost: {error}")
                return
            time.sleep(_POLL_SECONDS)

    def _has_unfinished_cells(self) -> bool:
        if self._waiting_plans:
            return True
        return any(worker.running for worker in self._workers_by_address.values())

    def _update_workers(self) -> None:
        """Remove the workers that have left the cluster, and add those that have joined it."""
        threads_by_address = self._client.nthreads()
        present_addresses = set(threads_by_address)
        known_addresses = set(self._workers_by_address)
        for address in known_addresses - present_addresses:
            self._remove_lost_worker(address)
        new_addresses = present_addresses - known_addresses - self._unusable_addresses
        for address in sorted(new_addresses):
            self._add_worker(address, slots=threads_by_address[address])

    def _remove_lost_worker(self, address: str) -> None:
        """Forget a worker, and put the cells that it was running at the front of the queue."""
        worker = self._workers_by_address.pop(address)
        for plan, future in worker.running.values():
            future.cancel()
            self._say(f"warning: the worker {worker.name} was lost while it ran {plan.id}")
            self._waiting_plans.insert(0, plan)

    def _add_worker(self, address: str, slots: int) -> None:
        """Ask a new worker for its offers. A worker that cannot answer is not asked again."""
        worker = ClusterWorker(self._client, address, self._fetch_worker_name(address), slots)
        try:
            worker.request_offers(self._plans)
        except WorkerCallError as error:
            self._unusable_addresses.add(address)
            self._say(f"warning: the worker {worker.name} cannot be used: {error}")
            return
        self._workers_by_address[address] = worker

    def _fetch_worker_name(self, address: str) -> str:
        # Without `n_workers=-1`, Dask describes only the first few workers.
        scheduler_info = self._client.scheduler_info(n_workers=-1)
        worker_info = scheduler_info["workers"].get(address, {})
        return str(worker_info.get("name", address))

    def _dispatch_waiting_cells(self) -> None:
        still_waiting = []
        for plan in self._waiting_plans:
            if not self._try_dispatch(plan):
                still_waiting.append(plan)
        self._waiting_plans = still_waiting

    def _try_dispatch(self, plan: Plan) -> bool:
        """Start a cell, or end it if no worker will run it. Return False if it has to wait."""
        workers = self._workers_by_address.values()
        capable_workers = [worker for worker in workers if worker.can_build(plan)]
        starts = self._starts_by_cell[plan.id]
        has_lost_worker = starts > 0
        if has_lost_worker and (not capable_workers or starts >= MAX_STARTS_PER_CELL):
            message = "its worker was lost, and no other finished it; run it again"
            self._end_cell(plan, "failed", message)
            return True
        if not capable_workers:
            reasons = self._describe_refusals(plan)
            self._end_cell(plan, "skipped", f"no worker can build it ({reasons})")
            return True

        worker = _choose_worker(plan, capable_workers)
        if not worker.has_free_slot:
            return False
        self._start_cell(plan, worker)
        return True

    def _describe_refusals(self, plan: Plan) -> str:
        """Return each worker's reason for skipping a cell, on one line."""
        if not self._workers_by_address:
            return "none has joined; start `manycell worker`"
        reasons = []
        for worker in self._workers_by_address.values():
            offer = worker.offers[plan.id]
            reasons.append(f"{worker.name}: {offer.reason}")
        return "; ".join(reasons)

    def _start_cell(self, plan: Plan, worker: ClusterWorker) -> None:
        if not worker.has_sources:
            self._send_sources(worker)
        self._starts_by_cell[plan.id] += 1
        # A worker that was lost may have sent some of this cell's events already.
        self._emit(events.CellReset(plan.id))
        self._emit(events.CellInfoUpdated(plan.id, worker=worker.name))
        worker.submit(plan, self._sources.shipments[plan.id])

    def _send_sources(self, worker: ClusterWorker) -> None:
        files_by_hash = self._sources.files_by_hash
        try:
            upload = worker.upload_sources(files_by_hash)
        except WorkerCallError:
            # The upload is tried again before the worker's next cell.
            return
        size = format_size(upload.byte_count)
        self._say(f"sent {worker.name} {upload.file_count} of {len(files_by_hash)} files ({size})")

    def _poll_workers(self, *, is_stopping: bool) -> None:
        for worker in self._workers_by_address.values():
            # A worker that does not answer is asked again in the next round, unless it has left.
            with suppress(WorkerCallError):
                self._poll_worker(worker, is_stopping=is_stopping)

    def _poll_worker(self, worker: ClusterWorker, *, is_stopping: bool) -> None:
        """Relay a worker's new events, and free the slots of the cells that have ended."""
        # This comes first: a task that has finished by now has no event left after the fetch.
        finished_keys = [key for key, cell in worker.running.items() if cell.future.done()]

        events_by_task = worker.fetch_events(should_stop=is_stopping)
        for task_key, new_events in events_by_task.items():
            for event in new_events:
                self._emit(event)
                if isinstance(event, events.CellEnded):
                    del worker.running[task_key]

        # A task that has finished without a `CellEnded` event has crashed or was stopped.
        aborted_keys = [key for key in finished_keys if key in worker.running]
        for task_key in aborted_keys:
            plan, future = worker.running.pop(task_key)
            if not is_stopping:
                reason = future.exception() or "it was stopped"
                self._end_cell(plan, "failed", f"{worker.name} could not run it: {reason}")

    def _end_cell(self, plan: Plan, status: StageStatus, message: str) -> None:
        """Report the end of a cell that no worker ran to its end, as a stage named "dispatch"."""
        stage = Stage("dispatch", status, seconds=0, message=message)
        self._emit(events.StageEnded(plan.id, stage))
        self._emit(events.CellEnded(plan.id))


def _choose_worker(plan: Plan, workers: Sequence[ClusterWorker]) -> ClusterWorker:
    """Return the least busy of the workers that suit a cell best, even if it has no free slot."""
    best_fitness = max(worker.rate_fitness(plan) for worker in workers)
    fittest_workers = [worker for worker in workers if worker.rate_fitness(plan) == best_fitness]
    return min(fittest_workers, key=lambda worker: worker.load)
