"""The running of experiments. Each is a variant of a cell, and goes through the usual pipeline."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from manycell.host import machine
from manycell.model import events
from manycell.model.builder import RunBuilder
from manycell.model.results import RESULTS_FORMAT, CellResult, Run
from manycell.pipeline import downloads, releases
from manycell.pipeline.cell import run_cell
from manycell.pipeline.plan import Plan
from manycell.provision.store import Store
from manycell.schedulers.leases import CellLeases, SharedMachine
from manycell.system.process import Launcher

_POLL_SECONDS = 0.1

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Lab:
    """Runs the cells of experiments on this machine, until the time is up or `interrupt` is set."""

    def __init__(
        self, store: Store, interrupt: threading.Event, print_line: Callable[[str], None]
    ) -> None:
        self.print_line = print_line
        self._store = store
        self._interrupt = interrupt
        self._machine = SharedMachine(machine.count_cores(), machine.count_cores(), 1)
        self._deadline = math.inf
        self._stop_experiments = threading.Event()
        self._announcement_lock = threading.Lock()
        self._announced_bundles: set[Hashable] = set()

    @property
    def has_time(self) -> bool:
        """Whether another experiment may start."""
        return self.seconds_left > 0 and not self.is_interrupted

    @property
    def is_interrupted(self) -> bool:
        return self._interrupt.is_set()

    @property
    def seconds_left(self) -> float:
        """The time until the nearest limit."""
        return self._deadline - time.monotonic()

    @contextmanager
    def limit_time(self, seconds: float) -> Iterator[None]:
        """Limit the time for a block's experiments, and stop those that are still running then.

        The limit of an enclosing block holds too.
        """
        outer_deadline = self._deadline
        outer_stop = self._stop_experiments
        self._deadline = min(outer_deadline, time.monotonic() + seconds)
        self._stop_experiments = threading.Event()
        block_ended = threading.Event()
        watcher = threading.Thread(
            target=self._stop_at_deadline,
            args=(self._stop_experiments, self._deadline, block_ended),
            daemon=True,
        )
        watcher.start()
        try:
            yield
        finally:
            block_ended.set()
            self._deadline = outer_deadline
            self._stop_experiments = outer_stop

    def _stop_at_deadline(
        self, stop: threading.Event, deadline: float, block_ended: threading.Event
    ) -> None:
        """Set `stop` at the deadline, at an interrupt or at the block's end, whichever is first."""
        while time.monotonic() < deadline and not self.is_interrupted:
            if block_ended.wait(_POLL_SECONDS):
                break
        stop.set()

    def run_plan(self, plan: Plan) -> CellResult:
        """Run a cell and return its result, which is unfinished if the time has run out."""
        empty_result = CellResult(id=plan.id, axes=plan.cell.axes)
        builder = RunBuilder(
            Run(format=RESULTS_FORMAT, seed=plan.options.seed, cells=[empty_result])
        )
        builder_lock = threading.Lock()

        def apply_event(event: events.Event) -> None:
            with builder_lock:
                builder.apply_event(event)

        if self.has_time:
            self._announce_downloads(plan)
            leases = CellLeases(self._machine, self._stop_experiments)
            run_cell(plan, leases, self._store, apply_event)
        return builder.build_run().cells[0]

    def map_in_parallel(
        self, experiment: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        """Run an experiment on each item, as many at once as there are cores."""
        # The machine already counts one cell.
        extra_cell_count = len(items) - 1
        for _ in range(extra_cell_count):
            self._machine.add_cell()
        with ThreadPoolExecutor(machine.count_cores()) as pool:
            results = list(pool.map(experiment, items))
        for _ in range(extra_cell_count):
            self._machine.remove_cell()
        return results

    def _announce_downloads(self, plan: Plan) -> None:
        """Say what a plan must download, unless that has been said for an earlier plan."""
        with self._announcement_lock:
            launcher = Launcher(self._stop_experiments)
            settled = releases.settle_release(plan, self._store, launcher)
            bundles = downloads.list_needed_bundles([settled])
            new_bundles = [bundle for bundle in bundles if bundle not in self._announced_bundles]
            self._announced_bundles.update(new_bundles)
            resolved = downloads.resolve_bundles(new_bundles, self._store, launcher)
            description = downloads.describe_downloads(resolved, self._store)
            if description:
                self.print_line(f"  downloading, once, {description}")
