"""`manycell run`."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manycell import __version__
from manycell.analysis.findings import analysed
from manycell.ci import github
from manycell.ci.jobs import cells_of
from manycell.commands.invocation import Invocation
from manycell.commands.report import owning, publish, reports_folder
from manycell.host import gpus
from manycell.model import last_failed
from manycell.model.builder import RunBuilder
from manycell.model.folder import EVENTS
from manycell.model.results import FORMAT, CellResult, Run
from manycell.pipeline.pass_cache import PassCache
from manycell.pipeline.plan import USUAL_SEED, WORK, Options, Plan
from manycell.pipeline.planner import split_pytest_args
from manycell.provision import clients
from manycell.report import files, progress
from manycell.report.recorder import Recorder
from manycell.schedulers import local
from manycell.system import signals
from manycell.system.errors import Exit


def main(
    call: Invocation,
    selectors: tuple[str, ...],
    ci_job: str | None,
    only_failed: bool,
    reports: Path | None,
    strict: bool,
    fail_fast: bool,
    recreate: bool,
    jobs: int | None,
    scheduler: str | None,
    tls: Mapping[str, str],
    **for_cells: Any,
) -> Exit:
    matrix = call.matrix(as_in_ci=bool(ci_job))
    words, chosen = split_pytest_args(call.rest, matrix.root)
    renew = time.time() if recreate else 0
    options = Options(pytest_args=words, chosen=chosen, recreate_before=renew, **for_cells)
    # Mistakes in these two are better reported now than by every cell.
    clients.download_seconds()
    if options.device and not scheduler:
        gpus.usable(options.device)
    failed_file = matrix.root / WORK / f"{matrix.path.name}.failed.json"
    selectors += tuple(cells_of(matrix, ci_job) if ci_job else ())
    plans = call.plans(matrix, selectors, options)
    if only_failed:
        failed = last_failed.read(failed_file)
        if not (plans := [plan for plan in plans if plan.id in failed]):
            call.console.say("No cell failed when it last ran.")
            return Exit.OK
    schedule, started = _scheduler(scheduler, jobs, tls), time.monotonic()
    reports = reports_folder(reports, matrix)
    with signals.on_signals() as stop, owning(reports, stop, call.console) as folder:
        # Reports that say that nothing has run, in case nothing more is ever written.
        folder.clear()
        folder.save(run := RunBuilder(_not_begun(call, plans, strict)).snapshot())
        files.write_junit(run, folder, [], each=False)
        display = progress.for_terminal(len(plans), call.console.say)
        recorder = Recorder(run, folder, display, stop if fail_fast else None)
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


def _scheduler(address: str | None, jobs: int | None, tls: Mapping[str, str]) -> local.Scheduler:
    if not address:
        return partial(local.schedule, jobs)
    from manycell.schedulers.cluster import connection, dispatch

    return dispatch.connect(address, connection.Tls(**tls))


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
