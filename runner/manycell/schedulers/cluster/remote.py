"""What a worker does when it is called. Any Dask worker that has manycell can."""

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
from manycell.pipeline.forecast import forecast
from manycell.pipeline.plan import Plan
from manycell.schedulers.cluster import sources
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.errors import Interrupted
from manycell.system.locks import hold_lock
from manycell.workspace.snapshot import Snapshot

INSTANCE = uuid.uuid4().hex
ABANDONED_SECONDS = 60
"""A cell whose results nobody has fetched for this long is stopped: its run was killed."""


class Offer(msgspec.Struct):
    reach: str
    runtime: str
    why: str


class _Task(Struct):
    stop: threading.Event = field(default_factory=threading.Event)
    outbox: deque[events.Event] = field(default_factory=deque)
    fetched: float = field(default_factory=time.monotonic)


_tasks: dict[str, _Task] = {}


@cache
def _machine(jobs: int) -> SharedMachine:
    return SharedMachine(jobs, machine.cores())


def offers(encoded: bytes, version: str) -> bytes:
    """How fully this host can run each cell. It needs none of the project's files for that."""
    answers = []
    (empty := machine.cache_folder() / "sources/none").mkdir(parents=True, exist_ok=True)
    for plan in msgspec.json.decode(encoded, type=list[Plan]):
        suites = {name: replace(suite, path=()) for name, suite in plan.settings.suites.items()}
        build = replace(plan.settings.build, source=".", command=("cc",))
        settings = replace(plan.settings, build=build, suites=suites)
        bare = replace(plan, settings=settings, matrix_file=str(empty / "matrix.yaml"))
        bare = replace(bare, snapshot=Snapshot(str(empty)))
        found = forecast(bare)
        offer = Offer(found.reach, found.runtime, "; ".join(found.notes))
        other = f"it has manycell {__version__}, and the run has {version}"
        answers.append(offer if version == __version__ else Offer("skipped", "", other))
    return msgspec.json.encode(answers)


def run(name: str, encoded: bytes, shipment: sources.Shipment, jobs: int) -> None:
    plan = msgspec.json.decode(encoded, type=Plan)
    task = _tasks.setdefault(name, _Task())
    folder = sources.folder_for(shipment, plan.id)
    threading.Thread(target=_watch, args=(name, task), daemon=True).start()
    _machine(jobs).count_cells(1)
    with suppress(Interrupted), hold_lock(folder.with_suffix(".lock"), task.stop):
        plan = sources.unpack(shipment, plan, folder)
        # A worker outlives a run.
        machine.forget_programs()
        leases = CellLeases(_machine(jobs), task.stop)
        leases.run(plan, downloads.store_for(plan), task.outbox.append)


def _watch(name: str, task: _Task) -> None:
    while time.monotonic() - task.fetched < ABANDONED_SECONDS:
        time.sleep(1)
    task.stop.set()
    _tasks.pop(name, None)


def fetch(names: list[str], stop: bool) -> dict[str, bytes]:
    """The events of these tasks since the last call."""
    answers = {}
    for name in names:
        task = _tasks.setdefault(name, _Task())
        task.fetched = time.monotonic()
        if stop:
            task.stop.set()
        taken = [task.outbox.popleft() for _ in range(len(task.outbox))]
        answers[name] = msgspec.json.encode(taken)
    return answers


def stop_all() -> None:
    for task in list(_tasks.values()):
        task.stop.set()
