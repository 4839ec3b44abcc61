"""The record of a run before any of its cells has started."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from manycell import __version__
from manycell.commands.invocation import Invocation
from manycell.commands.run.options import RunOptions
from manycell.commands.run.recorded_options import record_options
from manycell.config.file import Matrix
from manycell.host import machine
from manycell.model.builder import RunBuilder
from manycell.model.options import RecordedOptions
from manycell.model.results import RESULTS_FORMAT, CellResult, Run
from manycell.pipeline.plan import Plan
from manycell.pipeline.secrets import make_masker
from manycell.report.command_lines import build_run_command
from manycell.suites.kinds import get_kind
from manycell.system.keys import compute_key
from manycell.workspace.revision import find_project_name, read_revision


def build_initial_run(
    invocation: Invocation, options: RunOptions, matrix: Matrix, plans: Sequence[Plan]
) -> Run:
    """Return a run that lists the planned cells, and counts as interrupted until it has ended.

    Warn if there are arguments for pytest, and no suite that takes them.
    """
    # All plans of a run have the same options and the same matrix file.
    cell_options = plans[0].options
    matrix_folder = plans[0].matrix_folder

    if cell_options.pytest_args and not _has_pytest_suite(plans):
        invocation.console.warn(
            f"no suite of this run takes `{shlex.join(cell_options.pytest_args)}`, "
            "since only pytest does. Other kinds have `args`."
        )
        cell_options = replace(cell_options, pytest_args=())
    suites_ignoring_args = _list_non_pytest_suites(plans) if cell_options.pytest_args else []

    masker = make_masker(plans)
    recorded = record_options(invocation, options, cell_options, matrix_folder, masker)
    revision = read_revision(matrix_folder)
    run = Run(
        format=RESULTS_FORMAT,
        seed=cell_options.seed,
        cells=[_build_empty_result(plan, recorded) for plan in plans],
        started=datetime.now(UTC).isoformat(timespec="milliseconds"),
        interrupted=True,
        build_only=cell_options.build_only,
        strict=options.strict,
        selection=[masker.mask_text(word) for word in cell_options.selection],
        version=__version__,
        host=str(machine.detect_host()),
        ignored_by=suites_ignoring_args,
        project=find_project_name(matrix_folder),
        commit=revision.commit,
        commit_title=revision.title,
        dirty=revision.dirty,
        untracked=revision.untracked,
        files_key=compute_key(plans[0].snapshot.files) if plans else "",
        has_all_cells=len(plans) == len(matrix.cells),
    )
    # The builder gives each cell its status.
    return RunBuilder(run).build_run()


def _build_empty_result(plan: Plan, run_options: RecordedOptions) -> CellResult:
    options = replace(run_options, cell_id=plan.id)
    return CellResult(
        id=plan.id,
        axes=plan.cell.axes,
        allow_failure=plan.settings.allow_failure,
        rerun=build_run_command(options),
        suites=list(plan.suites),
        options=options,
    )


def _has_pytest_suite(plans: Sequence[Plan]) -> bool:
    return any(get_kind(suite).is_pytest for plan in plans for suite in plan.suites.values())


def _list_non_pytest_suites(plans: Sequence[Plan]) -> list[str]:
    """Return the sorted names of the suites that pytest does not run, in at least one cell."""
    names = set()
    for plan in plans:
        for name, suite in plan.suites.items():
            if not get_kind(suite).is_pytest:
                names.add(name)
    return sorted(names)
