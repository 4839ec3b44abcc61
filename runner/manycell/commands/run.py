"""`manycell run`."""

import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manycell import __version__
from manycell.analysis import problems
from manycell.analysis.findings import analysed
from manycell.ci import github
from manycell.ci.jobs import list_job_cell_ids
from manycell.commands.invocation import Invocation
from manycell.commands.report import owning, publish, reports_folder
from manycell.config.file import Matrix
from manycell.host import gpus, machine
from manycell.model import last_failed
from manycell.model.builder import RunBuilder
from manycell.model.results import FORMAT, CellResult, Run
from manycell.pipeline.options import USUAL_SEED, CellOptions, split_pytest_args
from manycell.pipeline.pass_cache import PassCache
from manycell.pipeline.plan import Plan, ensure_work_root, get_work_root
from manycell.provision import clients
from manycell.report import files, progress, snippets
from manycell.report.folder import EVENTS, ReportFolder
from manycell.report.recorder import Recorder
from manycell.schedulers import local
from manycell.suites.kinds import KINDS
from manycell.system import signals
from manycell.system.console import Console
from manycell.system.errors import ExitCode, UsageError
from manycell.workspace import left_out, revision

_FOR_PYTEST = "no suite of this run takes `{}`, since only pytest does. Other kinds have `args`."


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
    insecure: bool,
    wheels: str | None,
    explain: bool,
    **for_cells: Any,
) -> ExitCode:
    matrix = call.matrix(as_in_ci=bool(ci_job))
    words, chosen = split_pytest_args(call.rest, matrix.folder)
    renew = time.time() if recreate else 0
    options = CellOptions(pytest_args=words, chosen=chosen, recreate_before=renew, **for_cells)
    if wheels is not None:
        options = replace(options, wheels=_wheels(wheels, matrix.folder, is_sent=bool(scheduler)))
    # Mistakes in these two are better reported now than by every cell.
    clients.get_download_timeout()
    if options.device and not scheduler:
        gpus.list_usable_gpus(options.device)
    failed_file = get_work_root(matrix.folder) / f"{matrix.path.name}.failed.json"
    selectors += tuple(list_job_cell_ids(matrix, ci_job) if ci_job else ())
    plans = call.plans(matrix, selectors, options)
    if only_failed:
        failed = last_failed.read(failed_file)
        if not (plans := [plan for plan in plans if plan.id in failed]):
            call.console.print_out("No cell failed when it last ran.")
            return ExitCode.OK
    schedule = _scheduler(scheduler, jobs, tls, insecure)
    started = time.monotonic()
    reports = reports_folder(reports, matrix)
    with signals.stop_on_signals() as stop, owning(reports, stop, call.console) as folder:
        # Reports that say that nothing has run, in case nothing more is ever written.
        folder.clear(keep_logs_of={cell.id for cell in matrix.cells} - {plan.id for plan in plans})
        folder.save(run := RunBuilder(_not_begun(call, plans, strict)).snapshot())
        files.write_junit(run, folder, [], each=False)
        display = progress.for_terminal(len(plans), call.console.print_out)
        recorder = Recorder(run, folder, display, stop if fail_fast else None)
        try:
            with github.suspend_workflow_commands():
                schedule(plans, recorder, stop, display.say)
        finally:
            stop.set()
            recorder.close()
        run = recorder.builder.snapshot()
        seconds = round(time.monotonic() - started, 3)
        run = analysed(replace(run, interrupted=stop.by_signal, seconds=seconds))
        run = snippets.added(run, plans)
        _warn_of_left_out_data(run, call.console)
        if explain and not stop.by_signal:
            run = _explained(call, matrix, run, folder, options.offline)
        code = publish(run, folder, matrix, call.console)
        (folder.path / EVENTS).unlink()
        with suppress(OSError):
            ensure_work_root(matrix.folder)
            last_failed.update(failed_file, run)
            _remember(plans, run)
    call.on_results(run)
    return code


def _warn_of_left_out_data(run: Run, console: Console) -> None:
    """Without its data, a test may skip itself or find no case to run."""
    names = sorted({name for cell in run.cells for name in cell.left_out})
    if names:
        with github.suspend_workflow_commands():
            console.warn(left_out.describe_missing_data(names))


def _explained(
    call: Invocation, matrix: Matrix, run: Run, folder: ReportFolder, offline: bool
) -> Run:
    from manycell.commands import explain

    if not (found := problems.find(run)):
        return run
    # Experiments take long, and a kill meanwhile must lose no result.
    files.write_all(run, folder, matrix.project.history)
    with signals.stop_on_signals() as stop, github.suspend_workflow_commands():
        return explain.explained(call, matrix, run, found, stop, offline=offline)[0]


def _wheels(given: str, root: Path, *, is_sent: bool) -> str:
    folder = Path(given).resolve()
    if not any(folder.glob("*.whl")):
        raise UsageError(f"--wheels {given}: there is no .whl file in {folder}. Name their folder.")
    if is_sent and not folder.is_relative_to(root):
        raise UsageError(f"--wheels {given}: workers get only {root}. Move the wheels into it.")
    return str(folder.relative_to(root) if folder.is_relative_to(root) else folder)


def _scheduler(
    address: str | None, jobs: int | None, tls: Mapping[str, str], insecure: bool
) -> local.Scheduler:
    if not address:
        return partial(local.run_locally, jobs)
    from manycell.schedulers.cluster import connection, dispatch

    return dispatch.connect_to_cluster(address, connection.TlsFiles(**tls), insecure=insecure)


def _not_begun(call: Invocation, plans: Sequence[Plan], strict: bool) -> Run:
    options = plans[0].options
    cells = []
    seed = [] if options.seed == USUAL_SEED else ["--seed", str(options.seed)]
    command = [*call.run_command, *(["-c", str(call.config)] if call.config else [])]
    command += ["--wheels", str(plans[0].matrix_folder / options.wheels)] if options.wheels else []
    for plan in plans:
        cell = CellResult(plan.id, plan.cell.axes, allow_failure=plan.settings.allow_failure)
        cells.append(replace(cell, rerun=[*command, plan.id, *seed], suites=list(plan.suites)))
    takers = {
        (name, KINDS[suite.kind].is_pytest) for plan in plans for name, suite in plan.suites.items()
    }
    ignored_by = sorted(name for name, takes in takers if options.pytest_args and not takes)
    if options.pytest_args and len(ignored_by) == len(takers):
        call.console.warn(_FOR_PYTEST.format(shlex.join(options.pytest_args)))
        options = replace(options, pytest_args=())
        ignored_by = []
    commit, title, dirty, untracked = revision.read_revision(plans[0].matrix_folder)
    return Run(
        FORMAT,
        options.seed,
        cells,
        started=datetime.now(UTC).isoformat(timespec="milliseconds"),
        interrupted=True,
        build_only=options.build_only,
        strict=strict,
        selection=options.selection,
        version=__version__,
        host=str(machine.detect_host()),
        ignored_by=ignored_by,
        project=revision.find_project_name(plans[0].matrix_folder),
        commit=commit,
        commit_title=title,
        dirty=dirty,
        untracked=untracked,
    )


def _remember(plans: Sequence[Plan], run: Run) -> None:
    for plan, cell in zip(plans, run.cells, strict=True):
        if cell.status == "failed":
            PassCache.forget(plan)
        if cell.finished and not cell.cached and plan.work.exists():
            (plan.work / "seconds").write_text(str(cell.seconds))
