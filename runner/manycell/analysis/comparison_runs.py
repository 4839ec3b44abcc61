"""Putting the last run and the earlier results together, for experiments that compare cells."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import problems
from manycell.analysis.earlier import CellPart, KnownCell, list_known_cells, select_comparable_cells
from manycell.analysis.finding_scope import list_covered_failures, make_failure_key
from manycell.analysis.problems import CellFailure, Problem
from manycell.model.options import Conditions, RecordedOptions, extract_conditions
from manycell.model.results import Finding, Run


class ComparisonRun(Struct, frozen=True):
    """The latest results of all cells that have run with the same options, as if of one run."""

    options: RecordedOptions
    cells: list[KnownCell]
    run: Run
    problems: list[Problem]
    """The problems that are to be explained. Those that the last run has come first."""

    def list_parts_behind(self, finding: Finding) -> list[CellPart]:
        """Return the results, of any cell, that say something about a finding's tests or stage."""
        parts = []
        for cell in self.cells:
            if finding.tests:
                parts += [part for part in cell.parts if _has_any_test(part, finding)]
            else:
                parts.append(cell.parts[0])
        return parts

    def divide_finding(self, finding: Finding) -> dict[int, Finding]:
        """Return a finding for each run that has some of its failures, by the run's position.

        The last run has the position 0, and the earlier results follow.
        """
        cell_ids_by_run = defaultdict(list)
        for cell in self.cells:
            if cell.result.id not in finding.cells:
                continue
            for part in cell.parts:
                if _has_any_failure(part, finding):
                    run_index = 0 if part.earlier_index is None else part.earlier_index + 1
                    cell_ids_by_run[run_index].append(cell.result.id)
        return {
            run_index: replace(finding, cells=[name for name in finding.cells if name in cell_ids])
            for run_index, cell_ids in cell_ids_by_run.items()
        }


def _has_any_test(part: CellPart, finding: Finding) -> bool:
    """Return whether a result has one of a finding's tests, or a test of one of its modules."""
    wanted = set(finding.tests)
    test_ids = [test.id for test in part.result.tests if test.suite == finding.suite]
    return any(test_id in wanted or test_id.partition("::")[0] in wanted for test_id in test_ids)


def _has_any_failure(part: CellPart, finding: Finding) -> bool:
    covered = set(list_covered_failures(finding))
    failures = problems.list_cell_failures(part.result)
    return any(make_failure_key(part.result.id, failure.record) in covered for failure in failures)


def list_comparison_runs(
    runs: Sequence[Run], chosen_failures: Sequence[CellFailure]
) -> list[ComparisonRun]:
    """Return a run for each set of options that some failures had.

    `runs` are the last run and then the earlier results.
    """
    last_run, *earlier_results = runs
    known_cells = list_known_cells(last_run, earlier_results)
    own_keys = {failure.key for failure in problems.list_failures(last_run)}
    failures_by_conditions: dict[Conditions, list[CellFailure]] = defaultdict(list)
    for failure in chosen_failures:
        failures_by_conditions[extract_conditions(_get_options(failure))].append(failure)

    comparisons = []
    for conditions, failures in failures_by_conditions.items():
        cells = select_comparable_cells(known_cells, conditions)
        run = replace(last_run, cells=[cell.result for cell in cells])
        chosen_keys = {failure.key for failure in failures}
        chosen_problems = []
        for problem in problems.find_problems(run):
            kept = [failure for failure in problem.failures if failure.key in chosen_keys]
            kept.sort(key=lambda failure: failure.key not in own_keys)
            if kept:
                chosen_problems.append(Problem(failures=kept))
        chosen_problems.sort(key=lambda problem: problem.failures[0].key not in own_keys)
        options = _get_options(failures[0])
        comparisons.append(
            ComparisonRun(options=options, cells=cells, run=run, problems=chosen_problems)
        )
    return comparisons


def _get_options(failure: CellFailure) -> RecordedOptions:
    """Return the options of the job that has had a failure."""
    return failure.record.options or failure.cell_result.options
