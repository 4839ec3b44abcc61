"""Sharing one machine among cells: its cores, its GPUs, and quiet for timing."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from manycell.errors import Interrupted
from manycell.host.gpus import Gpu

WAITING_ROOM = 24
"""How many cells may be fetching, or waiting for cores or for quiet, beside those that run."""


class Leases:
    def __init__(self, jobs: int, cores: int, cells: int, stop: threading.Event) -> None:
        self._jobs, self._cores, self._unfinished = jobs, cores, cells
        self.stop = stop
        self._changed = threading.Condition()
        self._tickets = itertools.count()
        self._queue: list[tuple[int, int]] = []
        self._running = self._fetching = 0
        self._quiet = False
        self._busy_gpus: set[Gpu] = set()

    def _wait(self, until: Callable[[], object]) -> None:
        while not self._changed.wait_for(until, 0.1):
            if self.stop.is_set():
                raise Interrupted
        if self.stop.is_set():
            raise Interrupted

    @contextmanager
    def _held(self, release: Callable[[], object]) -> Iterator[None]:
        try:
            yield
        finally:
            with self._changed:
                release()
                self._changed.notify_all()

    def _count(self, running: int = 0, fetching: int = 0) -> None:
        self._running += running
        self._fetching += fetching

    @contextmanager
    def fetching(self) -> Iterator[int]:
        """Mostly waiting for the network: it takes no core, but would disturb a timing."""
        with self._changed:
            self._wait(lambda: not self._quiet)
            self._count(fetching=1)
        with self._held(lambda: self._count(fetching=-1)):
            yield 1

    @contextmanager
    def cores(self, rank: int) -> Iterator[int]:
        """Yields how many cores to use. The lowest rank goes first."""
        with self._changed:
            self._queue.append(place := (rank, next(self._tickets)))
            try:
                self._wait(
                    lambda: (
                        self._running < self._jobs and not self._quiet and place == min(self._queue)
                    )
                )
            finally:
                self._queue.remove(place)
                self._changed.notify_all()
            self._count(running=1)
            share = max(1, self._cores // max(1, min(self._jobs, self._unfinished)))
        with self._held(lambda: self._count(running=-1)):
            yield share

    @contextmanager
    def quiet(self) -> Iterator[int]:
        """The whole machine. It comes when no cell has other work, so no core idles before."""
        with self._changed:
            self._wait(lambda: not (self._running or self._fetching or self._queue or self._quiet))
            self._quiet = True
        with self._held(lambda: setattr(self, "_quiet", False)):
            yield self._cores

    @contextmanager
    def gpu(self, among: Sequence[Gpu]) -> Iterator[Gpu]:
        with self._changed:
            self._wait(lambda: set(among) - self._busy_gpus)
            self._busy_gpus.add(gpu := next(it for it in among if it not in self._busy_gpus))
        with self._held(lambda: self._busy_gpus.remove(gpu)):
            yield gpu

    def cell_ended(self) -> None:
        with self._changed:
            self._unfinished -= 1
