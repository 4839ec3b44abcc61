"""Sharing one machine among cells: its cores, its GPUs, and quiet for timing."""

import threading
from bisect import insort
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from operator import attrgetter

from msgspec import Struct, field

from manycell.host.gpus import Gpu
from manycell.model.events import Emit
from manycell.pipeline.cell import run_cell
from manycell.pipeline.plan import Plan
from manycell.pipeline.stages import Share
from manycell.provision.store import Store
from manycell.system.errors import Interrupted

WAITING_ROOM = 24
"""How many cells may be fetching, or waiting for cores or for quiet, beside those that run."""
STARTED_PER_JOB = 4
"""How many timed suites may have started and be waiting for quiet. Each holds its memory."""
_FETCHING = "fetching"
_INSTALLING = "installing"
_CORES = "cores"
_QUIET = "quiet"
_STARTED = "started"

Resource = str | Gpu


class _Request(Struct, eq=False):
    rank: int
    choices: Sequence[Resource]
    granted: Resource | None = None
    ready: threading.Event = field(default_factory=threading.Event)


class SharedMachine:
    """Whoever gives something back hands it on, so that only the cell that gets it wakes up."""

    def __init__(self, jobs: int, cores: int, unfinished: int = 0) -> None:
        self._jobs = jobs
        self.cores = cores
        self._unfinished = unfinished
        self._lock = threading.Lock()
        self._held = Counter[Resource]()
        self._waiting: list[_Request] = []

    @property
    def cores_for_each(self) -> int:
        """When few cells are left, each gets more."""
        return max(1, self.cores // max(1, min(self._jobs, self._unfinished)))

    def count_cells(self, more: int) -> None:
        with self._lock:
            self._unfinished += more

    def _is_free(self, resource: Resource) -> bool:
        held = self._held
        if resource == _QUIET:
            return not (held[_CORES] or held[_FETCHING] or held[_INSTALLING] or held[_QUIET])
        if resource in (_CORES, _FETCHING, _INSTALLING):
            return not held[_QUIET] and (resource == _FETCHING or held[resource] < self._jobs)
        return held[resource] < (self._jobs * STARTED_PER_JOB if resource == _STARTED else 1)

    def _hand_out(self) -> None:
        """Quiet comes when no cell has other work, so that no core idles before it."""
        for request in sorted(self._waiting, key=lambda request: _QUIET in request.choices):
            if resource := next(filter(self._is_free, request.choices), None):
                self._held[resource] += 1
                self._waiting.remove(request)
                request.granted = resource
                request.ready.set()

    @contextmanager
    def holding(
        self, choices: Sequence[Resource], rank: int, stop: threading.Event
    ) -> Iterator[Resource]:
        """One of the choices. The lowest rank goes first."""
        with self._lock:
            insort(self._waiting, request := _Request(rank, choices), key=attrgetter("rank"))
            self._hand_out()
        try:
            while not stop.is_set() and not request.ready.wait(0.1):
                continue
            if stop.is_set() or not request.granted:
                raise Interrupted
            yield request.granted
        finally:
            with self._lock:
                if request.granted:
                    self._held[request.granted] -= 1
                else:
                    self._waiting.remove(request)
                self._hand_out()


class CellLeases(Struct, frozen=True):
    """One cell's access to a machine. `stop` ends every wait."""

    machine: SharedMachine
    stop: threading.Event
    rank: int = 0

    @contextmanager
    def fetching(self) -> Iterator[Share]:
        """Mostly waiting for the network: it takes no core, but would disturb a timing."""
        with self.machine.holding([_FETCHING], self.rank, self.stop):
            yield Share()

    @contextmanager
    def installing(self) -> Iterator[Share]:
        """Mostly waiting too, so it takes no core. It may compile, so it has a limit."""
        with self.machine.holding([_INSTALLING], self.rank, self.stop):
            yield Share()

    @contextmanager
    def cores(self) -> Iterator[Share]:
        with self.machine.holding([_CORES], self.rank, self.stop):
            yield Share(self.machine.cores_for_each)

    @contextmanager
    def quiet(self) -> Iterator[Share]:
        """The whole machine."""
        with self.machine.holding([_QUIET], self.rank, self.stop):
            yield Share(self.machine.cores)

    @contextmanager
    def for_suite(self, gpus: Sequence[Gpu], *, timed: bool) -> Iterator[Share]:
        """A GPU comes before cores, so that no two cells wait for each other."""
        if timed:
            with self._for_timing(gpus) as share:
                yield share
            return
        turn = self.machine.holding(gpus, self.rank, self.stop) if gpus else nullcontext()
        with turn as gpu, self.cores() as share:
            yield Share(share.cores, gpu if isinstance(gpu, Gpu) else None)

    @contextmanager
    def alone(self, gpus: Sequence[Gpu]) -> Iterator[Share]:
        """The whole machine, for a suite beside which no other may run."""
        with self.quiet() as share:
            yield Share(share.cores, next(iter(gpus), None))

    @contextmanager
    def _for_timing(self, gpus: Sequence[Gpu]) -> Iterator[Share]:
        """A suite starts beside other work, unless its imports could hold memory of the GPU."""
        with self.machine.holding([_STARTED], self.rank, self.stop), ExitStack() as held:

            @cache
            def await_quiet() -> None:
                held.close()
                held.enter_context(self.quiet())

            held.enter_context(self.quiet() if gpus else self.cores())
            yield Share(self.machine.cores, next(iter(gpus), None), None if gpus else await_quiet)

    def run(self, plan: Plan, store: Store, emit: Emit) -> None:
        run_cell(plan, self, store, emit)
        self.machine.count_cells(-1)
