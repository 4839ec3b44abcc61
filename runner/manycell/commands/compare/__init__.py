"""`manycell compare` times the working tree's benchmarks against those of a git revision.

Each cell is built twice, from the old version of the project and from the new one, and the two
builds are then measured in turns.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis.regressions import ComparisonReport
from manycell.artifacts.code_hash import hash_code
from manycell.ci import github
from manycell.commands.compare.interleaved import InterleavedComparison
from manycell.commands.compare.revision import REVISION_FOLDER, OldVersion
from manycell.commands.invocation import Invocation
from manycell.commands.planning import plan_selected_cells
from manycell.model.secret_values import find_secrets
from manycell.pipeline.forecast import forecast_cell
from manycell.pipeline.options import CellOptions, split_pytest_args
from manycell.pipeline.plan import Plan, ensure_work_root
from manycell.pipeline.products import PreparedCell
from manycell.pipeline.secrets import make_masker
from manycell.pipeline.stages import Allocation
from manycell.pipeline.suite_context import make_suite_context
from manycell.pipeline.unswept import UnsweptFolder
from manycell.report import comparisons
from manycell.schedulers.single import OpenedCell, open_cell
from manycell.suites.context import SuiteContext
from manycell.suites.kinds import KINDS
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
    threshold_percent: float
    max_seconds: float
    """The time limit for measuring one benchmark."""
    as_json: bool
    strict: bool


def main(invocation: Invocation, options: CompareOptions) -> ExitCode:
    """Compare the selected cells' benchmarks. Return FAILED if one is slower or has failed."""
    console = invocation.console
    matrix = invocation.load_matrix()
    pytest_words = split_pytest_args(invocation.trailing_args, matrix.folder)
    cell_options = CellOptions(
        suites=options.suites, pytest_args=pytest_words.options, chosen=pytest_words.tests
    )
    plans = plan_selected_cells(matrix, options.selectors, cell_options, console)

    results = ComparisonReport()
    lock_file = ensure_work_root(matrix.folder) / "locks/compare"
    with stop_on_signals() as stop, hold_lock(lock_file, stop), _mark_old_version(plans, lock_file):
        old_version = OldVersion(options.revision, matrix, plans, Launcher(stop))
        benchmark_plans = _select_benchmark_plans(plans, results)
        for new_plan in benchmark_plans:
            console.print_err(f"{new_plan.id}: building both versions")
            old_plan = old_version.make_plan(new_plan)
            try:
                with (
                    open_cell(old_plan, stop, console) as old_cell,
                    open_cell(new_plan, stop, console) as new_cell,
                ):
                    _compare_cell(old_cell, new_cell, options, len(benchmark_plans), results)
            except Unavailable as error:
                results.notes.append(str(error))
            except StageError as error:
                results.problems.append(f"{error}\n{error.output}".strip())

    _mask_results(results, plans)
    _print_results(results, options, console)
    return results.compute_exit_code(strict=options.strict)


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


def _mask_results(results: ComparisonReport, plans: list[Plan]) -> None:
    """Mask the secrets in the results, which have not passed through a cell's events."""
    masker = make_masker(plans)
    results.comparisons = [
        replace(comparison, id=masker.admit_test_id(comparison.id))
        for comparison in results.comparisons
    ]
    results.notes = [masker.mask_text(note) for note in results.notes]
    results.problems = [masker.mask_text(problem) for problem in results.problems]


def _select_benchmark_plans(plans: list[Plan], results: ComparisonReport) -> list[Plan]:
    """Return the plans that this host can time, with only their benchmark suites.

    For each other plan, add a note to `results` that says why it is left out.
    """
    benchmark_plans = []
    for plan in plans:
        suites = {name: suite for name, suite in plan.suites.items() if KINDS[suite.kind].timed}
        benchmark_plan = plan.with_suites(suites)
        reason = _find_reason_not_to_time(benchmark_plan)
        if reason is None:
            benchmark_plans.append(benchmark_plan)
        else:
            results.notes.append(f"{plan.id} is not compared: {reason}")
    return benchmark_plans


def _find_reason_not_to_time(benchmark_plan: Plan) -> str | None:
    """Return why a cell's benchmarks cannot be timed on this host, or None if they can."""
    cell_forecast = forecast_cell(benchmark_plan)
    if not benchmark_plan.suites:
        return "it has no benchmark suite"
    if cell_forecast.can_time:
        return None
    if cell_forecast.notes:
        return cell_forecast.notes[0]
    return "it is emulated or has a sanitizer"


def _compare_cell(
    old_cell: OpenedCell,
    new_cell: OpenedCell,
    options: CompareOptions,
    cell_count: int,
    results: ComparisonReport,
) -> None:
    """Measure each suite in both builds of a cell, and add the verdicts to `results`.

    `cell_count` is the number of cells that the command compares in all.
    """
    plan = new_cell.prepared.plan
    new_code = _hash_machine_code(new_cell.prepared)
    if new_code and new_code == _hash_machine_code(old_cell.prepared):
        results.identical.append(plan.id)
    if not old_cell.prepared.venv or not new_cell.prepared.venv:
        return

    for suite_name in plan.suites:
        comparison = InterleavedComparison(
            old_context=_make_benchmark_context(suite_name, old_cell),
            new_context=_make_benchmark_context(suite_name, new_cell),
            results=results,
            threshold=options.threshold_percent / 100,
            max_seconds=options.max_seconds,
        )
        comparison.measure_and_judge(suite_count=cell_count * len(plan.suites))


def _hash_machine_code(prepared: PreparedCell) -> dict[str, object]:
    """Return a hash of each library that a cell has built, by name, or else of each program.

    Programs are left out where possible, because a test program names the folder that it was built
    in, and therefore always differs between the two versions.
    """
    program_names = {binary.name for binary in prepared.binaries if binary.kind == "executable"}
    libraries = [file for file in prepared.output.files if file.name not in program_names]
    hashed_files = libraries or prepared.output.files
    return {file.name: hash_code(file) for file in hashed_files}


def _make_benchmark_context(suite_name: str, opened_cell: OpenedCell) -> SuiteContext:
    """Return the context for running a suite with one core, and the cell's first GPU if any."""
    gpus = opened_cell.prepared.recipe.gpus
    allocation = Allocation(cores=1, gpu=gpus[0] if gpus else None)
    context = replace(opened_cell.context, allocation=allocation)
    return make_suite_context(suite_name, opened_cell.prepared, context)


def _print_results(results: ComparisonReport, options: CompareOptions, console: Console) -> None:
    if options.as_json:
        text = msgspec.json.encode(results).decode()
        # JSON's own escape keeps GitHub's older form of command, `##[`, out of the line.
        console.print_out(text.replace("##[", "#\\u0023["))
        return
    with github.suspend_workflow_commands():
        console.print_out("\n".join(comparisons.format_comparisons(results, options.revision)))
