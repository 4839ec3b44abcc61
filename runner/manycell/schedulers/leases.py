"""Leases share one machine among the cells that run on it.

A cell holds a lease for as long as it uses a resource: some cores, a GPU, or "quiet". Quiet is the
whole machine with no other cell at work, which benchmarks need.
"""

import threading
from bisect import insort
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from enum import Enum, auto

from msgspec import Struct, field

from manycell.host.gpus import Gpu
from manycell.pipeline.stages import Allocation
from manycell.system.errors import Interrupted

TIMED_SUITES_PER_JOB = 4
"""The number of timed suites per job that may have started. Each holds memory while it waits."""
_STOP_POLL_SECONDS = 0.1


class _Permit(Enum):
    """A permit is a resource that allows a cell to do one kind of work."""

    FETCHING = auto()
    """Download tools. Any number of cells may do so at once."""
    INSTALLING = auto()
    """Install Python packages. There is one permit for each job."""
    CORES = auto()
    """Build or run tests. There is one permit for each job."""
    QUIET = auto()
    """Use the machine while no other cell downloads, installs, builds or runs tests."""
    TIMED_SUITE = auto()
    """Keep the process of a timed suite alive, whether it works or waits for quiet."""


_WORK_PERMITS = (_Permit.FETCHING, _Permit.INSTALLING, _Permit.CORES)

Resource = _Permit | Gpu


class _LeaseRequest(Struct, eq=False):
    """A cell's request for any one of several resources."""

    rank: int
    choices: Sequence[Resource]
    granted: Resource | None = None
    ready: threading.Event = field(default_factory=threading.Event)
    """The event that wakes the cell up once its request has been granted."""

    @property
    def is_for_quiet(self) -> bool:
        return _Permit.QUIET in self.choices


class SharedMachine:
    """The resources of one machine, and the queue of cells that wait for them.

    The thread that releases a resource also grants it to the next cell, so that only that cell
    wakes up.
    """

    def __init__(self, jobs: int, cores: int, unfinished_cells: int = 0) -> None:
        self.cores = cores
        self._jobs = jobs
        self._unfinished_cells = unfinished_cells
        self._lock = threading.Lock()
        self._holder_counts: Counter[Resource] = Counter()
        self._queue: list[_LeaseRequest] = []

    @property
    def cores_per_cell(self) -> int:
        """The number of cores that one cell may use. It grows when few cells are left."""
        concurrent_cells = min(self._jobs, self._unfinished_cells)
        if concurrent_cells < 1:
            return self.cores
        return max(1, self.cores // concurrent_cells)

    def add_cell(self) -> None:
        """Count one more cell among those that share the cores."""
        with self._lock:
            self._unfinished_cells += 1

    def remove_cell(self) -> None:
        """Stop counting a cell that has finished, so that the others get more cores."""
        with self._lock:
            self._unfinished_cells -= 1

    @contextmanager
    def hold_any(
        self, choices: Sequence[Resource], rank: int, stop: threading.Event
    ) -> Iterator[Resource]:
        """Wait until one of the resources in `choices` is free, and hold it during the block.

        Requests with a lower rank are served first. Raise `Interrupted` if `stop` is set before
        the block begins.
        """
        request = _LeaseRequest(rank, choices)
        self._enqueue(request)
        try:
            while not stop.is_set():
                if request.ready.wait(_STOP_POLL_SECONDS):
                    break
            if stop.is_set() or request.granted is None:
                raise Interrupted
            yield request.granted
        finally:
            self._release(request)

    def _enqueue(self, request: _LeaseRequest) -> None:
        with self._lock:
            insort(self._queue, request, key=lambda queued: queued.rank)
            self._grant_requests()

    def _release(self, request: _LeaseRequest) -> None:
        """Give back the resource of a request, or withdraw the request if it is still waiting."""
        with self._lock:
            if request.granted is None:
                self._queue.remove(request)
            else:
                self._holder_counts[request.granted] -= 1
            self._grant_requests()

    def _grant_requests(self) -> None:
        """Grant every waiting request that has a free choice. The caller must hold the lock."""
        # Quiet is granted only when no cell has other work, so that no core idles before then.
        quiet_last = sorted(self._queue, key=lambda request: request.is_for_quiet)
        for request in quiet_last:
            resource = self._find_free_resource(request.choices)
            if resource is not None:
                self._holder_counts[resource] += 1
                self._queue.remove(request)
                request.granted = resource
                request.ready.set()

    def _find_free_resource(self, choices: Sequence[Resource]) -> Resource | None:
        for resource in choices:
            if self._is_free(resource):
                return resource
        return None

    def _is_free(self, resource: Resource) -> bool:
        holders = self._holder_counts[resource]
        is_quiet_held = self._holder_counts[_Permit.QUIET] > 0
        match resource:
            case _Permit.FETCHING:
                return not is_quiet_held
            case _Permit.INSTALLING | _Permit.CORES:
                return not is_quiet_held and holders < self._jobs
            case _Permit.QUIET:
                is_busy = any(self._holder_counts[permit] for permit in _WORK_PERMITS)
                return not is_quiet_held and not is_busy
            case _Permit.TIMED_SUITE:
                return holders < self._jobs * TIMED_SUITES_PER_JOB
            case Gpu():
                return holders == 0


class CellLeases(Struct, frozen=True):
    """One cell's access to a shared machine. It implements the pipeline's `Leases` protocol."""

    machine: SharedMachine
    stop: threading.Event
    """The event that ends every wait for a lease with `Interrupted`."""
    rank: int = 0
    """The cell's place in the queue. Lower ranks are served first."""

    @contextmanager
    def lease_fetching(self) -> Iterator[Allocation]:
        """Lease the right to download.

        A download mostly waits for the network, so it takes no core. It still needs a lease,
        because it would disturb a benchmark.
        """
        with self._hold(_Permit.FETCHING):
            yield Allocation()

    @contextmanager
    def lease_installing(self) -> Iterator[Allocation]:
        """Lease the right to install Python packages.

        An installation mostly waits, so it takes no core. It may compile, so only a limited number
        run at once.
        """
        with self._hold(_Permit.INSTALLING):
            yield Allocation()

    @contextmanager
    def lease_cores(self) -> Iterator[Allocation]:
        """Lease the cell's part of the cores."""
        with self._hold(_Permit.CORES):
            yield Allocation(self.machine.cores_per_cell)

    @contextmanager
    def lease_quiet(self) -> Iterator[Allocation]:
        """Lease all cores, and keep every other cell from working."""
        with self._hold(_Permit.QUIET):
            yield Allocation(self.machine.cores)

    def lease_for_suite(
        self, gpus: Sequence[Gpu], *, timed: bool
    ) -> AbstractContextManager[Allocation]:
        """Lease what a suite needs. `gpus` are those that it can use, and is empty for none."""
        if timed and gpus:
            return self._lease_for_timing_on_gpu(gpus)
        if timed:
            return self._lease_for_timing_on_cpu()
        if gpus:
            return self._lease_gpu_and_cores(gpus)
        return self.lease_cores()

    @contextmanager
    def lease_whole_machine(self, gpus: Sequence[Gpu]) -> Iterator[Allocation]:
        """Lease the whole machine, for a suite beside which no other may run."""
        with self.lease_quiet() as share:
            gpu = gpus[0] if gpus else None
            yield Allocation(share.cores, gpu)

    @contextmanager
    def _lease_gpu_and_cores(self, gpus: Sequence[Gpu]) -> Iterator[Allocation]:
        # The GPU is always taken before the cores, so that no two cells wait for each other.
        with self.machine.hold_any(gpus, self.rank, self.stop) as gpu, self.lease_cores() as share:
            assert isinstance(gpu, Gpu)
            yield Allocation(share.cores, gpu)

    @contextmanager
    def _lease_for_timing_on_gpu(self, gpus: Sequence[Gpu]) -> Iterator[Allocation]:
        """Lease the whole machine from the start, because a suite's imports can hold GPU memory."""
        with self._hold(_Permit.TIMED_SUITE), self.lease_whole_machine(gpus) as share:
            yield share

    @contextmanager
    def _lease_for_timing_on_cpu(self) -> Iterator[Allocation]:
        """Let a suite start beside other work, and trade its cores for quiet when it asks to."""
        with self._hold(_Permit.TIMED_SUITE), ExitStack() as current_lease:
            has_quiet = False

            def await_quiet() -> None:
                nonlocal has_quiet
                # A suite that starts again after a crash asks a second time.
                if has_quiet:
                    return
                current_lease.close()
                current_lease.enter_context(self.lease_quiet())
                has_quiet = True

            current_lease.enter_context(self.lease_cores())
            yield Allocation(self.machine.cores, await_quiet=await_quiet)

    def _hold(self, permit: _Permit) -> AbstractContextManager[Resource]:
        return self.machine.hold_any([permit], self.rank, self.stop)
