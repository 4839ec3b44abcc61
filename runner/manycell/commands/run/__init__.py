"""`manycell run` takes the selected cells through all their stages, and reports the results."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from manycell.analysis import problems
from manycell.analysis.findings import analyse_run
from manycell.ci import github
from manycell.ci.jobs import list_job_cell_ids
from manycell.commands.invocation import Invocation
from manycell.commands.planning import plan_selected_cells
from manycell.commands.reporting import choose_reports_path, lock_report_folder, publish_run
from manycell.commands.run.initial_run import build_initial_run
from manycell.commands.run.options import RunOptions, build_cell_options
from manycell.config.file import Matrix
from manycell.host import gpus
from manycell.model import last_failed
from manycell.model.results import Run
from manycell.pipeline.pass_cache import PassCache
from manycell.pipeline.plan import Plan, ensure_work_root, get_work_root
from manycell.provision import clients
from manycell.report import earlier_file, files, progress, snippets
from manycell.report.folder import EVENTS, ReportFolder
from manycell.report.recorder import Recorder
from manycell.schedulers import local
from manycell.system.console import Console
from manycell.system.errors import ExitCode
from manycell.system.signals import StopEvent, stop_on_signals
from manycell.workspace import left_out


def main(invocation: Invocation, options: RunOptions) -> ExitCode:
    """Run the selected cells, write the reports, and return the run's exit code."""
    console = invocation.console
    matrix = invocation.load_matrix(as_in_ci=bool(options.ci_job))
    plans = _plan_run(invocation, options, matrix)
    if options.last_failed:
        failed_ids = last_failed.read_failed_cell_ids(_get_last_failed_file(matrix))
        plans = [plan for plan in plans if plan.id in failed_ids]
        if not plans:
            console.print_out("No cell failed when it last ran.")
            return ExitCode.OK

    scheduler = _choose_scheduler(options)
    start_time = time.monotonic()
    reports_path = choose_reports_path(options.reports, matrix)
    with stop_on_signals() as stop, lock_report_folder(reports_path, stop, console) as folder:
        run = build_initial_run(invocation, options, matrix, plans)
        earlier_file.clear_for_run(folder, run, matrix)
        _write_initial_reports(run, folder)

        run = _run_cells(run, plans, scheduler, folder, stop, console, fail_fast=options.fail_fast)
        seconds = round(time.monotonic() - start_time, 3)
        run = replace(run, interrupted=stop.by_signal, seconds=seconds)

        run = analyse_run(run)
        run = snippets.add_snippets(run, plans)
        _warn_of_left_out_data(run, console)
        if options.explain and not stop.by_signal:
            run = _explain_failures(run, matrix, folder, console, offline=options.offline)

        exit_code = publish_run(run, folder, matrix, console)
        earlier_file.delete_replaced_results(folder, run, matrix)
        # The events serve only to recover the results of a run that was killed.
        (folder.path / EVENTS).unlink()
        with suppress(OSError):
            _remember_for_next_run(run, matrix, plans)
    invocation.on_results(run)
    return exit_code


def _plan_run(invocation: Invocation, options: RunOptions, matrix: Matrix) -> list[Plan]:
    """Check the options, and return the plans of the cells that selectors and `--ci-job` name."""
    cell_options = build_cell_options(options, invocation.trailing_args, matrix.folder)

    # These calls raise an error for a wrong value, which is better reported now than by every cell.
    clients.get_download_timeout()
    if options.device and not options.scheduler:
        gpus.list_usable_gpus(options.device)

    selectors = list(options.selectors)
    if options.ci_job:
        selectors += list_job_cell_ids(matrix, options.ci_job)
    return plan_selected_cells(matrix, selectors, cell_options, invocation.console)


def _get_last_failed_file(matrix: Matrix) -> Path:
    """Return the file that lists the cells which failed when they last ran."""
    return get_work_root(matrix.folder) / f"{matrix.path.name}.failed.json"


def _choose_scheduler(options: RunOptions) -> local.Scheduler:
    """Return the local scheduler, or connect to the cluster that `--scheduler` names."""
    if not options.scheduler:
        return partial(local.run_locally, options.jobs)

    # These modules need Dask, which is an optional dependency.
    from manycell.schedulers.cluster.connection import TlsFiles
    from manycell.schedulers.cluster.dispatch import connect_to_cluster

    tls_files = TlsFiles(ca_file=options.tls_ca_file, cert=options.tls_cert, key=options.tls_key)
    return connect_to_cluster(options.scheduler, tls_files, insecure=options.insecure)


def _write_initial_reports(initial_run: Run, folder: ReportFolder) -> None:
    """Write reports which say that nothing has run, in case nothing more is ever written."""
    folder.save(initial_run)
    files.write_junit(initial_run, folder, [], per_cell=False)


def _run_cells(
    initial_run: Run,
    plans: Sequence[Plan],
    scheduler: local.Scheduler,
    folder: ReportFolder,
    stop: StopEvent,
    console: Console,
    *,
    fail_fast: bool,
) -> Run:
    """Have the scheduler run the cells, show their progress, and return the run with results."""
    display = progress.make_progress_display(len(plans), console.print_out)
    stop_on_failure = stop if fail_fast else None
    recorder = Recorder(initial_run, folder, display, stop_on_failure)
    try:
        with github.suspend_workflow_commands():
            scheduler(plans, recorder, stop, display.print_line)
    finally:
        stop.set()
        recorder.close()
    return recorder.builder.build_run()


def _warn_of_left_out_data(run: Run, console: Console) -> None:
    """Warn of the data files that the cells' copies of the project lack.

    Without its data, a test may skip itself or find no case to run.
    """
    names: set[str] = set()
    for result in run.cells:
        names.update(result.left_out)
    if names:
        with github.suspend_workflow_commands():
            console.warn(left_out.describe_missing_data(sorted(names)))


def _explain_failures(
    run: Run, matrix: Matrix, folder: ReportFolder, console: Console, *, offline: bool
) -> Run:
    """Do what `manycell explain` does, and return the run with the new findings."""
    # Few runs need the experiments and the tracer, which are a fifth of all imports.
    from manycell.commands.explain import explain_failures

    failures = problems.list_failures(run)
    if not failures:
        return run
    # Experiments take long, and a kill meanwhile must lose no result.
    earlier = earlier_file.read_earlier_results(folder, run, matrix)
    files.write_reports(run, folder, matrix.project.history, earlier)
    # The run's own stop event has been set by now, so the experiments need another.
    with stop_on_signals() as stop, github.suspend_workflow_commands():
        explained = explain_failures(
            [run, *earlier], failures, matrix, stop, console, offline=offline
        )
    return explained.runs[0]


def _remember_for_next_run(run: Run, matrix: Matrix, plans: Sequence[Plan]) -> None:
    """Store what `--last-failed`, `--changed` and the order of the next run's cells depend on."""
    ensure_work_root(matrix.folder)
    last_failed.update_failed_cell_ids(_get_last_failed_file(matrix), run)
    for plan, result in zip(plans, run.cells, strict=True):
        if result.status == "failed":
            PassCache.delete_saved_pass(plan)
        if result.finished and not result.cached and plan.work.exists():
            (plan.work / local.DURATION_FILE).write_text(str(result.seconds))
