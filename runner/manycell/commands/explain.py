"""`manycell explain` finds the causes of the last run's failures by experiment."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import problems
from manycell.analysis.findings import analyse_run, merge_experiment_findings
from manycell.analysis.problems import CellFailure, Problem
from manycell.axes import Cell
from manycell.ci import github
from manycell.commands.invocation import Invocation
from manycell.commands.reporting import choose_reports_path, lock_report_folder, require_stored_run
from manycell.config.file import Matrix
from manycell.config.selectors import select_cells
from manycell.explain import problems as explaining
from manycell.explain.lab import Lab
from manycell.model.event_masking import mask_finding
from manycell.model.results import Finding, Run
from manycell.pipeline import downloads, planner
from manycell.pipeline.options import CellOptions, read_stored_options
from manycell.pipeline.plan import Plan, Variant, ensure_work_root
from manycell.pipeline.secrets import make_masker
from manycell.plugin.globs import covers_id
from manycell.report import files, snippets, terminal
from manycell.report.folder import ReportFolder
from manycell.system.console import Console
from manycell.system.errors import ExitCode, UsageError
from manycell.system.files import remove_path
from manycell.system.locks import hold_lock
from manycell.system.signals import stop_on_signals
from manycell.workspace.root import ProjectScanner

_DEFAULT_MAX_SECONDS = 600
"""The time for the experiments of `manycell run --explain`, which has no `--max-seconds`."""


class ExplainOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell explain`."""

    selectors: tuple[str, ...]
    tests: tuple[str, ...]
    as_json: bool
    max_seconds: float
    reports: Path | None
    offline: bool


class ExplainedRun(NamedTuple):
    """The outcome of the experiments on a run's failures."""

    run: Run
    """The run, in which the new findings have replaced earlier ones on the same failures."""
    new_findings: list[Finding]


def main(invocation: Invocation, options: ExplainOptions) -> ExitCode:
    """Explain the stored run's failures. Return OK if the cause of at least one was found."""
    console = invocation.console
    matrix = invocation.load_matrix()
    if invocation.trailing_args:
        raise UsageError("`explain` takes no words after `--`. Choose tests with --test GLOB.")
    cell_ids = set()
    if options.selectors:
        cell_ids = {cell.id for cell in select_cells(matrix, options.selectors)}

    reports_path = choose_reports_path(options.reports, matrix)
    require_stored_run(reports_path)
    with stop_on_signals() as stop, lock_report_folder(reports_path, stop, console) as folder:
        run = analyse_run(folder.load())
        chosen_problems = _select_problems(run, cell_ids, options.tests)
        if chosen_problems:
            run, findings = explain_problems(
                run,
                chosen_problems,
                matrix,
                stop,
                console,
                max_seconds=options.max_seconds,
                offline=options.offline,
            )
            _publish_findings(run, findings, folder, matrix, console, as_json=options.as_json)
        else:
            findings = []
            console.print_err(_describe_lack_of_failures(options))
            _print_findings(findings, console, as_json=options.as_json)

    if stop.by_signal:
        return ExitCode.INTERRUPTED
    if any(finding.kind == "explanation" for finding in findings):
        return ExitCode.OK
    return ExitCode.INCOMPLETE


def _select_problems(run: Run, cell_ids: set[str], test_globs: Sequence[str]) -> list[Problem]:
    """Return the run's problems, narrowed to these cells and tests. An empty filter takes all."""

    def is_selected(failure: CellFailure) -> bool:
        if cell_ids and failure.cell_result.id not in cell_ids:
            return False
        return not test_globs or covers_id(failure.name, test_globs)

    selected_problems = []
    for problem in problems.find_problems(run):
        failures = [failure for failure in problem.failures if is_selected(failure)]
        if failures:
            selected_problems.append(Problem(failures=failures))
    return selected_problems


def _describe_lack_of_failures(options: ExplainOptions) -> str:
    scope = "in the last run"
    if options.selectors or options.tests:
        scope += " among those that you named"
    return f"Nothing failed {scope}, so there is nothing to explain."


def _publish_findings(
    run: Run,
    findings: list[Finding],
    folder: ReportFolder,
    matrix: Matrix,
    console: Console,
    *,
    as_json: bool,
) -> None:
    """Write the reports of the explained run, and print its new findings."""
    report_contents = files.write_reports(run, folder, matrix.project.history)
    _print_findings(findings, console, as_json=as_json)
    if not as_json:
        github.publish_results(
            folder.path / files.SUMMARY, report_contents.failure_entries, matrix.folder
        )


def _print_findings(findings: list[Finding], console: Console, *, as_json: bool) -> None:
    if as_json:
        console.print_out(msgspec.json.format(msgspec.json.encode(findings)).decode())
        return
    with github.suspend_workflow_commands():
        if findings:
            console.print_out("\n".join(terminal.format_explanations(findings)))


def explain_problems(
    run: Run,
    chosen_problems: Sequence[Problem],
    matrix: Matrix,
    stop: threading.Event,
    console: Console,
    *,
    max_seconds: float = _DEFAULT_MAX_SECONDS,
    offline: bool,
) -> ExplainedRun:
    """Make experiments on one or more of a run's problems, and return what they have shown."""
    cell_options = replace(read_stored_options(run, matrix.folder), offline=offline)
    plan_cell = _make_cell_planner(matrix, cell_options)
    first_result = chosen_problems[0].failures[0].cell_result
    work_root = ensure_work_root(matrix.folder)
    first_plan = plan_cell(Cell(first_result.id, first_result.axes))

    masker = make_masker([first_plan], _list_pass_env(run, matrix))
    for problem in chosen_problems:
        for failure in problem.failures:
            masker.admit_test_id(failure.name)

    def print_progress(line: str) -> None:
        console.print_err(masker.mask_text_with_hex(line))

    lab = Lab(downloads.open_store(first_plan), stop, print_progress)
    with _reserve_experiments_folder(work_root, stop, console), lab.limit_time(max_seconds):
        findings = list(explaining.explain_problems(run, chosen_problems, lab, plan_cell))
        findings = explaining.merge_findings_by_line(findings)

    findings = [mask_finding(finding, masker) for finding in findings]
    run = replace(run, findings=merge_experiment_findings(run.findings, findings))
    run = snippets.add_snippets(run, [first_plan])
    return ExplainedRun(run, findings)


def _list_pass_env(run: Run, matrix: Matrix) -> set[str]:
    """Return what `pass_env` names in any cell of a run, since overrides can add to it."""
    pass_env: set[str] = set()
    for result in run.cells:
        pass_env.update(matrix.resolve_settings(Cell(result.id, result.axes)).pass_env)
    return pass_env


def _make_cell_planner(matrix: Matrix, cell_options: CellOptions) -> Callable[[Cell], Plan]:
    """Return a function that gives the plan of any cell, and plans each cell only once."""
    # With one scanner, all experiments are made on the files as they are now.
    scanner = ProjectScanner(matrix.folder, matrix.project.root, _ignore_warning)

    # A cell's axes are a dict, which `cache` cannot take as a key.
    @cache
    def plan_once(cell_id: str, axes: tuple[tuple[str, str], ...]) -> Plan:
        cell = Cell(cell_id, dict(axes))
        return planner.make_plans(matrix, [cell], cell_options, _ignore_warning, scanner)[0]

    def plan_cell(cell: Cell) -> Plan:
        return plan_once(cell.id, tuple(cell.axes.items()))

    return plan_cell


@contextmanager
def _reserve_experiments_folder(
    work_root: Path, stop: threading.Event, console: Console
) -> Iterator[None]:
    """Lock the folder of the experiments' cells for a `with` block. Delete it before and after."""
    folder = work_root / Variant().purpose
    lock_file = work_root / "locks" / folder.name
    with hold_lock(lock_file, stop, lambda: console.warn("waiting for another `manycell explain`")):
        remove_path(folder)
        try:
            yield
        finally:
            remove_path(folder)


def _ignore_warning(message: str) -> None:
    """Drop a warning about the project, because the run itself has already shown it."""
