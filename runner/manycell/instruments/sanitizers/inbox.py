"""The reports of one suite: reading them as they come, and remembering whose they are."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from manycell.instruments.sanitizers.blame import Blame
from manycell.instruments.sanitizers.reports import SanitizerReport, parse_reports
from manycell.suites.watch import hash_test_id
from manycell.system.process.output import decode_output


class Inbox:
    """A folder of report files for each test, and one for the suite as a whole."""

    def __init__(self, folder: Path, blame: Blame) -> None:
        self.folder = folder
        self.blame = blame
        self.assigned: dict[str, list[SanitizerReport]] = defaultdict(list)
        """The reports that have been given to each test, by its id."""
        self._bytes_read: dict[Path, int] = {}

    def get_folder(self, test_id: str) -> Path:
        """Return the folder that gets the reports while a test runs."""
        return self.folder / hash_test_id(test_id)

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
            for report in parse_reports(self._read_new_text(file), file.name):
                is_unclear = with_unclear_leaks and self.blame.is_unclear_leak(report)
                if not is_from_python or is_unclear or self.blame.is_projects_fault(report):
                    reports.append(report)
        return reports

    def _read_new_text(self, file: Path) -> str:
        with file.open("rb") as opened:
            opened.seek(self._bytes_read.get(file, 0))
            text = decode_output(opened.read())
            self._bytes_read[file] = opened.tell()
        return text
