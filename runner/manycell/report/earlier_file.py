"""history/earlier.json, which keeps the results that the latest run has not replaced.

A run writes the file as it starts, and so a kill loses nothing. What the run itself replaces is
taken out at its end, and whenever the file is read.
"""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from manycell.analysis.earlier import subtract_newer_run
from manycell.analysis.findings import analyse_run
from manycell.config.file import MATRIX_FILE_NAMES, Matrix
from manycell.model.results import AxesKey, CellResult, Run, Stage, make_axes_key
from manycell.report.command_lines import point_commands_at
from manycell.report.folder import EARLIER, ReportFolder
from manycell.system.errors import UsageError

_FORMAT = 1
_EARLIER_LOG_PREFIX = "earlier-"


class _EarlierFile(msgspec.Struct):
    """The content of the file."""

    format: int
    runs: list[Run]
    """The earlier runs, newest first, each with only the results that are still the latest."""


def read_earlier_results(folder: ReportFolder, run: Run, matrix: Matrix | None) -> list[Run]:
    """Return the results that a run has not replaced. A damaged file has none."""
    if not folder.owns(EARLIER):
        return []
    try:
        content = msgspec.json.decode((folder.path / EARLIER).read_bytes(), type=_EarlierFile)
    except (OSError, msgspec.DecodeError):
        return []
    if content.format > _FORMAT:
        return []
    # A run that was killed just after it wrote the file has left the run before it in both files.
    runs = [earlier for earlier in content.runs if earlier.started != run.started]
    # Two projects may have been given the same folder.
    runs = [earlier for earlier in runs if earlier.project == run.project]
    if matrix:
        runs = _keep_cells_of_matrix(runs, matrix)
    if run.cells:
        runs = [point_commands_at(earlier, run.cells[0].options.reports) for earlier in runs]
    return subtract_newer_run(runs, run)


def write_earlier_results(folder: ReportFolder, earlier: Sequence[Run]) -> None:
    """Store the earlier results, if there are any."""
    if earlier:
        content = _EarlierFile(format=_FORMAT, runs=list(earlier))
        folder.write(EARLIER, msgspec.json.encode(content) + b"\n")


def clear_for_run(folder: ReportFolder, initial_run: Run, matrix: Matrix) -> None:
    """Delete the folder's reports, except for the results and logs that a run may not replace.

    That may be any of them, since a run can be cut short.
    """
    running_cells = {result.axes_key for result in initial_run.cells}
    earlier = []
    for run in subtract_newer_run(_read_latest_results(folder, matrix), initial_run):
        results = [_keep_logs(result, run, folder, running_cells) for result in run.cells]
        earlier.append(replace(run, cells=results))
    write_earlier_results(folder, earlier)
    folder.clear(keep=_collect_needed_names(earlier))


def delete_replaced_results(folder: ReportFolder, run: Run, matrix: Matrix) -> None:
    """Delete the earlier results and logs that a run has replaced, once its own are stored."""
    earlier = read_earlier_results(folder, run, matrix)
    write_earlier_results(folder, earlier)
    needed_names = _collect_needed_names(earlier)
    kept_names = [
        name for name in folder.list_names() if name in needed_names or not _is_set_aside(name)
    ]
    folder.clear(keep=kept_names)


def _collect_needed_names(earlier: Sequence[Run]) -> set[str]:
    """Return the names of the files that hold some earlier results and their logs."""
    names = {EARLIER} if earlier else set()
    for run in earlier:
        for result in run.cells:
            names.update(stage.log for stage in result.stages)
    return names


def _is_set_aside(name: str) -> bool:
    """Return whether a file of the reports is there only for earlier results."""
    return name == EARLIER or PurePosixPath(name).match(f"cells/*/{_EARLIER_LOG_PREFIX}*.log")


def _read_latest_results(folder: ReportFolder, matrix: Matrix) -> list[Run]:
    """Return the folder's last run, followed by the results that it has not replaced."""
    try:
        last_run = folder.load()
    except UsageError:
        # Nothing tells which of the earlier results that run has replaced.
        return []
    if last_run.interrupted:
        last_run = analyse_run(last_run)
    earlier = read_earlier_results(folder, last_run, matrix)
    return [*_keep_cells_of_matrix([last_run], matrix), *earlier]


def _keep_cells_of_matrix(runs: Sequence[Run], matrix: Matrix) -> list[Run]:
    """Return the runs without the cells that have left the matrix, or are of another file."""
    known_cells = {(cell.id, make_axes_key(cell.axes)) for cell in matrix.cells}
    kept_runs = []
    for run in runs:
        results = [
            result
            for result in run.cells
            if (result.id, result.axes_key) in known_cells and _is_from_file(result, matrix.path)
        ]
        if results:
            kept_runs.append(replace(run, cells=results))
    return kept_runs


def _is_from_file(result: CellResult, matrix_file: Path) -> bool:
    """Return whether a result can be of this matrix file. Files in one folder share `reports`."""
    if result.options.config is None:
        return matrix_file.name in MATRIX_FILE_NAMES
    return Path(result.options.config).name == matrix_file.name


def _keep_logs(
    result: CellResult, run: Run, folder: ReportFolder, running_cells: set[AxesKey]
) -> CellResult:
    """Return a cell's result, which names only the files that the next run will leave alone."""
    stages = []
    for stage in result.stages:
        log = stage.log
        if not log.endswith(".log") or not folder.owns(log):
            log = ""
        elif result.axes_key in running_cells:
            log = _set_log_aside(stage, run, folder)
        stages.append(replace(stage, log=log))
    return replace(result, stages=stages, files=[])


def _set_log_aside(stage: Stage, run: Run, folder: ReportFolder) -> str:
    """Copy a failed stage's log to a name that no run writes to, and return that name or ""."""
    if _is_set_aside(stage.log):
        return stage.log
    if stage.status != "failed":
        return ""
    cell_folder, _, file_name = stage.log.rpartition("/")
    start_digits = re.sub(r"\D", "", run.started.partition("+")[0])
    name = f"{cell_folder}/{_EARLIER_LOG_PREFIX}{start_digits}-{file_name}"
    try:
        shutil.copyfile(folder.path / stage.log, folder.claim(name))
    except OSError:
        return ""
    return name
