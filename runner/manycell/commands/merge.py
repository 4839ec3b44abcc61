"""`manycell merge`."""

import os
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from manycell.analysis.findings import analysed
from manycell.analysis.merge import merge_runs
from manycell.commands.invocation import Invocation
from manycell.commands.report import owning, publish, reports_folder
from manycell.model.results import CellResult
from manycell.report import failures
from manycell.report.folder import RESULTS, ReportFolder, name_kept_file
from manycell.system.errors import ExitCode, UsageError


def main(
    call: Invocation, folders: Sequence[Path], reports: Path | None, strict: bool, find: bool
) -> ExitCode:
    matrix = call.matrix_if_any()
    warn = call.console.warn
    if not matrix:
        warn("there is no matrix.yaml here, so a missing cell cannot be noticed; use -c")
    if find:
        found = (folder.glob(depth + RESULTS) for folder in folders for depth in ("", "*/"))
        folders = sorted(file.parent for files in found for file in files)
    target = reports_folder(reports, matrix)
    if any(folder.resolve() == target.resolve() for folder in folders):
        raise UsageError(f"{target} is both merged and written. Choose another --reports.")
    runs = [ReportFolder(folder).load() for folder in folders]
    if len({run.seed for run in runs}) > 1:
        warn("the jobs used different seeds, so `cell.agree` may fail for that alone")
    run, origins = merge_runs(runs, matrix.cells if matrix else [])
    if run.mixed_commits:
        warn(failures.on_mixed_commits(run))
    with owning(target, threading.Event(), call.console) as merged:
        merged.clear()
        cells = [
            cell if origin is None else _with_files(cell, folders[origin].resolve(), merged)
            for cell, origin in zip(run.cells, origins, strict=True)
        ]
        run = analysed(replace(run, cells=cells, strict=strict))
        return publish(run, merged, matrix, call.console)


def _with_files(cell: CellResult, source: Path, folder: ReportFolder) -> CellResult:
    def copied(log: Path) -> str:
        if not (log.is_file() and log.is_relative_to(source)):
            return ""
        shutil.copyfile(log, folder.claim(name := f"cells/{cell.id}/{log.name}"))
        return name

    stages = [replace(stage, log=copied((source / stage.log).resolve())) for stage in cell.stages]
    files = [name for name in cell.files if _copy_kept_file(cell.id, name, source, folder)]
    return replace(cell, stages=stages, files=files)


def _copy_kept_file(cell: str, name: str, source: Path, folder: ReportFolder) -> bool:
    """Return whether the job has that file. results.json may be someone else's, and name any."""
    place = name_kept_file(cell, name)
    file = source / place
    if not (name.isprintable() and ".." not in file.parts and file.resolve() == file):
        return False
    if os.path.isfile(file):
        shutil.copyfile(file, folder.claim(place))
    return os.path.isfile(file)
