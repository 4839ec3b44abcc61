"""Running experiments: variants of a cell, through the usual pipeline and in their own folders."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from manycell.host import machine
from manycell.model import events
from manycell.model.builder import RunBuilder
from manycell.model.results import FORMAT, CellResult, Run
from manycell.pipeline import downloads
from manycell.pipeline.cell import run_cell
from manycell.pipeline.plan import Plan
from manycell.provision.store import Store
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.process import Launcher

Given = TypeVar("Given")
Answer = TypeVar("Answer")


class Lab:
    def __init__(self, store: Store, stop: threading.Event, say: Callable[[str], None]) -> None:
        self._store = store
        self._stop = stop
        self.say = say
        self._machine = SharedMachine(machine.count_cores(), machine.count_cores(), 1)
        self._ending = threading.Event()
        self._deadline = float("inf")
        self._announcing = threading.Lock()
        self._announced = set[object]()

    @property
    def has_time(self) -> bool:
        return self.seconds_left > 0 and not self._stop.is_set()

    @property
    def is_interrupted(self) -> bool:
        return self._stop.is_set()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Experiments that are still running after that time are ended."""
        before = (self._ending, self._deadline)
        done = threading.Event()
        self._ending = ending = threading.Event()
        self._deadline = deadline = min(self._deadline, time.monotonic() + seconds)

        def watch() -> None:
            while time.monotonic() < deadline and not self._stop.is_set() and not done.wait(0.1):
                continue
            ending.set()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self._ending, self._deadline = before

    def run(self, plan: Plan) -> CellResult:
        builder = RunBuilder(Run(FORMAT, plan.options.seed, [CellResult(plan.id, plan.cell.axes)]))
        if self.has_time:
            self._announce(plan)
            lock = threading.Lock()

            def emit(event: events.Event) -> None:
                with lock:
                    builder.apply(event)

            run_cell(plan, CellLeases(self._machine, self._ending), self._store, emit)
        return builder.snapshot().cells[0]

    def each(self, step: Callable[[Given], Answer], items: Iterable[Given]) -> list[Answer]:
        """Side by side, as far as the cores go."""
        items = list(items)
        # The machine already counts one cell.
        for _ in items[1:]:
            self._machine.add_cell()
        with ThreadPoolExecutor(machine.count_cores()) as pool:
            answers = list(pool.map(step, items))
        for _ in items[1:]:
            self._machine.remove_cell()
        return answers

    def _announce(self, plan: Plan) -> None:
        with self._announcing:
            new = [each for each in downloads.bundles_of([plan]) if each not in self._announced]
            self._announced.update(new)
            resolved = downloads.resolve_all(new, self._store, Launcher(self._ending))
            if wanted := downloads.describe(resolved, self._store):
                self.say(f"  downloading, once, {wanted}")
