"""The reports of one suite: reading them as they come, and remembering whose they are."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from manycell.instruments.report_folders import ReportFolders
from manycell.instruments.sanitizers.blame import Blame
from manycell.instruments.sanitizers.reports import SanitizerReport, parse_reports


class Inbox(ReportFolders):
    """A folder of report files for each test, and one for the suite as a whole."""

    def __init__(self, root: Path, link: Path, blame: Blame) -> None:
        super().__init__(root, link)
        self.blame = blame
        self.assigned: dict[str, list[SanitizerReport]] = defaultdict(list)
        """The reports that have been given to each test, by its id."""

    def assign(self, test_id: str, reports: Sequence[SanitizerReport]) -> None:
        """Give reports to a test. `SanitizerWatch.after_test` then applies them to its record."""
        self.assigned[test_id] += reports

    def read_new(self, folder: Path, *, with_unclear_leaks: bool = False) -> list[SanitizerReport]:
        """Return a folder's new reports, except those from Python that are not the project's fault.

        `with_unclear_leaks` also keeps the leaks whose stacks are too short to tell.
        """
        reports = []
        for file in sorted(folder.glob("*")):
            is_from_python = file.name.startswith("python")
            for report in parse_reports(self.read_new_text(file), file.name):
                is_unclear = with_unclear_leaks and self.blame.is_unclear_leak(report)
                if not is_from_python or is_unclear or self.blame.is_projects_fault(report):
                    reports.append(report)
        return reports
