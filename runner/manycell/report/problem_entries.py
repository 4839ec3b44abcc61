"""What every report says about a problem: its failures, its findings and the related warnings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import problems
from manycell.analysis.failure_spread import list_failure_spreads
from manycell.analysis.problems import FailedTest
from manycell.analysis.warnings import WarningGroup, may_change_result
from manycell.model.results import Finding, Run
from manycell.report.failures import FailureEntry
from manycell.system.words import abbreviate_list

_MAX_NAMES_IN_SCOPE = 3
# Matches a stage's message such as "build failed: a.c:2: no x".
_STAGE_MESSAGE = re.compile(r"(?P<kind>\w+ failed): (?P<error>.+)")


class ProblemTitle(NamedTuple):
    """The two parts of a problem's heading."""

    kind: str
    """What has happened, such as "crashed" or "build failed"."""
    error: str
    """The error in one line."""


class ProblemEntry(Struct, frozen=True):
    """A problem, with all that the reports add to it."""

    entries: list[FailureEntry]
    cell_ids: list[str]
    test_ids: list[str]
    findings: list[Finding]
    warnings: list[WarningGroup]
    """The compiler warnings that point at its line, or that may be behind its wrong value."""

    @property
    def first(self) -> FailureEntry:
        """The failure that is shown."""
        return self.entries[0]

    @property
    def title(self) -> ProblemTitle:
        failure = self.first.failure
        error = self.first.error_line
        if isinstance(failure, FailedTest):
            return ProblemTitle(kind=failure.test.outcome, error=error)
        match = _STAGE_MESSAGE.fullmatch(error)
        if match:
            return ProblemTitle(kind=match["kind"], error=match["error"])
        stage_name = failure.stage.name.replace("test:", "suite ")
        return ProblemTitle(kind=f"{stage_name} failed", error=error)

    @property
    def place(self) -> str:
        """The known FILE:LINE that is nearest to the cause, or else empty."""
        for finding in self.findings:
            if finding.location:
                return finding.location
        return self.first.place

    @property
    def other_errors(self) -> list[FailureEntry]:
        """The first failure with each error that differs from the one that is shown."""
        first_entry_by_error: dict[str, FailureEntry] = {}
        for entry in self.entries:
            first_entry_by_error.setdefault(entry.error_line, entry)
        return list(first_entry_by_error.values())[1:]

    @property
    def explain_command(self) -> str:
        """The `manycell explain` command. It is empty if that has been run, or cannot help."""
        if any(finding.is_from_experiment for finding in self.findings):
            return ""
        return self.first.explain_command

    @property
    def test_names(self) -> list[str]:
        """The ids of its tests, each with its suite if they are of several."""
        failures = problems.select_failed_tests(entry.failure for entry in self.entries)
        tests = [failure.test for failure in failures]
        if len({test.suite for test in tests}) == 1:
            return self.test_ids
        return list(dict.fromkeys(f"{test.id} ({test.suite})" for test in tests))

    def format_scope(self, finding: Finding) -> str:
        """Return " (for TESTS in CELLS)" for a finding that is about only some, or else ""."""
        scopes = []
        own_test_ids = set(finding.tests)
        test_ids = [test_id for test_id in self.test_ids if test_id in own_test_ids]
        if test_ids and test_ids != self.test_ids and finding.is_from_experiment:
            scopes.append(f"for {abbreviate_list(test_ids, _MAX_NAMES_IN_SCOPE)}")
        cell_ids = [cell_id for cell_id in self.cell_ids if cell_id in finding.cells]
        if cell_ids != self.cell_ids:
            scopes.append(f"in {abbreviate_list(cell_ids, _MAX_NAMES_IN_SCOPE)}")
        return f" ({' '.join(scopes)})" if scopes else ""


def build_problem_entries(
    run: Run, failure_entries: Sequence[FailureEntry], warned_lines: Sequence[WarningGroup]
) -> list[ProblemEntry]:
    """Return an entry for each problem of a run, the worst first."""
    entries_by_key = {entry.failure.key: entry for entry in failure_entries}
    warning_index = _WarningIndex(run, warned_lines)
    problem_entries = []
    for problem in problems.find_problems(run):
        entries = [entries_by_key[failure.key] for failure in problem.failures]
        findings = _merge_findings(entries)
        problem_entry = ProblemEntry(
            entries=entries,
            cell_ids=problem.cell_ids,
            test_ids=problem.test_ids,
            findings=findings,
            warnings=warning_index.find_related(entries, findings),
        )
        problem_entries.append(problem_entry)
    return problem_entries


def _merge_findings(entries: Sequence[FailureEntry]) -> list[Finding]:
    """Return the failures' findings. Those with the same words become one, for all their cells."""
    # Many failures share one finding, which cannot be in a set since it has lists.
    findings_by_identity = {}
    for entry in entries:
        for finding in entry.findings:
            findings_by_identity[id(finding)] = finding

    merged_by_headline: dict[str, Finding] = {}
    for finding in findings_by_identity.values():
        earlier = merged_by_headline.get(finding.headline)
        if earlier:
            finding = replace(
                earlier, cells=earlier.cells + finding.cells, tests=earlier.tests + finding.tests
            )
        merged_by_headline[finding.headline] = finding
    return list(merged_by_headline.values())


class _WarningIndex:
    """The compiler warnings that only some cells give, by their location and by their file."""

    def __init__(self, run: Run, warned_lines: Sequence[WarningGroup]) -> None:
        self._by_location: dict[str, WarningGroup] = {}
        self._by_file: dict[str, list[WarningGroup]] = defaultdict(list)
        for warned_line in warned_lines:
            if warned_line.everywhere:
                continue
            self._by_location[warned_line.location] = warned_line
            if any(map(may_change_result, warned_line.warnings)):
                self._by_file[warned_line.warnings[0].file].append(warned_line)

        self._passing_cells: dict[tuple[str, str], set[str]] = {}
        """The ids of the cells where a failed test passes, by its suite and its id."""
        for spread in list_failure_spreads(run) if self._by_file else []:
            cell_ids = {run.cells[index].id for index in spread.passing_cells}
            self._passing_cells[spread.suite, spread.test_id] = cell_ids

    def find_related(
        self, entries: Sequence[FailureEntry], findings: Sequence[Finding]
    ) -> list[WarningGroup]:
        """Return the warnings that may have to do with a problem.

        A warning at the problem's line is returned alone. Failing that, a wrong value with no known
        line gets the warnings in the code that its test reaches, which no passing cell gives.
        """
        first = entries[0]
        at_place = self._by_location.get(first.place)
        if at_place and any(entry.cell_id in at_place.cells for entry in entries):
            return [at_place]
        if not first.explain_command or any(finding.location for finding in findings):
            return []
        related = {}
        for entry in entries:
            if isinstance(entry.failure, FailedTest) and entry.failure.name == first.failure.name:
                for warned_line in self._list_suspects(entry.failure):
                    related[warned_line.location] = warned_line
        return list(related.values())

    def _list_suspects(self, failure: FailedTest) -> list[WarningGroup]:
        test = failure.test
        passing_cells = self._passing_cells.get((test.suite, test.id))
        if not passing_cells:
            return []
        suspects = []
        for file in test.warned_files:
            for warned_line in self._by_file.get(file, []):
                is_given_here = failure.cell_result.id in warned_line.cells
                if is_given_here and passing_cells.isdisjoint(warned_line.cells):
                    suspects.append(warned_line)
        return suspects
