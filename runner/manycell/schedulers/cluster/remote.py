"""These functions run on a Dask worker, and the user's machine calls them through Dask.

Any Dask worker can serve, as long as it has manycell installed. Plans, offers and events travel
as JSON.
"""

import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from functools import cache

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from manycell import __version__
from manycell.host import machine
from manycell.model import events
from manycell.pipeline import downloads
from manycell.pipeline.cell import run_cell
from manycell.pipeline.forecast import forecast_cell
from manycell.pipeline.plan import Plan
from manycell.schedulers.cluster import sources
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.errors import Interrupted
from manycell.system.locks import hold_lock
from manycell.workspace.snapshot import Snapshot

INSTANCE_ID = uuid.uuid4().hex
"""A random id of this process, which tells apart the workers on one host."""
ABANDONED_AFTER_SECONDS = 60
"""The time after which a cell is stopped if nobody fetches its events, as its run was killed."""


class Offer(Struct):
    """A worker's answer to the question of how fully it can run one cell."""

    reach: str
    """How far the cell would get: "skipped", "broken", "built", "partial" or "full"."""
    runtime: str
    """The name of the runtime that would start the cell's programs, or "" if there is none."""
    reason: str
    """The explanation of why the cell would not run fully."""


class _CellTask(Struct):
    """The state of a Dask task that runs one cell on this worker."""

    stop: threading.Event = field(default_factory=threading.Event)
    outbox: deque[events.Event] = field(default_factory=deque)
    """The cell's events that the user's machine has not fetched yet."""
    last_fetch_time: float = field(default_factory=time.monotonic)


_tasks_by_key: dict[str, _CellTask] = {}


def compute_offers(encoded_plans: bytes, client_version: str) -> bytes:
    """Return this worker's `Offer` for each plan. The project's files are not needed for that."""
    plans = msgspec.json.decode(encoded_plans, type=list[Plan])
    offers = [_compute_offer(plan, client_version) for plan in plans]
    return msgspec.json.encode(offers)


def _compute_offer(plan: Plan, client_version: str) -> Offer:
    if client_version != __version__:
        reason = f"it has manycell {__version__}, and the run has {client_version}"
        return Offer(reach="skipped", runtime="", reason=reason)
    cell_forecast = forecast_cell(_move_to_empty_project(plan))
    return Offer(cell_forecast.reach, cell_forecast.runtime_name, "; ".join(cell_forecast.notes))


def _move_to_empty_project(plan: Plan) -> Plan:
    """Return a copy of a plan whose project is an empty folder, and which names no file in it.

    The project has not been sent yet, and a forecast must not call the cell broken for that.
    """
    empty_folder = machine.get_cache_folder() / "sources/none"
    empty_folder.mkdir(parents=True, exist_ok=True)
    suites = {name: replace(suite, path=()) for name, suite in plan.settings.suites.items()}
    # The real build command may be one of the project's files, whereas every cell has `cc`.
    build = replace(plan.settings.build, source=".", command=("cc",))
    return replace(
        plan,
        settings=replace(plan.settings, build=build, suites=suites),
        matrix_file=str(empty_folder / "matrix.yaml"),
        snapshot=Snapshot(str(empty_folder)),
    )


def run_task(task_key: str, encoded_plan: bytes, shipment: sources.Shipment, jobs: int) -> None:
    """Unpack a cell's files and run the cell. Its events wait in the task's outbox."""
    received_plan = msgspec.json.decode(encoded_plan, type=Plan)
    task = _get_or_create_task(task_key)
    folder = sources.get_cell_folder(shipment, received_plan.id)
    watchdog = threading.Thread(target=_stop_when_abandoned, args=(task_key, task), daemon=True)
    watchdog.start()

    shared_machine = _get_shared_machine(jobs)
    shared_machine.add_cell()
    try:
        with suppress(Interrupted), hold_lock(folder.with_suffix(".lock"), task.stop):
            plan = sources.unpack_shipment(shipment, received_plan, folder)
            leases = CellLeases(shared_machine, task.stop)
            store = downloads.open_store(plan)
            run_cell(plan, leases, store, task.outbox.append)
    finally:
        shared_machine.remove_cell()


def _get_or_create_task(task_key: str) -> _CellTask:
    """Return a task's state. The first fetch of its events can arrive before the task starts."""
    return _tasks_by_key.setdefault(task_key, _CellTask())


@cache
def _get_shared_machine(jobs: int) -> SharedMachine:
    """Return the machine that all tasks of this worker share."""
    return SharedMachine(jobs, machine.count_cores())


def _stop_when_abandoned(task_key: str, task: _CellTask) -> None:
    """Wait until nobody fetches a task's events any more, and then stop and forget the task."""
    while time.monotonic() - task.last_fetch_time < ABANDONED_AFTER_SECONDS:
        time.sleep(1)
    task.stop.set()
    _tasks_by_key.pop(task_key, None)


def drain_events(task_keys: list[str], should_stop: bool) -> dict[str, bytes]:
    """Return each task's events since the last call, and stop the tasks if `should_stop`."""
    encoded_events = {}
    for task_key in task_keys:
        task = _get_or_create_task(task_key)
        task.last_fetch_time = time.monotonic()
        if should_stop:
            task.stop.set()
        # The cell's thread may be adding events. Those are left for the next call.
        event_count = len(task.outbox)
        new_events = [task.outbox.popleft() for _ in range(event_count)]
        encoded_events[task_key] = msgspec.json.encode(new_events)
    return encoded_events


def stop_all_tasks() -> None:
    """Stop every cell that is running on this worker."""
    for task in list(_tasks_by_key.values()):
        task.stop.set()
