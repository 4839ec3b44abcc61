"""`manycell explain`."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from manycell.analysis import problems
from manycell.analysis.findings import analysed, updated
from manycell.analysis.problems import Problem
from manycell.axes import Cell
from manycell.ci import github
from manycell.commands.invocation import Invocation
from manycell.commands.report import owning, reports_folder
from manycell.config.file import Matrix
from manycell.config.selectors import select_cells
from manycell.explain import problems as explaining
from manycell.explain.lab import Lab
from manycell.model.masking import masked_finding
from manycell.model.results import Finding, Run
from manycell.pipeline import downloads, planner
from manycell.pipeline.options import read_stored_options
from manycell.pipeline.plan import Plan, Variant, ensure_work_root
from manycell.plugin.globs import covers_id
from manycell.report import files, snippets, terminal
from manycell.report.folder import ReportFolder
from manycell.system import signals
from manycell.system.errors import ExitCode, UsageError
from manycell.system.files import remove_path
from manycell.system.locks import hold_lock
from manycell.system.process import environment
from manycell.workspace.root import ProjectScanner

USUAL_SECONDS = 600


def main(
    call: Invocation,
    selectors: tuple[str, ...],
    tests: tuple[str, ...],
    as_json: bool,
    reports: Path | None,
    max_seconds: float,
    offline: bool,
) -> ExitCode:
    matrix = call.matrix()
    console = call.console
    if call.rest:
        raise UsageError("`explain` takes no words after `--`. Choose tests with --test GLOB.")
    cells = {cell.id for cell in select_cells(matrix, selectors)} if selectors else set()
    # A folder that holds no results is refused before anything is made in it.
    ReportFolder(path := reports_folder(reports, matrix)).load()
    with signals.stop_on_signals() as stop, owning(path, stop, console) as folder:
        run = analysed(folder.load())
        found = list[Finding]()
        if chosen := _chosen(run, cells, tests):
            run, found = explained(call, matrix, run, chosen, stop, max_seconds, offline)
            failed = files.write_all(run, folder, matrix.project.history).failed
        else:
            narrowed = " among those that you named" * bool(selectors or tests)
            console.print_err(
                f"Nothing failed in the last run{narrowed}, so there is nothing to explain."
            )
        with github.suspend_workflow_commands(is_wanted=not as_json):
            if as_json:
                console.print_out(msgspec.json.format(msgspec.json.encode(found)).decode())
            elif found:
                console.print_out("\n".join(terminal.explanations(found)))
        if chosen and not as_json:
            github.publish_results(folder.path / files.SUMMARY, failed, matrix.folder)
    if stop.by_signal:
        return ExitCode.INTERRUPTED
    return ExitCode.OK if any(each.kind == "explanation" for each in found) else ExitCode.INCOMPLETE


def _chosen(run: Run, cells: set[str], tests: Sequence[str]) -> list[Problem]:
    narrowed = (
        [
            failure
            for failure in problem.failures
            if (not cells or failure.cell.id in cells)
            and (not tests or covers_id(failure.test.id, tests))
        ]
        for problem in problems.find(run)
    )
    return [Problem(failures) for failures in narrowed if failures]


def explained(
    call: Invocation,
    matrix: Matrix,
    run: Run,
    chosen: Sequence[Problem],
    stop: threading.Event,
    seconds: float = USUAL_SECONDS,
    offline: bool = False,
) -> tuple[Run, list[Finding]]:
    """The run, and the new findings. They replace earlier ones on the same failures."""
    options = replace(read_stored_options(run, matrix.folder), offline=offline)
    console = call.console

    # All experiments are made on the files as they are now.
    scanner = ProjectScanner(matrix.folder, matrix.project.root, _ignore_warning)

    @cache
    def plan_of(name: str, axes: tuple[tuple[str, str], ...]) -> Plan:
        return planner.make(matrix, [Cell(name, dict(axes))], options, _ignore_warning, scanner)[0]

    def plan_for(cell: Cell) -> Plan:
        return plan_of(cell.id, tuple(cell.axes.items()))

    first = chosen[0].failures[0].cell
    work = ensure_work_root(matrix.folder)
    plan = plan_for(Cell(first.id, first.axes))
    lab = Lab(downloads.store_for(plan), stop, console.print_err)
    own = work / Variant().purpose
    waiting = "waiting for another `manycell explain`"
    with hold_lock(work / "locks" / own.name, stop, lambda: console.warn(waiting)):
        remove_path(own)
        try:
            with lab.within(seconds):
                found = explaining.merged(list(explaining.explain(run, chosen, lab, plan_for)))
        finally:
            remove_path(own)
    secrets = environment.find_secrets(plan.settings.pass_env)
    found = [masked_finding(finding, secrets) for finding in found]
    return snippets.added(replace(run, findings=updated(run.findings, found)), [plan]), found


def _ignore_warning(message: str) -> None:
    """The run itself has shown it."""
