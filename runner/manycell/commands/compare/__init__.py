"""`manycell compare` measures the working tree's benchmarks against those of a git revision.

Each cell is built from the new version of the project and from the old one. The two builds are
then timed in turns, or their instructions are counted.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.ci import github
from manycell.ci.jobs import list_job_cell_ids
from manycell.commands.compare.cell import CellComparison
from manycell.commands.compare.revision import REVISION_FOLDER, BaseCommit
from manycell.commands.compare.suite import Basis, Method
from manycell.commands.invocation import Invocation
from manycell.commands.planning import plan_selected_cells
from manycell.commands.reporting import choose_reports_path, lock_report_folder, publish_comparison
from manycell.config.file import Matrix
from manycell.model.comparison import ComparisonReport
from manycell.model.secret_values import find_secrets
from manycell.pipeline.forecast import forecast_cell
from manycell.pipeline.options import CellOptions, split_pytest_args
from manycell.pipeline.plan import Plan, ensure_work_root
from manycell.pipeline.secrets import make_masker
from manycell.pipeline.unswept import UnsweptFolder
from manycell.report import comparisons
from manycell.schedulers.single import open_cell
from manycell.suites.kinds import get_kind
from manycell.system.console import Console
from manycell.system.errors import ExitCode, StageError, Unavailable
from manycell.system.locks import hold_lock
from manycell.system.process import Launcher
from manycell.system.signals import stop_on_signals


class CompareOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell compare`."""

    revision: str
    selectors: tuple[str, ...]
    suites: tuple[str, ...]
    tests: tuple[str, ...]
    by: Basis | None
    threshold_percent: float | None
    max_seconds: float
    """The time limit for timing one benchmark."""
    own_benchmarks: bool
    """Whether the revision runs its own benchmarks, and not today's."""
    reports: Path | None
    ci_job: str | None
    as_json: bool
    strict: bool


def main(invocation: Invocation, options: CompareOptions) -> ExitCode:
    """Compare the selected cells' benchmarks. Return FAILED if one is slower or has failed."""
    console = invocation.console
    matrix = invocation.load_matrix(as_in_ci=bool(options.ci_job))
    plans = _plan_cells(invocation, options, matrix)

    lock_file = ensure_work_root(matrix.folder) / "locks/compare"
    with stop_on_signals() as stop:
        with hold_lock(lock_file, stop), _mark_old_version(plans, lock_file):
            revision = BaseCommit(options.revision, matrix, plans, Launcher(stop))
            results = _compare_cells(plans, revision, options, stop, console)
        _mask_results(results, plans)
        _print_results(results, options, console)
        reports_path = choose_reports_path(options.reports, matrix)
        with lock_report_folder(reports_path, stop, console) as folder:
            publish_comparison(results, folder, matrix)
    return results.compute_exit_code(strict=options.strict)


def _plan_cells(invocation: Invocation, options: CompareOptions, matrix: Matrix) -> list[Plan]:
    """Return the plans of the selected cells, each with only its benchmark suites."""
    pytest_words = split_pytest_args(invocation.trailing_args, matrix.folder)
    cell_options = CellOptions(
        suites=options.suites,
        tests=options.tests,
        pytest_args=pytest_words.options,
        chosen=pytest_words.tests,
    )
    selectors = list(options.selectors)
    if options.ci_job:
        selectors += list_job_cell_ids(matrix, options.ci_job)
    plans = []
    for plan in plan_selected_cells(matrix, selectors, cell_options, invocation.console):
        suites = {name: suite for name, suite in plan.suites.items() if get_kind(suite).timed}
        plans.append(plan.with_suites(suites))
    return plans


@contextmanager
def _mark_old_version(plans: list[Plan], lock_file: Path) -> Iterator[None]:
    """Have the next command delete the old version if this one is killed while it has secrets.

    The marks of its cells lie inside its clone, where no other command looks.
    """
    project = plans[0].matrix_folder
    work_root = ensure_work_root(project)
    unswept = UnsweptFolder(work_root, work_root / REVISION_FOLDER, lock_file)
    if any(find_secrets(plan.settings.pass_env, project) for plan in plans):
        unswept.mark()
    try:
        yield
    finally:
        unswept.unmark()


def _compare_cells(
    plans: list[Plan],
    revision: BaseCommit,
    options: CompareOptions,
    stop: threading.Event,
    console: Console,
) -> ComparisonReport:
    results = ComparisonReport(revision=options.revision, commit=revision.commit)
    measurable_plans = []
    for plan in plans:
        reason = _find_reason_not_to_compare(plan, options.by)
        if reason:
            results.notes.append(f"{plan.id} is not compared: {reason}")
            results.has_gaps |= bool(plan.suites) and not forecast_cell(plan).runtime_name
        else:
            measurable_plans.append(plan)

    method = Method(
        by=options.by,
        threshold=options.threshold_percent / 100 if options.threshold_percent else None,
        max_seconds=options.max_seconds,
        suite_count=sum(len(plan.suites) for plan in measurable_plans),
    )
    for plan in measurable_plans:
        console.print_err(f"{plan.id}: building the working tree")
        versions = revision.list_versions(plan, own_benchmarks=options.own_benchmarks)
        try:
            with open_cell(plan, stop, console) as new_cell:
                CellComparison(method, results, new_cell).compare_with(versions, stop, console)
        except Unavailable as error:
            results.notes.append(str(error))
            results.has_gaps = True
        except StageError as error:
            results.problems.append(f"{error}\n{error.output}".strip())
    return results


def _find_reason_not_to_compare(plan: Plan, by: Basis | None) -> str | None:
    """Return why a cell's benchmarks cannot be measured on this host, or None if they can."""
    if not plan.suites:
        return "it has no benchmark suite"
    forecast = forecast_cell(plan)
    if not forecast.runtime_name:
        return forecast.notes[0]
    if forecast.can_time and by != "instructions":
        return None
    if forecast.no_counter:
        return forecast.no_counter
    if by == "time":
        return "it is emulated, and has only counts"
    if not by and all(suite.count is False for suite in plan.suites.values()):
        return "it is emulated, and has `count: false`"
    return None


def _mask_results(results: ComparisonReport, plans: list[Plan]) -> None:
    """Mask the secrets in the results, which have not passed through a cell's events."""
    masker = make_masker(plans)
    results.comparisons = [
        replace(comparison, id=masker.admit_test_id(comparison.id))
        for comparison in results.comparisons
    ]
    results.notes = [masker.mask_text(note) for note in results.notes]
    results.problems = [masker.mask_text(problem) for problem in results.problems]


def _print_results(results: ComparisonReport, options: CompareOptions, console: Console) -> None:
    if options.as_json:
        text = msgspec.json.encode(results).decode()
        # JSON's own escape keeps GitHub's older form of command, `##[`, out of the line.
        console.print_out(text.replace("##[", "#\\u0023["))
        return
    with github.suspend_workflow_commands():
        console.print_out("\n".join(comparisons.format_comparisons(results)))
