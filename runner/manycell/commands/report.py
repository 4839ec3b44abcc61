"""`manycell report`, which is also how `run` and `merge` end."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from manycell.analysis.findings import analysed
from manycell.ci import github
from manycell.commands.invocation import Invocation
from manycell.config.file import Matrix
from manycell.config.settings import ProjectSettings
from manycell.model.results import Run
from manycell.model.status import exit_code
from manycell.report import files, terminal
from manycell.report.folder import LOCK, ReportFolder
from manycell.system.console import Console
from manycell.system.errors import ExitCode, UsageError, explain_os_error
from manycell.system.locks import hold_lock


def main(call: Invocation, reports: Path | None) -> None:
    path = reports_folder(reports, matrix := call.matrix_if_any())
    # A folder that holds no results is refused before anything is made in it.
    ReportFolder(path).load()
    with owning(path, threading.Event(), call.console) as folder:
        publish(analysed(folder.load()), folder, matrix, call.console)


def reports_folder(given: Path | None, matrix: Matrix | None) -> Path:
    return (given or (matrix.folder if matrix else Path()) / "reports").absolute()


@contextmanager
def owning(reports: Path, stop: threading.Event, console: Console) -> Iterator[ReportFolder]:
    """Two runs with one reports folder take turns."""
    try:
        reports.mkdir(parents=True, exist_ok=True)
        (reports / LOCK).touch()
    except OSError as error:
        raise UsageError(f"cannot use {reports} for reports: {explain_os_error(error)}") from None
    waiting = f"waiting for the run that writes {reports}"
    with hold_lock(reports / LOCK, stop, lambda: console.warn(waiting)):
        (folder := ReportFolder(reports, console.warn)).hide_from_git()
        yield folder


def publish(run: Run, folder: ReportFolder, matrix: Matrix | None, console: Console) -> ExitCode:
    contents = files.write_all(
        run, folder, (matrix.project if matrix else ProjectSettings()).history
    )
    here = Path.cwd()
    shown = folder.path.relative_to(here) if folder.path.is_relative_to(here) else folder.path
    with suppress(BrokenPipeError):
        with github.suspend_workflow_commands():
            console.print_out("\n".join(terminal.summary(contents, shown)))
        github.publish_results(
            folder.path / files.SUMMARY, contents.failed, matrix.folder if matrix else here
        )
    return exit_code(run)
