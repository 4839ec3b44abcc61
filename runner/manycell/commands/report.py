"""`manycell report` writes the reports again from the stored results, also of a killed run."""

import threading
from pathlib import Path

from msgspec import Struct

from manycell.commands.invocation import Invocation
from manycell.commands.reporting import (
    choose_reports_path,
    load_stored_run,
    lock_report_folder,
    publish_run,
    require_stored_run,
)


class ReportOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell report`."""

    reports: Path | None


def main(invocation: Invocation, options: ReportOptions) -> None:
    """Write the stored run's reports and print its summary. A failed run is no error here."""
    matrix = invocation.load_matrix_if_present()
    reports_path = choose_reports_path(options.reports, matrix)
    require_stored_run(reports_path)
    with lock_report_folder(reports_path, threading.Event(), invocation.console) as folder:
        run = load_stored_run(folder, options.reports)
        publish_run(run, folder, matrix, invocation.console)
