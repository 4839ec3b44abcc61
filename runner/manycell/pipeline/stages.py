"""Running one stage: its lease, its log, its time and its record."""

import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from threading import Event
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from manycell.axes import LIBC
from manycell.diagnosis.symptoms import Failed, classified
from manycell.host import machine
from manycell.host.gpus import Gpu
from manycell.model import events
from manycell.model.failures import Failure, Kind, get_failure
from manycell.model.masking import masked
from manycell.model.results import BAD, Conclusion, Stage
from manycell.pipeline.plan import Plan
from manycell.pipeline.users_paths import UsersPaths
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system import errors
from manycell.system.process import Launcher, environment
from manycell.system.process.output import printable, shorten


class Share(NamedTuple):
    """What a stage may use of the machine."""

    cores: int = 1
    gpu: Gpu | None = None
    await_quiet: Callable[[], object] | None = None
    """For a timed suite. It trades the cores for the whole machine, which stays until its end."""


Lease = AbstractContextManager[Share]
Before = TypeVar("Before")
After = TypeVar("After", bound="StageValue")


class Leases(Protocol):
    """A scheduler's way of sharing its machine among cells. `stop` ends every wait."""

    @property
    def stop(self) -> Event: ...

    def fetching(self) -> Lease: ...

    def cores(self) -> Lease: ...

    def installing(self) -> Lease: ...

    def for_suite(self, gpus: Sequence[Gpu], *, timed: bool) -> Lease: ...

    def alone(self, gpus: Sequence[Gpu]) -> Lease: ...


class StageContext(Struct, frozen=True):
    provisioner: Provisioner
    share: Share
    emit: events.Emit


class StageValue(Struct, frozen=True, kw_only=True):
    conclusion: Conclusion = Conclusion()
    """Where a stage falls short, but leaves something to go on with."""

    @property
    def carried(self) -> dict[str, Any]:
        """What the next stage's value takes over."""
        return {name: value for name, value in asdict(self).items() if name != "conclusion"}


class StageStopped(Exception):
    """A stage ended without a value."""


class StageRunner:
    def __init__(self, plan: Plan, leases: Leases, store: Store, send: events.Emit) -> None:
        """`send` takes events that have been masked and classified."""
        self.cell = plan.id
        self.leases = leases
        self.store = store
        self.send = send
        platform = plan.cell.platform
        is_apart = platform.system is not machine.host().system or plan.cell[LIBC]
        self._other_libc = bool(is_apart)
        self._users_paths = UsersPaths(plan.folders)
        self._mask = masked(self._classify, environment.find_secrets(plan.settings.pass_env))
        self._last_end = time.monotonic()

    def emit(self, event: events.Event) -> None:
        """Send an event out of the cell: with the user's paths, masked, and classified."""
        self._mask(self._users_paths.translate(event))

    def _classify(self, event: events.Event) -> None:
        """After masking, or a subject could be a part of a secret."""
        if isinstance(event, events.StageEnded) and event.stage.status == "failed":
            event = replace(event, stage=self._classified(event.stage))
        elif isinstance(event, events.TestsRecorded):
            tests = [self._classified(t) if t.outcome in BAD else t for t in event.tests]
            event = replace(event, tests=tests)
        self.send(event)

    def _classified(self, record: Failed) -> Failed:
        name = (record := classified(record)).failure.subject
        is_unlinked = record.failure.kind is Kind.UNDEFINED_SYMBOL
        if is_unlinked and self._other_libc and machine.libc_has(name):
            return replace(record, failure=Failure(Kind.MISSING_FUNCTION, name))
        return record

    def context(self, share: Share) -> StageContext:
        def report(name: str, done: int, total: int) -> None:
            self.emit(events.Downloading(self.cell, name, done, total))

        def warn(message: str) -> None:
            self.emit(events.Noted(self.cell, message))

        provisioner = Provisioner(self.store, Launcher(self.leases.stop), report, warn)
        return StageContext(provisioner, share, self.emit)

    def run(
        self,
        name: str,
        step: Callable[[Before, StageContext], After],
        before: Before,
        lease: Lease = nullcontext(Share()),
        kind: str = "",
    ) -> After:
        started = None
        after = None
        context = self.context(Share())
        with ExitStack() as leased:
            try:
                context = self.context(leased.enter_context(lease))
                self.emit(events.Doing(self.cell, name))
                started = time.monotonic()
                ended = (after := step(before, context)).conclusion
            except errors.StartOver:
                raise
            except Exception as error:
                ended = _concluded(error)
            message = printable(ended.message)
            output = shorten(printable(ended.output), 1 << 15)
            launcher = context.provisioner.launcher
            work, waiting = self._times(started, launcher.waiting.seconds)
            stage = Stage(name, ended.status, work, message, output, waiting_seconds=waiting)
            stage = replace(stage, location=ended.location, kind=kind, failure=ended.failure)
            self.emit(events.StageEnded(self.cell, stage, launcher.log.text()))
        if not after:
            raise errors.Interrupted if stage.status == "interrupted" else StageStopped
        return after

    def _times(self, started: float | None, paused: float) -> tuple[float, float]:
        """Work, and waiting: all other time since the last stage, whoever asked for the lease."""
        last = self._last_end
        self._last_end = time.monotonic()
        work = max(self._last_end - started - paused, 0) if started else 0
        return round(work, 3), round(max(self._last_end - last - work, 0), 3)


def _concluded(error: Exception) -> Conclusion:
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
