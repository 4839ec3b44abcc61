"""Giving each cell to the worker that can run it most fully, and gathering what comes back.

The choice is made here and not by Dask, whose tasks wait for ever if no worker suits them, and
start again elsewhere without telling anyone.
"""

import logging
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import distributed
import msgspec
from msgspec import Struct

from manycell import __version__
from manycell.model import events
from manycell.model.results import Stage, StageStatus
from manycell.pipeline.plan import Plan
from manycell.schedulers.cluster import connection, remote, sources
from manycell.schedulers.cluster.remote import Offer
from manycell.schedulers.local import Scheduler
from manycell.system.words import megabytes

MOST_STARTS = 3
STOP_SECONDS = 10
BATCH_BYTES = 1 << 25
# A broken cell is sent all the same, if nothing is better, so that its own error is reported.
_REACHES = ("skipped", "broken", "built", "partial", "full")
_RUNTIMES = ("", "qemu", "wine", "native")


class _Worker(Struct):
    name: str
    slots: int
    offers: dict[str, Offer]
    has_sources: bool = False
    running: dict[str, tuple[Plan, Any]] = {}

    def fitness(self, plan: Plan) -> tuple[int, int]:
        offer = self.offers[plan.id]
        return _REACHES.index(offer.reach), _RUNTIMES.index(offer.runtime)


def connect(address: str, tls: connection.Tls, *, insecure: bool) -> Scheduler:
    risk = f"a run sends the project's files to {address} in the clear"
    security = connection.checked_security(address, tls, risk, insecure=insecure)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(
            address,
            security=security,
            timeout=connection.CONNECT_SECONDS,
            set_as_default=False,
        )
    except OSError as error:
        raise connection.unreachable(address, error) from None

    def schedule(
        plans: Sequence[Plan], emit: events.Emit, stop: threading.Event, say: Callable[[str], None]
    ) -> None:
        with client:
            _Dispatch(client, plans, emit, say).run(stop)

    return schedule


class _Dispatch:
    def __init__(
        self, client: Any, plans: Sequence[Plan], emit: events.Emit, say: Callable[[str], None]
    ) -> None:
        self._client = client
        self._plans = list(plans)
        self._emit = emit
        self._say = say
        self._waiting = list(plans)
        self._workers: dict[str, _Worker] = {}
        self._unusable: set[str] = set()
        self._starts: Counter[str] = Counter()
        self._shipments, self._contents = sources.pack(plans)

    def run(self, stop: threading.Event) -> None:
        deadline = float("inf")
        while time.monotonic() < deadline and (self._waiting or self._busy):
            try:
                self._take_roll()
                if stop.is_set():
                    self._waiting = []
                    deadline = min(deadline, time.monotonic() + STOP_SECONDS)
                self._waiting = [plan for plan in self._waiting if not self._place(plan)]
                self._gather(stop.is_set())
            except (OSError, RuntimeError) as error:
                self._say(f"the scheduler was lost: {error}")
                return
            time.sleep(0.1)

    @property
    def _busy(self) -> bool:
        return any(worker.running for worker in self._workers.values())

    def _call(self, address: str, function: Callable[..., object], *arguments: object) -> Any:
        """The answer, or the exception."""
        answers = self._client.run(function, *arguments, workers=[address], on_error="return")
        return answers.get(address, OSError("it is gone"))

    def _take_roll(self) -> None:
        present = self._client.nthreads()
        for address in set(self._workers) - set(present):
            self._lose(address)
        for address in sorted(set(present) - set(self._workers) - self._unusable):
            about = self._client.scheduler_info(n_workers=-1)["workers"].get(address, {})
            name = str(about.get("name", address))
            plans = msgspec.json.encode(list(map(sources.without_files, self._plans)))
            answer = self._call(address, remote.offers, plans, __version__)
            if isinstance(answer, Exception):
                self._unusable.add(address)
                self._say(f"warning: the worker {name} cannot be used: {answer}")
                continue
            offers = msgspec.json.decode(answer, type=list[Offer])
            by_cell = {plan.id: offer for plan, offer in zip(self._plans, offers, strict=True)}
            self._workers[address] = _Worker(name, present[address], by_cell)

    def _lose(self, address: str) -> None:
        worker = self._workers.pop(address)
        for plan, future in worker.running.values():
            future.cancel()
            self._say(f"warning: the worker {worker.name} was lost while it ran {plan.id}")
            self._waiting.insert(0, plan)

    def _end(self, plan: Plan, status: StageStatus, message: str) -> None:
        self._emit(events.StageEnded(plan.id, Stage("dispatch", status, 0, message)))
        self._emit(events.CellEnded(plan.id))

    def _place(self, plan: Plan) -> bool:
        """Whether the cell has stopped waiting."""
        offers = {address: worker.offers[plan.id] for address, worker in self._workers.items()}
        able = {at: self._workers[at] for at, offer in offers.items() if offer.reach != "skipped"}
        if self._starts[plan.id] and (not able or self._starts[plan.id] >= MOST_STARTS):
            self._end(plan, "failed", "its worker was lost, and no other finished it; run it again")
            return True
        if not able:
            why = "; ".join(f"{self._workers[at].name}: {offers[at].why}" for at in offers)
            why = why or "none has joined; start `manycell worker`"
            self._end(plan, "skipped", f"no worker can build it ({why})")
            return True
        best = max(worker.fitness(plan) for worker in able.values())
        fittest = [at for at in able if able[at].fitness(plan) == best]
        loads = {at: len(able[at].running) / able[at].slots for at in fittest}
        if loads[address := min(loads, key=loads.__getitem__)] < 1:
            self._start(plan, address)
        return loads[address] < 1

    def _start(self, plan: Plan, address: str) -> None:
        worker = self._workers[address]
        name = f"manycell-{uuid.uuid4().hex}"
        if not worker.has_sources:
            self._send_sources(address)
        self._starts[plan.id] += 1
        self._emit(events.CellReset(plan.id))
        self._emit(events.Learned(plan.id, worker=worker.name))
        order = msgspec.json.encode(sources.without_files(plan))
        task = remote.run, name, order, self._shipments[plan.id], worker.slots
        future = self._client.submit(*task, key=name, workers=[address])
        worker.running[name] = plan, future

    def _send_sources(self, address: str) -> None:
        worker = self._workers[address]
        lacking = self._call(address, sources.lacking, list(self._contents))
        if isinstance(lacking, Exception):
            return
        batch: dict[str, bytes] = {}
        total = sent = 0
        for number, content in enumerate(lacking, 1):
            batch[content] = self._contents[content].read_bytes()
            total += len(batch[content])
            if total - sent > BATCH_BYTES or number == len(lacking):
                self._call(address, sources.keep, batch)
                batch = {}
                sent = total
        worker.has_sources = True
        files = f"{len(lacking)} of {len(self._contents)} files"
        self._say(f"sent {worker.name} {files} ({megabytes(total)})")

    def _gather(self, stop: bool) -> None:
        for address, worker in self._workers.items():
            # Asked first: a task that is done by now has no event left after this fetch.
            done = [name for name, (_, future) in worker.running.items() if future.done()]
            names = list(worker.running)
            answers = self._call(address, remote.fetch, names, stop) if names else {}
            if isinstance(answers, Exception):
                continue
            for name, encoded in answers.items():
                for event in msgspec.json.decode(encoded, type=list[events.Event]):
                    self._emit(event)
                    if isinstance(event, events.CellEnded):
                        del worker.running[name]
            for name in set(done) & set(worker.running):
                plan, future = worker.running.pop(name)
                if not stop:
                    why = future.exception() or "it was stopped"
                    self._end(plan, "failed", f"{worker.name} could not run it: {why}")
