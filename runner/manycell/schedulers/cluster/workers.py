"""This module represents a Dask worker on the user's machine, and makes the calls to it."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import distributed
import msgspec

from manycell import __version__
from manycell.model import events
from manycell.pipeline.plan import Plan
from manycell.schedulers.cluster import remote, sources

UPLOAD_BATCH_BYTES = 32 * 1024 * 1024
"""The size above which the files that have been read so far are sent to a worker."""

# "broken" is better than "skipped": if no worker can do more, a broken cell is sent all the same,
# so that its own error is reported.
_REACHES_WORST_FIRST = ("skipped", "broken", "built", "partial", "full")
_RUNTIMES_WORST_FIRST = ("", "qemu", "wine", "native")

Returned = TypeVar("Returned")


class WorkerCallError(Exception):
    """A call to a worker raised an exception there, or the worker has gone."""


class WorkerFitness(NamedTuple):
    """A measure of how well a worker suits a cell. Greater is better, and reach counts first."""

    reach_rank: int
    runtime_rank: int


class SubmittedCell(NamedTuple):
    """A cell that has been given to a worker, with the future of its Dask task."""

    plan: Plan
    future: distributed.Future


class UploadSize(NamedTuple):
    """The amount that was sent to a worker."""

    file_count: int
    byte_count: int


class ClusterWorker:
    """A Dask worker, as one run sees it."""

    def __init__(self, client: distributed.Client, address: str, name: str, slots: int) -> None:
        self._client = client
        self._address = address
        self.name = name
        self.slots = slots
        """The number of cells that the worker takes at once."""
        self.offers: dict[str, remote.Offer] = {}
        """The worker's offer for each cell, by the id of the cell."""
        self.has_sources = False
        self.running: dict[str, SubmittedCell] = {}
        """The cells that the worker is running, by the key of their Dask task."""

    @property
    def load(self) -> float:
        """The fraction of the worker's slots that are in use."""
        return len(self.running) / self.slots

    @property
    def has_free_slot(self) -> bool:
        return len(self.running) < self.slots

    def can_build(self, plan: Plan) -> bool:
        """Return whether the worker would do anything else with a cell than skip it."""
        return self.offers[plan.id].reach != "skipped"

    def rate_fitness(self, plan: Plan) -> WorkerFitness:
        """Return how well the worker suits a cell, for comparison with other workers."""
        offer = self.offers[plan.id]
        return WorkerFitness(
            reach_rank=_REACHES_WORST_FIRST.index(offer.reach),
            runtime_rank=_RUNTIMES_WORST_FIRST.index(offer.runtime),
        )

    def request_offers(self, plans: Sequence[Plan]) -> None:
        """Ask the worker how fully it can run each cell, and keep its answers in `offers`."""
        encoded_plans = msgspec.json.encode([sources.strip_snapshot(plan) for plan in plans])
        encoded_offers = self._call(remote.compute_offers, encoded_plans, __version__)
        offers = msgspec.json.decode(encoded_offers, type=list[remote.Offer])
        for plan, offer in zip(plans, offers, strict=True):
            self.offers[plan.id] = offer

    def upload_sources(self, files_by_hash: Mapping[str, Path]) -> UploadSize:
        """Send the worker the files whose contents it does not have yet."""
        missing_hashes = self._call(sources.find_missing_contents, list(files_by_hash))
        total_bytes = 0
        batch: dict[str, bytes] = {}
        batch_bytes = 0
        for content_hash in missing_hashes:
            content = files_by_hash[content_hash].read_bytes()
            total_bytes += len(content)
            batch[content_hash] = content
            batch_bytes += len(content)
            if batch_bytes > UPLOAD_BATCH_BYTES:
                self._upload_batch(batch)
                batch = {}
                batch_bytes = 0
        if batch:
            self._upload_batch(batch)
        self.has_sources = True
        return UploadSize(len(missing_hashes), total_bytes)

    def _upload_batch(self, contents_by_hash: dict[str, bytes]) -> None:
        # If this fails, so does each cell that needs the files, and that is reported.
        with suppress(WorkerCallError):
            self._call(sources.store_contents, contents_by_hash)

    def submit(self, plan: Plan, shipment: sources.Shipment) -> None:
        """Start a Dask task that runs a cell on the worker."""
        task_key = f"manycell-{uuid.uuid4().hex}"
        encoded_plan = msgspec.json.encode(sources.strip_snapshot(plan))
        future = self._client.submit(
            remote.run_task,
            task_key,
            encoded_plan,
            shipment,
            self.slots,
            key=task_key,
            workers=[self._address],
        )
        self.running[task_key] = SubmittedCell(plan, future)

    def fetch_events(self, *, should_stop: bool) -> dict[str, list[events.Event]]:
        """Return the new events of each running task, and stop the tasks if `should_stop`."""
        if not self.running:
            return {}
        answers = self._call(remote.drain_events, list(self.running), should_stop)
        events_by_task = {}
        for task_key, encoded_events in answers.items():
            events_by_task[task_key] = msgspec.json.decode(encoded_events, type=list[events.Event])
        return events_by_task

    def _call(self, function: Callable[..., Returned], *arguments: object) -> Returned:
        """Call a function on the worker and return its result, or raise `WorkerCallError`."""
        answers: dict[str, Returned | Exception] = self._client.run(
            function, *arguments, workers=[self._address], on_error="return"
        )
        if self._address not in answers:
            raise WorkerCallError("it is gone")
        answer = answers[self._address]
        if isinstance(answer, Exception):
            raise WorkerCallError(str(answer)) from answer
        return answer
