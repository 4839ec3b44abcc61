"""`manycell merge` makes one report from the reports of several jobs."""

import os
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis.findings import analyse_run
from manycell.analysis.merge import merge_runs
from manycell.commands.invocation import Invocation
from manycell.commands.reporting import choose_reports_path, lock_report_folder, publish_run
from manycell.model.results import CellResult
from manycell.report import failures
from manycell.report.command_lines import point_commands_at
from manycell.report.comparison_file import merge_comparisons, read_comparison, write_comparison
from manycell.report.folder import RESULTS, ReportFolder, name_kept_file
from manycell.system.errors import ExitCode, UsageError


class MergeOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell merge`."""

    folders: tuple[Path, ...]
    """The jobs' reports folders or, with `find`, the folders in which to look for them."""
    find: bool
    reports: Path | None
    strict: bool


def main(invocation: Invocation, options: MergeOptions) -> ExitCode:
    """Merge the jobs' results and logs into one reports folder, and return the run's exit code."""
    console = invocation.console
    matrix = invocation.load_matrix_if_present()
    if not matrix:
        console.warn("there is no matrix.yaml here, so a missing cell cannot be noticed; use -c")

    job_paths = _find_job_reports(options.folders) if options.find else options.folders
    reports_path = choose_reports_path(options.reports, matrix)
    if any(path.resolve() == reports_path.resolve() for path in job_paths):
        raise UsageError(f"{reports_path} is both merged and written. Choose another --reports.")

    job_runs = [ReportFolder(path).load() for path in job_paths]
    job_comparisons = list(
        filter(None, (read_comparison(ReportFolder(path)) for path in job_paths))
    )
    seeds = {job_run.seed for job_run in job_runs}
    if len(seeds) > 1:
        console.warn("the jobs used different seeds, so `cell.agree` may fail for that alone")
    expected_cells = matrix.cells if matrix else []
    run, job_indexes = merge_runs(job_runs, expected_cells)
    if run.mixed_commits:
        console.warn(failures.format_mixed_commits_warning(run))

    with lock_report_folder(reports_path, threading.Event(), console) as folder:
        folder.clear()
        if job_comparisons:
            write_comparison(folder, merge_comparisons(job_comparisons))
        results = []
        for result, job_index in zip(run.cells, job_indexes, strict=True):
            if job_index is None:
                # No job has reported this cell.
                results.append(result)
            else:
                results.append(_copy_cell_files(result, job_paths[job_index].resolve(), folder))
        run = analyse_run(replace(run, cells=results, strict=options.strict))
        # The jobs' own folders may be on other machines.
        run = point_commands_at(run, None)
        return publish_run(run, folder, matrix, console)


def _find_job_reports(folders: Sequence[Path]) -> list[Path]:
    """Return those of the folders, and of their direct subfolders, that hold a run's results."""
    results_files: list[Path] = []
    for folder in folders:
        results_files += folder.glob(RESULTS)
        results_files += folder.glob(f"*/{RESULTS}")
    return sorted(file.parent for file in results_files)


def _copy_cell_files(result: CellResult, job_path: Path, folder: ReportFolder) -> CellResult:
    """Copy a cell's logs and kept files from its job's reports into the merged reports.

    Return the cell's result, which then names only the files that were copied. A job's results.json
    may be someone else's and name any file, so nothing outside the job's folder is copied.
    """
    stages = []
    for stage in result.stages:
        copied_log = _copy_log(result.id, stage.log, job_path, folder)
        stages.append(replace(stage, log=copied_log))

    copied_files = []
    for name in result.files:
        if _copy_kept_file(result.id, name, job_path, folder):
            copied_files.append(name)
    return replace(result, stages=stages, files=copied_files)


def _copy_log(cell_id: str, log_name: str, job_path: Path, folder: ReportFolder) -> str:
    """Copy a stage's log, and return its name in the merged reports, or "" if the job lacks it."""
    log_file = (job_path / log_name).resolve()
    if not log_file.is_file() or not log_file.is_relative_to(job_path):
        return ""
    merged_name = f"cells/{cell_id}/{log_file.name}"
    shutil.copyfile(log_file, folder.claim(merged_name))
    return merged_name


def _copy_kept_file(cell_id: str, name: str, job_path: Path, folder: ReportFolder) -> bool:
    """Copy a file that the setting `keep` has chosen, and return whether the job has that file."""
    name_in_reports = name_kept_file(cell_id, name)
    file = job_path / name_in_reports
    if not name.isprintable() or ".." in file.parts:
        return False
    goes_through_link = file.resolve() != file
    if goes_through_link or not os.path.isfile(file):
        return False
    shutil.copyfile(file, folder.claim(name_in_reports))
    return True
