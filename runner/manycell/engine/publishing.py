"""The end of `run`, `report` and `merge`: the findings, the files and the summary."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click
from msgspec.structs import replace

from manycell.analysis.findings import analysed
from manycell.analysis.merge import merge_runs
from manycell.axes.cell import Cell
from manycell.ci import github
from manycell.model.folder import LOCK, ReportFolder
from manycell.model.results import CellResult, Run
from manycell.model.status import exit_code
from manycell.report import files, terminal
from manycell.system.errors import Exit, UsageError, explain_os_error
from manycell.system.files import locked


def warn(message: str) -> None:
    click.echo(f"warning: {message}", err=True)


@contextmanager
def owning(reports: Path, stop: threading.Event) -> Iterator[ReportFolder]:
    """Two runs with one reports folder take turns."""
    try:
        reports.mkdir(parents=True, exist_ok=True)
        (reports / LOCK).touch()
    except OSError as error:
        raise UsageError(f"cannot use {reports} for reports: {explain_os_error(error)}") from None
    with locked(reports / LOCK, stop, lambda: warn(f"waiting for the run that writes {reports}")):
        yield ReportFolder(reports, warn)


def publish(run: Run, folder: ReportFolder, root: Path, history: int) -> Exit:
    failed = files.write_all(run, folder, history)
    here = Path.cwd()
    shown = folder.path.relative_to(here) if folder.path.is_relative_to(here) else folder.path
    with suppress(BrokenPipeError):
        with github.commands_stopped():
            click.echo("\n".join(terminal.summary(run, failed, shown)))
        github.publish(folder.path / files.SUMMARY, failed, root)
    return exit_code(run)


def report(reports: Path, root: Path, history: int) -> Exit:
    ReportFolder(reports).load()
    with owning(reports, threading.Event()) as folder:
        publish(analysed(folder.load()), folder, root, history)
    return Exit.OK


def merge(
    sources: Sequence[Path],
    reports: Path,
    expected: Sequence[Cell],
    root: Path,
    history: int,
    *,
    strict: bool,
) -> Exit:
    if any(source.resolve() == reports.resolve() for source in sources):
        raise UsageError(f"{reports} is both merged and written. Choose another --reports.")
    runs = [ReportFolder(source).load() for source in sources]
    if len({run.seed for run in runs}) > 1:
        warn("the jobs used different seeds, so `cell.agree` may fail for that alone")
    run, origins = merge_runs(runs, expected)
    with owning(reports, threading.Event()) as folder:
        folder.clear()
        cells = [
            cell if origin is None else _with_logs(cell, sources[origin].resolve(), folder)
            for cell, origin in zip(run.cells, origins, strict=True)
        ]
        return publish(analysed(replace(run, cells=cells, strict=strict)), folder, root, history)


def _with_logs(cell: CellResult, source: Path, folder: ReportFolder) -> CellResult:
    def copied(log: Path) -> str:
        if not (log.is_file() and log.is_relative_to(source)):
            return ""
        shutil.copyfile(log, folder.claim(name := f"cells/{cell.id}/{log.name}"))
        return name

    stages = [replace(stage, log=copied((source / stage.log).resolve())) for stage in cell.stages]
    return replace(cell, stages=stages)
