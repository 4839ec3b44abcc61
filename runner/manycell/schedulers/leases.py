"""Sharing one machine among cells: its cores, its GPUs, and quiet for timing."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from manycell.host.gpus import Gpu
from manycell.model.events import Emit
from manycell.pipeline.cell import run_cell
from manycell.pipeline.plan import Plan
from manycell.pipeline.stages import Share
from manycell.provision.store import Store
from manycell.system.errors import Interrupted

WAITING_ROOM = 24
"""How many cells may be fetching, or waiting for cores or for quiet, beside those that run."""


@dataclass
class SharedMachine:
    jobs: int
    cores: int
    unfinished: int = 0
    """The cells that have not ended. When few are left, each gets more cores."""
    changed: threading.Condition = field(default_factory=threading.Condition)
    waiting: list["CellLeases"] = field(default_factory=list)
    holders: dict[object, int] = field(default_factory=dict)

    def held(self, *kinds: object) -> int:
        return sum(self.holders.get(kind, 0) for kind in kinds)


@dataclass(eq=False)
class CellLeases:
    """One cell's access to a machine. `stop` ends every wait, and the lowest rank goes first."""

    machine: SharedMachine
    stop: threading.Event
    rank: int = 0

    def _take(self, kind: object, when: Callable[[], object]) -> None:
        machine = self.machine
        while not self.stop.is_set():
            if machine.changed.wait_for(when, 0.1):
                machine.holders[kind] = machine.held(kind) + 1
                return
        raise Interrupted

    @contextmanager
    def _holding(self, kind: object) -> Iterator[None]:
        try:
            yield
        finally:
            with self.machine.changed:
                self.machine.holders[kind] -= 1
                self.machine.changed.notify_all()

    @contextmanager
    def fetching(self) -> Iterator[Share]:
        """Mostly waiting for the network: it takes no core, but would disturb a timing."""
        with self.machine.changed:
            self._take("fetching", lambda: not self.machine.held("quiet"))
        with self._holding("fetching"):
            yield Share()

    @contextmanager
    def cores(self) -> Iterator[Share]:
        machine = self.machine

        def is_my_turn() -> bool:
            free = machine.held("cores") < machine.jobs and not machine.held("quiet")
            return free and self is min(machine.waiting, key=lambda leases: leases.rank)

        with machine.changed:
            machine.waiting.append(self)
            try:
                self._take("cores", is_my_turn)
            finally:
                machine.waiting.remove(self)
                machine.changed.notify_all()
        with self._holding("cores"):
            yield Share(max(1, machine.cores // max(1, min(machine.jobs, machine.unfinished))))

    @contextmanager
    def quiet(self) -> Iterator[Share]:
        """The whole machine. It comes when no cell has other work, so no core idles before."""
        machine = self.machine
        with machine.changed:
            busy = "cores", "fetching", "quiet"
            self._take("quiet", lambda: not (machine.waiting or machine.held(*busy)))
        with self._holding("quiet"):
            yield Share(machine.cores)

    @contextmanager
    def gpu(self, among: Sequence[Gpu]) -> Iterator[Gpu]:
        machine = self.machine
        with machine.changed:
            self._take("some GPU", lambda: not all(map(machine.held, among)))
            machine.holders[gpu := min(among, key=machine.held)] = 1
        with self._holding("some GPU"), self._holding(gpu):
            yield gpu

    @contextmanager
    def for_suite(self, gpus: Sequence[Gpu], *, timed: bool) -> Iterator[Share]:
        """Quiet comes first and a GPU before cores, so that no two cells wait for each other."""
        if timed:
            with self.quiet() as share:
                yield Share(share.cores, next(iter(gpus), None))
        else:
            with self.gpu(gpus) if gpus else nullcontext() as gpu, self.cores() as share:
                yield Share(share.cores, gpu)

    def run(self, plan: Plan, store: Store, emit: Emit) -> None:
        run_cell(plan, self, store, emit)
        with self.machine.changed:
            self.machine.unfinished -= 1
