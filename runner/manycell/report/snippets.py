"""The source lines around each location, which are stored since a report outlives its sources."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from manycell.analysis import problems
from manycell.analysis.problems import FailedTest
from manycell.model.results import Run, SourceSnippet
from manycell.pipeline.plan import Plan
from manycell.pipeline.secrets import make_masker
from manycell.system.files import read_text
from manycell.system.process.output import make_printable

_CONTEXT_LINES = 2
_MAX_LINE_LENGTH = 300
_MAX_SNIPPETS = 2000


def add_snippets(run: Run, plans: Sequence[Plan]) -> Run:
    """Return the run with a snippet for each location of its findings, failures and warnings."""
    reader = _SnippetReader(plans)
    new_snippets = {}
    for location in _list_locations(run)[:_MAX_SNIPPETS]:
        snippet = reader.read_snippet(location)
        if snippet:
            new_snippets[location] = snippet

    # A file may have been edited since the run, so the snippets that the run has stored stay.
    snippets = new_snippets | run.snippets
    # But experiments use the file as it is now.
    for finding in run.findings:
        if finding.location in new_snippets:
            snippets[finding.location] = new_snippets[finding.location]
    return replace(run, snippets=snippets)


def _list_locations(run: Run) -> list[str]:
    """Return each location that a run names, the most important first."""
    run_problems = problems.find_problems(run)
    failures = [problem.failures[0] for problem in run_problems]
    for problem in run_problems:
        failures += problem.failures[1:]

    locations = [finding.location for finding in run.findings]
    for failure in failures:
        if isinstance(failure, FailedTest):
            locations.append(failure.test.native_location)
        locations.append(failure.record.location)
    for cell_result in run.cells:
        locations += [warning.location for warning in cell_result.warnings]
    return list(dict.fromkeys(locations))


class _SnippetReader:
    """Reads snippets from the project's files, and masks the secrets in them."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._matrix_folder = plans[0].matrix_folder
        self._project_folders = {self._matrix_folder.resolve()}
        for plan in plans:
            self._project_folders.update(Path(folder) for folder in plan.snapshot.scanned)
        self._masker = make_masker(plans)
        self._lines_by_file: dict[str, list[str]] = {}

    def read_snippet(self, location: str) -> SourceSnippet | None:
        """Return the lines around a FILE:LINE, or None if the project has no such line."""
        file_name, _, line_text = location.rpartition(":")
        if not line_text.isdecimal():
            return None
        if file_name not in self._lines_by_file:
            self._lines_by_file[file_name] = self._read_lines(file_name)
        lines = self._lines_by_file[file_name]
        line_number = int(line_text)
        if not 1 <= line_number <= len(lines):
            return None

        first_number = max(line_number - _CONTEXT_LINES, 1)
        shown_lines = []
        for line in lines[first_number - 1 : line_number + _CONTEXT_LINES]:
            safe_line = make_printable(self._masker.mask_text(line))
            shown_lines.append(safe_line[:_MAX_LINE_LENGTH])
        return SourceSnippet(first=first_number, lines=shown_lines)

    def _read_lines(self, file_name: str) -> list[str]:
        """Return the lines of one of the project's files, and none for any other name."""
        try:
            file = Path(self._matrix_folder, file_name).resolve()
            # A test can name any file as its location.
            is_in_project = any(file.is_relative_to(folder) for folder in self._project_folders)
            if not is_in_project or not file.is_file():
                return []
            text = read_text(file)
        except (OSError, ValueError):
            return []
        # Not splitlines(), which also takes a form feed for the end of a line.
        return re.split(r"\r\n?|\n", text.rstrip())
