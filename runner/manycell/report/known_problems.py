"""The problems that the page shows: those of the run, and those among the earlier results."""

from collections.abc import Hashable

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis.earlier import have_same_code, list_known_cells, select_comparable_cells
from manycell.analysis.findings import analyse_run
from manycell.model.options import extract_conditions
from manycell.model.results import Run
from manycell.report.contents import Contents
from manycell.report.failures import FailureEntry, build_failure_entries
from manycell.report.problem_entries import ProblemEntry, build_problem_entries


class KnownProblems(Struct, frozen=True):
    """The problems among the latest results of all cells."""

    problems: list[ProblemEntry]
    """Those that the run has come first, and each one's first failure is its newest."""
    earlier_index_by_failure: dict[Hashable, int]
    """For the key of each failure that is not the run's own, the position of its earlier run."""

    def get_earlier_index(self, entry: FailureEntry) -> int | None:
        """Return the position of a failure's run among the earlier results, or None."""
        return self.earlier_index_by_failure.get(entry.failure.key)


def find_known_problems(contents: Contents) -> KnownProblems:
    """Return the problems of a run and of the earlier results. One problem can have both."""
    if not contents.earlier_results:
        return KnownProblems(problems=contents.problems, earlier_index_by_failure={})

    entries = build_failure_entries(_add_causes_from_same_code(contents))
    results = list(contents.run.cells)
    earlier_indexes = {}
    for index, earlier_run in enumerate(contents.earlier_results):
        results += earlier_run.cells
        for entry in build_failure_entries(earlier_run):
            entries.append(entry)
            earlier_indexes[entry.failure.key] = index

    def measure_age(entry: FailureEntry) -> int:
        return earlier_indexes.get(entry.failure.key, -1)

    # A cell may be in this run more than once, but each failure is in only one of its results.
    all_results = replace(contents.run, cells=results)
    problems = []
    for problem in build_problem_entries(all_results, entries, contents.warnings):
        newest_first = sorted(problem.entries, key=measure_age)
        age = measure_age(newest_first[0])
        newest = [entry for entry in newest_first if measure_age(entry) == age]
        problem = _keep_findings_of(newest, replace(problem, entries=newest_first))
        if age >= 0:
            # The warnings are the run's own, and may be about other code.
            problem = replace(problem, warnings=[])
        problems.append(problem)
    problems.sort(key=lambda problem: measure_age(problem.first) >= 0)
    return KnownProblems(problems=problems, earlier_index_by_failure=earlier_indexes)


def _add_causes_from_same_code(contents: Contents) -> Run:
    """Return the run with the findings that it has beside earlier results of the very same code."""
    run = contents.run
    same_code = [earlier for earlier in contents.earlier_results if have_same_code(earlier, run)]
    if not same_code or not contents.failure_entries:
        return run
    conditions = extract_conditions(run.cells[0].options)
    cells = select_comparable_cells(list_known_cells(run, same_code), conditions)
    compared = analyse_run(replace(run, cells=[cell.result for cell in cells]))
    return replace(run, findings=compared.findings)


def _keep_findings_of(newest: list[FailureEntry], problem: ProblemEntry) -> ProblemEntry:
    """Return a problem without the causes that only its older failures have.

    What set the cells apart then need not do so now. What an experiment has found stays.
    """
    headlines = {finding.headline for entry in newest for finding in entry.findings}
    findings = [
        finding
        for finding in problem.findings
        if finding.is_from_experiment or finding.headline in headlines
    ]
    return replace(problem, findings=findings)
