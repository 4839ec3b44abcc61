"""`manycell run`."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manycell import __version__
from manycell.analysis.findings import analysed
from manycell.ci import github, jobs
from manycell.commands.invocation import Invocation
from manycell.commands.report import owning, publish, reports_folder
from manycell.config.file import Matrix
from manycell.host import gpus
from manycell.model import last_failed
from manycell.model.builder import RunBuilder
from manycell.model.folder import EVENTS
from manycell.model.results import FORMAT, CellResult, Run
from manycell.pipeline.pass_cache import PassCache
from manycell.pipeline.plan import USUAL_SEED, WORK, Options, Plan
from manycell.pipeline.planner import split_pytest_args
from manycell.provision import limits
from manycell.report import files, progress
from manycell.report.recorder import Recorder
from manycell.schedulers import local
from manycell.system import signals
from manycell.system.errors import Exit


@dataclass(frozen=True)
class RunArguments:
    selectors: tuple[str, ...]
    jobs: int | None
    suites: tuple[str, ...]
    build_only: bool
    reports: Path | None
    strict: bool
    fail_fast: bool
    last_failed: bool
    changed: bool
    recreate: bool
    offline: bool
    seed: int
    device: str | None
    scheduler: str | None
    ca_file: str | None
    cert: str | None
    key: str | None
    ci_job: str | None


def main(call: Invocation, **options: Any) -> Exit:
    given = RunArguments(**options)
    matrix = call.matrix(as_in_ci=bool(given.ci_job))
    failed_file = matrix.root / WORK / f"{matrix.path.name}.failed.json"
    plans = _plans(call, matrix, given)
    if given.last_failed:
        failed = last_failed.read(failed_file)
        if not (plans := [plan for plan in plans if plan.id in failed]):
            call.console.say("No cell failed when it last ran.")
            return Exit.OK
    schedule, started = _scheduler(given), time.monotonic()
    reports = reports_folder(given.reports, matrix)
    with signals.on_signals() as stop, owning(reports, stop, call.console) as folder:
        # Reports that say that nothing has run, in case nothing more is ever written.
        folder.clear()
        folder.save(run := RunBuilder(_not_begun(call, plans, given.strict)).snapshot())
        files.write_junit(run, folder, [], each=False)
        display = progress.for_terminal(len(plans), call.console.say)
        recorder = Recorder(run, folder, display, stop if given.fail_fast else None)
        try:
            with github.commands_stopped():
                schedule(plans, recorder, stop, display.say)
        finally:
            stop.set()
            recorder.close()
        run, seconds = recorder.builder.snapshot(), round(time.monotonic() - started, 3)
        run = analysed(replace(run, interrupted=stop.by_signal, seconds=seconds))
        code = publish(run, folder, matrix, call.console)
        (folder.path / EVENTS).unlink()
        with suppress(OSError):
            last_failed.update(failed_file, run)
            _remember(plans, run)
    call.on_results(run)
    return code


def _plans(call: Invocation, matrix: Matrix, given: RunArguments) -> list[Plan]:
    selectors = [*given.selectors, *(jobs.cells_of(matrix, given.ci_job) if given.ci_job else ())]
    # Mistakes in these two are better reported now than by every cell.
    limits.download_seconds()
    if given.device and not given.scheduler:
        gpus.usable(given.device)
    words, chosen = split_pytest_args(call.rest, matrix.root)
    options = Options(
        given.seed, given.suites, words, chosen, given.build_only, given.changed, given.offline
    )
    renew = time.time() if given.recreate else 0
    return call.plans(
        matrix, selectors, replace(options, recreate_before=renew, device=given.device)
    )


def _scheduler(given: RunArguments) -> local.Scheduler:
    if not given.scheduler:
        return partial(local.schedule, given.jobs)
    from manycell.schedulers.cluster import connection, dispatch

    return dispatch.connect(given.scheduler, connection.Tls(given.ca_file, given.cert, given.key))


def _not_begun(call: Invocation, plans: Sequence[Plan], strict: bool) -> Run:
    options, cells = plans[0].options, []
    seed = [] if options.seed == USUAL_SEED else ["--seed", str(options.seed)]
    command = [*call.run_command, *(["-c", str(call.config)] if call.config else [])]
    for plan in plans:
        allowed, rerun = plan.settings.allow_failure, [*command, plan.id, *seed]
        cells.append(CellResult(plan.id, plan.cell.axes, allow_failure=allowed, rerun=rerun))
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    run = Run(FORMAT, options.seed, cells, started=now, interrupted=True, version=__version__)
    return replace(run, build_only=options.build_only, strict=strict, selection=options.selection)


def _remember(plans: Sequence[Plan], run: Run) -> None:
    for plan, cell in zip(plans, run.cells, strict=True):
        if cell.status == "failed":
            PassCache.forget(plan)
        if cell.finished and not cell.cached and plan.work.exists():
            (plan.work / "seconds").write_text(str(cell.seconds))
