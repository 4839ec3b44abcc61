"""Running one stage of a cell, and recording its status, its time and its log.

A stage runs under a "lease": a context manager that waits for a share of the machine, and holds it.
"""

import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from threading import Event
from typing import Generic, NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from manycell.host.gpus import Gpu
from manycell.model import events
from manycell.model.event_masking import mask_event
from manycell.model.failures import get_failure
from manycell.model.results import FAILING_OUTCOMES, Conclusion, Stage, Test
from manycell.pipeline.classification import FailureClassifier
from manycell.pipeline.plan import Plan
from manycell.pipeline.secrets import make_masker
from manycell.pipeline.users_paths import UsersPathTranslator
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system import errors
from manycell.system.process import Launcher
from manycell.system.process.output import make_printable, shorten_middle

_LONGEST_OUTPUT = 1 << 15
Product = TypeVar("Product")


class Allocation(NamedTuple):
    """What a stage may use of the machine."""

    cores: int = 1
    gpu: Gpu | None = None
    await_quiet: Callable[[], object] | None = None
    """For a benchmark suite: waits for the whole machine, which the lease then holds to its end."""


Lease = AbstractContextManager[Allocation]


class Leases(Protocol):
    """A scheduler's way of sharing its machine among cells."""

    @property
    def stop(self) -> Event:
        """The event that ends every wait."""

    def lease_fetching(self) -> Lease:
        """Return a lease for downloading and unpacking tools."""

    def lease_cores(self) -> Lease:
        """Return a lease on the cores for a build."""

    def lease_installing(self) -> Lease:
        """Return a lease for installing packages."""

    def lease_for_suite(self, gpus: Sequence[Gpu], *, timed: bool) -> Lease:
        """Return a lease for a suite, with one of these GPUs if there are any."""

    def lease_whole_machine(self, gpus: Sequence[Gpu]) -> Lease:
        """Return a lease for a suite beside which no other cell may test."""


class StageContext(Struct, frozen=True):
    """What the code of a stage works with."""

    provisioner: Provisioner
    """Fetches tools. Its launcher starts the stage's programs, and keeps the stage's log."""
    allocation: Allocation
    emit: events.EventSink


class StageResult(Struct, Generic[Product], frozen=True):
    """What a stage returns for the later stages. A stage with nothing to return raises an error."""

    product: Product
    conclusion: Conclusion = Conclusion()
    """The stage's status. A stage can fail or be partial and still have a product."""


class StageStopped(Exception):
    """A stage has ended without a result. Its record says why."""


class StageRunner:
    """Runs the stages of one cell. All events of the stages leave the cell through it."""

    def __init__(self, plan: Plan, leases: Leases, store: Store, send: events.EventSink) -> None:
        self.leases = leases
        self.store = store
        self.send = send
        """Takes events that are ready to leave the cell, to the `Recorder` of report/recorder.py.

        New events go through `emit`.
        """
        self._cell_id = plan.id
        self._classifier = FailureClassifier(plan)
        self._users_paths = UsersPathTranslator(plan.folders)
        self._masker = make_masker([plan])
        self._last_end = time.monotonic()

    def emit(self, event: events.Event) -> None:
        """Send an event out of the cell: with the user's paths, masked, and classified."""
        event = self._users_paths.translate(event)
        # Mask before classifying, or a failure's subject could be a part of a secret.
        self._classify_and_send(mask_event(event, self._masker))

    def make_context(self, share: Allocation) -> StageContext:
        """Return a context with a new log."""

        def report_download(name: str, done: int, total: int) -> None:
            self.emit(events.DownloadProgressed(self._cell_id, name, done, total))

        def report_build(name: str, done: int, total: int) -> None:
            self.emit(events.ToolBuildProgressed(self._cell_id, name, done, total))

        def warn(message: str) -> None:
            self.emit(events.WarningIssued(self._cell_id, message))

        launcher = Launcher(self.leases.stop)
        provisioner = Provisioner(self.store, launcher, report_download, warn, report_build)
        return StageContext(provisioner, share, self.emit)

    def run(
        self,
        name: str,
        stage: Callable[[StageContext], StageResult[Product]],
        lease: Lease = nullcontext(Allocation()),
        suite_kind: str = "",
    ) -> StageResult[Product]:
        """Run a stage under a lease, and emit its record. Without a result, raise StageStopped."""
        started = None
        result = None
        context = self.make_context(Allocation())
        with ExitStack() as leased:
            try:
                context = self.make_context(leased.enter_context(lease))
                self.emit(events.StageStarted(self._cell_id, name))
                started = time.monotonic()
                result = stage(context)
                conclusion = result.conclusion
            except errors.StartOver:
                raise
            except Exception as error:
                conclusion = _conclude_from_error(error)
            launcher = context.provisioner.launcher
            record = self._make_record(name, conclusion, started, launcher.wait_stopwatch.seconds)
            record = replace(record, kind=suite_kind)
            self.emit(events.StageEnded(self._cell_id, record, launcher.log.get_text()))
        if result:
            return result
        if conclusion.status == "interrupted":
            raise errors.Interrupted
        raise StageStopped

    def _make_record(
        self, name: str, conclusion: Conclusion, started: float | None, paused: float
    ) -> Stage:
        """Return a stage's record. All time since the last stage that was not work was waiting."""
        now = time.monotonic()
        working = max(now - started - paused, 0) if started else 0
        waiting = max(now - self._last_end - working, 0)
        self._last_end = now
        return Stage(
            name,
            conclusion.status,
            seconds=round(working, 3),
            waiting_seconds=round(waiting, 3),
            message=make_printable(conclusion.message),
            output=shorten_middle(make_printable(conclusion.output), _LONGEST_OUTPUT),
            location=conclusion.location,
            failure=conclusion.failure,
        )

    def _classify_and_send(self, event: events.Event) -> None:
        if isinstance(event, events.StageEnded) and event.stage.status == "failed":
            event = replace(event, stage=self._classifier.classify(event.stage))
        elif isinstance(event, events.TestsRecorded):
            event = replace(event, tests=list(map(self._classify_if_failed, event.tests)))
        self.send(event)

    def _classify_if_failed(self, test: Test) -> Test:
        return self._classifier.classify(test) if test.outcome in FAILING_OUTCOMES else test


def _conclude_from_error(error: Exception) -> Conclusion:
    match error:
        case errors.Interrupted():
            return Conclusion("interrupted", str(error))
        case errors.Unavailable():
            return Conclusion("skipped", str(error))
        case errors.StageError():
            return Conclusion(
                "failed", str(error), error.output, error.location, get_failure(error)
            )
        case errors.ManycellError():
            return Conclusion("failed", str(error))
        case OSError():
            return Conclusion("failed", errors.explain_os_error(error))
    # A fault of manycell's own must not cost the other cells their results.
    message = f"a bug in manycell: {error!r}. Please report it with this cell's log"
    return Conclusion("failed", message, "".join(traceback.format_exception(error)))
