"""The steps that the commands which write reports share: take the folder, and publish a run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from manycell.analysis.findings import analyse_run
from manycell.ci import github
from manycell.config.file import Matrix
from manycell.config.settings import ProjectSettings
from manycell.model.comparison import ComparisonReport
from manycell.model.options import USUAL_SEED
from manycell.model.results import RESULTS_FORMAT, Run
from manycell.model.status import compute_exit_code
from manycell.report import files, terminal
from manycell.report.command_lines import point_commands_at, spell_path
from manycell.report.comparison_file import write_comparison
from manycell.report.earlier_file import read_earlier_results
from manycell.report.folder import LOCK, RESULTS, ReportFolder
from manycell.system.console import Console
from manycell.system.errors import ExitCode, UsageError, explain_os_error
from manycell.system.locks import hold_lock


def choose_reports_path(requested_path: Path | None, matrix: Matrix | None) -> Path:
    """Return the folder that `--reports` names, or else reports/ beside the matrix file or here."""
    if requested_path:
        return requested_path.absolute()
    parent = matrix.folder if matrix else Path()
    return (parent / "reports").absolute()


def require_stored_run(reports_path: Path) -> None:
    """Raise `UsageError` unless a folder holds the results of a run.

    Call this before `lock_report_folder`, so that a wrong folder is refused before anything is
    created in it.
    """
    ReportFolder(reports_path).load()


def load_stored_run(folder: ReportFolder, requested_path: Path | None) -> Run:
    """Return the folder's run with its findings. `requested_path` is the value of `--reports`."""
    run = analyse_run(folder.load())
    # The folder may have been moved, or downloaded from CI.
    return point_commands_at(run, spell_path(requested_path))


@contextmanager
def lock_report_folder(
    path: Path, stop: threading.Event, console: Console
) -> Iterator[ReportFolder]:
    """Create the reports folder, and keep it locked for the length of a `with` block.

    Two commands with one reports folder therefore take turns.
    """
    try:
        path.mkdir(parents=True, exist_ok=True)
        (path / LOCK).touch()
    except OSError as error:
        raise UsageError(f"cannot use {path} for reports: {explain_os_error(error)}") from None

    waiting_message = f"waiting for the run that writes {path}"
    with hold_lock(path / LOCK, stop, lambda: console.warn(waiting_message)):
        folder = ReportFolder(path, console.warn)
        folder.hide_from_git()
        yield folder


def publish_run(
    run: Run, folder: ReportFolder, matrix: Matrix | None, console: Console
) -> ExitCode:
    """Write a run's reports, print its summary, and return the exit code that it calls for."""
    project_settings = matrix.project if matrix else ProjectSettings()
    earlier_results = read_earlier_results(folder, run, matrix)
    report_contents = files.write_reports(run, folder, project_settings.history, earlier_results)

    here = Path.cwd()
    project_folder = matrix.folder if matrix else here
    shown_path = folder.path
    if shown_path.is_relative_to(here):
        shown_path = shown_path.relative_to(here)

    # A reader that stops early, as `head` does, must not change the exit code.
    with suppress(BrokenPipeError):
        with github.suspend_workflow_commands():
            console.print_out(
                "\n".join(terminal.format_terminal_summary(report_contents, shown_path))
            )
        github.publish_results(
            folder.path / files.SUMMARY, report_contents.failure_entries, project_folder
        )
    return compute_exit_code(run)


def publish_comparison(report: ComparisonReport, folder: ReportFolder, matrix: Matrix) -> None:
    """Store a comparison, and add it to the summary and the page of the folder's run, if any."""
    write_comparison(folder, report)
    if folder.owns(RESULTS):
        run = analyse_run(folder.load())
        files.write_pages(run, folder, read_earlier_results(folder, run, matrix))
    else:
        files.write_pages(Run(RESULTS_FORMAT, USUAL_SEED, cells=[]), folder, [])
