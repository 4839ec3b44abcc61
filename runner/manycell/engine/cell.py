"""Running one cell, from its tools to its last suite."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress

from msgspec.structs import replace

from manycell.config.settings import Suite
from manycell.engine import changed
from manycell.engine.leases import Leases
from manycell.engine.plan import Plan
from manycell.engine.workshop import Workshop
from manycell.host import gpus
from manycell.model import events, masking
from manycell.model.results import BAD, Benchmark, Conclusion, Stage, Test
from manycell.model.status import NOT_EXECUTED
from manycell.model.symptoms import classify
from manycell.provision.provisioner import Supplies
from manycell.provision.store import Store
from manycell.suites import kinds
from manycell.system.errors import (
    Interrupted,
    ManycellError,
    StageError,
    Unavailable,
    explain_os_error,
)
from manycell.system.failures import UNCLASSIFIED
from manycell.system.files import locked
from manycell.system.process import Launcher, environment
from manycell.system.process.output import printable, shorten


def run_cell(plan: Plan, leases: Leases, emit: events.Emit, store: Store) -> None:
    """Everything that happens becomes an event; nothing is raised."""
    cell = CellRun(plan, leases, emit, store)
    with suppress(Interrupted), ExitStack() as held:
        if cell.prepare(held):
            cell.test()
        emit(events.CellEnded(plan.id))
    leases.leave()


class CellRun:
    def __init__(self, plan: Plan, leases: Leases, emit: events.Emit, store: Store) -> None:
        self._plan, self._leases = plan, leases
        self._send = masking.masked(emit, environment.matching(plan.settings.pass_env))
        self._kept: list[events.Event] = []
        supplies = Supplies(
            store, Launcher(leases.stop), lambda *it: emit(events.Downloading(plan.id, *it))
        )
        self.shop = Workshop(plan, supplies, self._send)

    def prepare(self, held: ExitStack) -> bool:
        """Whether the cell got as far as its tests. Its folder is locked until `held` closes."""
        shop = self.shop

        @contextmanager
        def turn() -> Iterator[int]:
            """No lease is held while waiting: the other run may be waiting for one of our cells."""
            waiting = events.Noted(self._plan.id, f"waiting for another run of {self._plan.id}")
            lock = self._plan.work.parents[1] / "locks" / self._plan.id
            held.enter_context(locked(lock, self._leases.stop, lambda: self._send(waiting)))
            with self._leases.fetching() as cores:
                yield cores

        if self._stage("provision", lambda _: shop.provision(), turn()).status != "passed":
            return False
        with self._leases.cores() as cores:
            if self._stage("build", shop.build, nullcontext(cores)).status != "passed":
                return False
            if (
                shop.recipe.needs_python
                and shop.recipe.python
                and shop.job.runtime
                and self._plan.suites
            ):
                made = self._stage("environment", lambda _: shop.make_venv(), nullcontext(1))
                if made.status == "failed":
                    return False
            return (
                self._stage("inspect", lambda _: shop.inspect(), nullcontext(1)).status == "passed"
            )

    def test(self) -> None:
        plan, shop = self._plan, self.shop
        if plan.options.build_only or not shop.job.runtime:
            reason = (
                "--build-only; leave it out to run the tests"
                if plan.options.build_only
                else shop.recipe.shortfall
            )
            self._send(events.StageEnded(plan.id, Stage(NOT_EXECUTED, "skipped", 0, reason)))
            return
        memory = changed.Memory(shop)
        if plan.options.changed and (earlier := memory.recall()):
            for event in [events.Learned(plan.id, cached=True), *earlier]:
                self._send(event)
            return
        memory.forget()
        self._kept.clear()
        stages = [self._suite(name, suite) for name, suite in plan.suites.items()]
        if all(stage.status != "failed" for stage in stages):
            memory.keep(self._kept)

    def _suite(self, name: str, suite: Suite) -> Stage:
        plan, shop, bad = self._plan, self.shop, set[str]()

        def report(tests: list[Test], benchmarks: list[Benchmark]) -> None:
            tests = [
                replace(t, failure=classify(t.message, otherwise=t.failure))
                if t.outcome in BAD
                else t
                for t in tests
            ]
            for test in tests:
                (bad.add if test.outcome in BAD else bad.discard)(test.id)
            self._kept.append(event := events.TestsRecorded(plan.id, tests, benchmarks))
            self._send(event)

        def execute(cores: int) -> Conclusion:
            if kinds.needs_python(suite) and not shop.venv:
                raise Unavailable(shop.recipe.shortfall)
            run = shop.suite_run(name, suite, report)
            run.cores, run.env = (
                cores,
                run.env | ({"CUDA_VISIBLE_DEVICES": gpu.uuid} if gpu else {}),
            )
            conclusion = kinds.run_suite(run)
            return Conclusion("failed") if bad and conclusion.status != "failed" else conclusion

        timed = (
            suite.kind == "benchmark"
            and shop.venv
            and shop.recipe.target
            and not shop.recipe.target.emulated
        )
        with ExitStack() as leased:
            # Quiet comes first and a GPU before cores, so that no two cells wait for each other.
            cores = leased.enter_context(self._leases.quiet()) if timed else 0
            usable = [] if shop.recipe.no_gpu else gpus.usable(plan.options.device)
            gpu = (
                usable[0]
                if usable and timed
                else leased.enter_context(self._leases.gpu(usable))
                if usable
                else None
            )
            lease = nullcontext(cores) if timed else self._leases.cores()
            return self._stage(f"test:{name}", execute, lease, suite.kind)

    def _stage(
        self,
        name: str,
        step: Callable[[int], Conclusion | None],
        lease: AbstractContextManager[int],
        kind: str = "",
    ) -> Stage:
        launcher = self.shop.supplies.launcher = Launcher(self._leases.stop)
        started = time.monotonic()
        with ExitStack() as leased:
            try:
                cores = leased.enter_context(lease)
                self._send(events.Doing(self._plan.id, name))
                started = time.monotonic()
                ended = step(cores) or Conclusion()
            except Exception as error:
                ended = _concluded(error)
            message, output = printable(ended.message), shorten(printable(ended.output), 1 << 15)
            failure = (
                ended.failure or classify(message, output)
                if ended.status == "failed"
                else UNCLASSIFIED
            )
            seconds = round(time.monotonic() - started, 3)
            stage = Stage(
                name, ended.status, seconds, message, output, ended.location, "", kind, failure
            )
            self._kept.append(events.StageEnded(self._plan.id, stage))
            self._send(events.StageEnded(self._plan.id, stage, launcher.log.text()))
        if stage.status == "interrupted":
            raise Interrupted
        return stage


def _concluded(error: Exception) -> Conclusion:
    if isinstance(error, Interrupted | Unavailable):
        return Conclusion(
            "skipped" if isinstance(error, Unavailable) else "interrupted", str(error)
        )
    if isinstance(error, StageError):
        return Conclusion("failed", str(error), error.output, error.location, error.failure)
    if isinstance(error, ManycellError):
        return Conclusion("failed", str(error))
    if isinstance(error, OSError):
        return Conclusion("failed", explain_os_error(error))
    # A fault of manycell's own must not cost the other cells their results.
    message = f"a bug in manycell: {error!r}. Please report it with this cell's log"
    return Conclusion("failed", message, "".join(traceback.format_exception(error)))
