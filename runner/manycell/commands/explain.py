"""`manycell explain` finds the causes of the latest failures by experiment."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import problems
from manycell.analysis.comparison_runs import ComparisonRun, list_comparison_runs
from manycell.analysis.earlier import have_same_code
from manycell.analysis.findings import merge_experiment_findings
from manycell.analysis.problems import CellFailure
from manycell.axes import Cell
from manycell.ci import github
from manycell.commands.invocation import Invocation
from manycell.commands.reporting import (
    choose_reports_path,
    load_stored_run,
    lock_report_folder,
    require_stored_run,
)
from manycell.config.file import Matrix
from manycell.config.selectors import select_cells
from manycell.explain import problems as explaining
from manycell.explain.lab import Lab
from manycell.model.event_masking import mask_finding
from manycell.model.results import Finding, Run
from manycell.pipeline import downloads, planner
from manycell.pipeline.options import CellOptions, restore_cell_options
from manycell.pipeline.plan import Plan, Variant, ensure_work_root
from manycell.pipeline.secrets import make_masker
from manycell.plugin.globs import covers_id
from manycell.report import files, snippets, terminal
from manycell.report.contents import format_run_name
from manycell.report.earlier_file import read_earlier_results, write_earlier_results
from manycell.report.folder import ReportFolder
from manycell.system.console import Console
from manycell.system.errors import ExitCode, UsageError
from manycell.system.files import remove_path
from manycell.system.locks import hold_lock
from manycell.system.signals import stop_on_signals
from manycell.system.words import abbreviate_list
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


class ExplainedRuns(NamedTuple):
    """The outcome of the experiments on some failures."""

    runs: list[Run]
    """The last run and the earlier results, with the new findings in the place of older ones."""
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
        run = load_stored_run(folder, options.reports)
        runs = [run, *read_earlier_results(folder, run, matrix)]
        chosen_failures = _select_failures(runs, cell_ids, options.tests)
        if chosen_failures:
            runs, findings = explain_failures(
                runs,
                chosen_failures,
                matrix,
                stop,
                console,
                max_seconds=options.max_seconds,
                offline=options.offline,
            )
            _publish_findings(runs, findings, folder, matrix, console, as_json=options.as_json)
        else:
            findings = []
            console.print_err(_describe_lack_of_failures(options))
            _print_findings(findings, console, as_json=options.as_json)

    if stop.by_signal:
        return ExitCode.INTERRUPTED
    if any(finding.kind == "explanation" for finding in findings):
        return ExitCode.OK
    return ExitCode.INCOMPLETE


def _select_failures(
    runs: Sequence[Run], cell_ids: set[str], test_globs: Sequence[str]
) -> list[CellFailure]:
    """Return the runs' failures of these cells and tests. An empty filter takes all."""
    failures = []
    for run in runs:
        for failure in problems.list_failures(run):
            if cell_ids and failure.cell_result.id not in cell_ids:
                continue
            if not test_globs or covers_id(failure.name, test_globs):
                failures.append(failure)
    return failures


def _describe_lack_of_failures(options: ExplainOptions) -> str:
    scope = "in the last run"
    if options.selectors or options.tests:
        scope += " among those that you named"
    return f"Nothing failed {scope}, so there is nothing to explain."


def _publish_findings(
    runs: Sequence[Run],
    findings: list[Finding],
    folder: ReportFolder,
    matrix: Matrix,
    console: Console,
    *,
    as_json: bool,
) -> None:
    """Write the reports of the explained run, and print its new findings."""
    run, *earlier_results = runs
    write_earlier_results(folder, earlier_results)
    report_contents = files.write_reports(run, folder, matrix.project.history, earlier_results)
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


def explain_failures(
    runs: Sequence[Run],
    chosen_failures: Sequence[CellFailure],
    matrix: Matrix,
    stop: threading.Event,
    console: Console,
    *,
    max_seconds: float = _DEFAULT_MAX_SECONDS,
    offline: bool,
) -> ExplainedRuns:
    """Make experiments on some failures. `runs` are the last run and then the earlier results."""
    comparisons = list_comparison_runs(runs, chosen_failures)
    # With one scanner, all experiments are made on the files as they are now.
    scanner = ProjectScanner(matrix.folder, matrix.project.root, _ignore_warning)
    planners = []
    for comparison in comparisons:
        cell_options = replace(restore_cell_options(comparison.options), offline=offline)
        planners.append(_make_cell_planner(matrix, cell_options, scanner))
    first_result = chosen_failures[0].cell_result
    work_root = ensure_work_root(matrix.folder)
    first_plan = planners[0](Cell(first_result.id, first_result.axes))

    masker = make_masker([first_plan], _list_pass_env(runs, matrix))
    for failure in chosen_failures:
        masker.admit_test_id(failure.name)

    def print_progress(line: str) -> None:
        console.print_err(masker.mask_text_with_hex(line))

    lab = Lab(downloads.open_store(first_plan), stop, print_progress)
    new_findings = []
    findings_by_run: list[list[Finding]] = [[] for _ in runs]
    with _reserve_experiments_folder(work_root, stop, console), lab.limit_time(max_seconds):
        for comparison, plan_cell in zip(comparisons, planners, strict=True):
            found = explaining.explain_problems(comparison.run, comparison.problems, lab, plan_cell)
            for finding in explaining.merge_findings_by_line(list(found)):
                finding = mask_finding(_note_earlier_results(finding, comparison), masker)
                new_findings.append(finding)
                for run_index, share in comparison.divide_finding(finding).items():
                    findings_by_run[run_index].append(share)

    explained_runs = []
    for run, findings in zip(runs, findings_by_run, strict=True):
        if findings:
            run = replace(run, findings=merge_experiment_findings(run.findings, findings))
            run = snippets.add_snippets(run, [first_plan])
        explained_runs.append(run)
    return ExplainedRuns(explained_runs, new_findings)


def _note_earlier_results(finding: Finding, comparison: ComparisonRun) -> Finding:
    """Return a finding that says which of the results behind it are not the last run's."""
    parts = comparison.list_parts_behind(finding)
    cell_ids_by_run = defaultdict(list)
    for part in parts:
        if part.earlier_index is not None:
            cell_ids_by_run[format_run_name(part.run)].append(part.result.id)
    evidence = list(finding.evidence)
    for run_name, cell_ids in cell_ids_by_run.items():
        cells = abbreviate_list(list(dict.fromkeys(cell_ids)))
        evidence.append(f"the results of {cells} are earlier ones, from {run_name}")

    # A line comes from experiments on the files as they are. Without one, cells were compared.
    message = finding.message
    has_compared_cells = not finding.location and finding.kind != "flaky" and finding.evidence
    if has_compared_cells and not all(have_same_code(part.run, parts[0].run) for part in parts):
        message += " (the cells' results are from different runs, whose code may differ)"
    return replace(finding, message=message, evidence=evidence)


def _list_pass_env(runs: Sequence[Run], matrix: Matrix) -> set[str]:
    """Return what `pass_env` names in any cell of some runs, since overrides can add to it."""
    pass_env: set[str] = set()
    for run in runs:
        for result in run.cells:
            pass_env.update(matrix.resolve_settings(Cell(result.id, result.axes)).pass_env)
    return pass_env


def _make_cell_planner(
    matrix: Matrix, cell_options: CellOptions, scanner: ProjectScanner
) -> Callable[[Cell], Plan]:
    """Return a function that gives the plan of any cell, and plans each cell only once."""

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
