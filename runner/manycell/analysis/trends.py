"""What the history says about the known results: each cell's past, the changes, and what is flaky.

Runs and tests are referred to by their indexes, as in the data of the page: a run by its position
in the history, oldest first, and a test by its position in the condensed form of the present run.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from manycell.analysis.changes import ResultChange, find_changes
from manycell.analysis.earlier import KnownCell, list_known_cells
from manycell.analysis.verdicts import FAILING_LETTERS, PastVerdicts
from manycell.model.history import NO_RECORD_LETTER, PastCell, PastRun
from manycell.model.results import OUTCOME_LETTERS, AxesKey, Run, make_axes_key
from manycell.system.words import abbreviate_list, format_count

_SHORT_COMMIT_LENGTH = 7


class PastResult(NamedTuple):
    """The result that a cell had in one earlier run."""

    run_index: int
    """The index of the earlier run."""
    cell: PastCell
    outcomes: str
    """The letter of the outcome that each test of the present run had then."""


class Trends(Struct, frozen=True):
    """What the history says about the present run."""

    earlier_runs: Sequence[PastRun]
    """The earlier runs, oldest first."""
    past_results: dict[AxesKey, list[PastResult]]
    """For each known cell, its results in the earlier runs, oldest first."""
    verdicts: PastVerdicts
    changes: list[ResultChange]
    """The tests and stages whose results have changed, the worst changes first."""
    flaky_tests: dict[int, str]
    """The evidence that a test is flaky, by the index of the test."""


def compute_trends(
    run: Run, now: PastRun, earlier: Sequence[PastRun], known_cells: Sequence[KnownCell] = ()
) -> Trends:
    """Compare a run with the earlier ones. `now` is the run in its condensed form.

    `known_cells` are the run's cells and the earlier results. By default there are none of those.
    """
    known_cells = known_cells or list_known_cells(run, [])
    past_results = _collect_past_results(known_cells, now, earlier)
    verdicts = PastVerdicts(earlier)
    return Trends(
        earlier_runs=earlier,
        past_results=past_results,
        verdicts=verdicts,
        changes=find_changes(run, known_cells, verdicts),
        flaky_tests=_find_flaky_tests(run, now, earlier, past_results),
    )


def _collect_past_results(
    known_cells: Sequence[KnownCell], now: PastRun, earlier: Sequence[PastRun]
) -> dict[AxesKey, list[PastResult]]:
    """Return, for each cell, its results in the earlier runs."""
    past_results: dict[AxesKey, list[PastResult]] = {
        cell.result.axes_key: [] for cell in known_cells
    }
    for run_index, past_run in enumerate(earlier):
        reordered = _reorder_outcomes(past_run, now)
        for past_cell in past_run.cells:
            key = make_axes_key(past_cell.axes)
            if key in past_results:
                outcomes = reordered[past_cell.outcomes]
                past_results[key].append(
                    PastResult(run_index=run_index, cell=past_cell, outcomes=outcomes)
                )
    return past_results


def _reorder_outcomes(past_run: PastRun, now: PastRun) -> dict[str, str]:
    """Return each text of letters of an earlier run in the order of the present run's tests."""
    # Most cells have the same letters.
    padded = {
        cell.outcomes: cell.outcomes.ljust(len(past_run.tests), NO_RECORD_LETTER)
        for cell in past_run.cells
    }
    # This is the usual case, and spares a long history a step for each test.
    if past_run.tests == now.tests:
        return {stored: letters[: len(now.tests)] for stored, letters in padded.items()}

    old_index_by_test = {test_key: index for index, test_key in enumerate(past_run.tests)}
    old_indexes = [old_index_by_test.get(test_key) for test_key in now.tests]
    reordered = {}
    for stored, letters in padded.items():
        moved = [NO_RECORD_LETTER if index is None else letters[index] for index in old_indexes]
        reordered[stored] = "".join(moved)
    return reordered


def _find_flaky_tests(
    run: Run,
    now: PastRun,
    earlier: Sequence[PastRun],
    past_results: dict[AxesKey, list[PastResult]],
) -> dict[int, str]:
    """Return the evidence for each test that is flaky, with each cell's latest piece."""
    all_runs = [*earlier, now]
    # These tests pass or fail with the choice of cells that they are compared with.
    compared_test_ids = set()
    for result in run.cells:
        compared_test_ids |= {test.id for test in result.tests if test.agreements}

    results_by_cell = {key: list(results) for key, results in past_results.items()}
    for cell in now.cells:
        present = PastResult(run_index=len(all_runs) - 1, cell=cell, outcomes=cell.outcomes)
        results_by_cell[make_axes_key(cell.axes)].append(present)

    cell_ids_by_evidence: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for results in filter(None, results_by_cell.values()):
        words_by_test = {}
        for test_index, commit in _generate_mixed_outcomes(results, all_runs):
            _, test_id = now.tests[test_index]
            if test_id not in compared_test_ids:
                short_commit = commit[:_SHORT_COMMIT_LENGTH]
                words_by_test[test_index] = f"passed and failed at commit {short_commit}"
        words_by_test |= _describe_retries(results)
        for test_index, words in words_by_test.items():
            cell_ids_by_evidence[test_index][words].append(results[-1].cell.id)

    evidence = {}
    for test_index, cell_ids_by_words in cell_ids_by_evidence.items():
        phrases = [f"{words} in {abbreviate_list(ids)}" for words, ids in cell_ids_by_words.items()]
        evidence[test_index] = "; ".join(phrases)
    evidence |= _describe_flaky_findings(run, now)
    return evidence


def _generate_mixed_outcomes(
    results: list[PastResult], runs: Sequence[PastRun]
) -> Iterator[tuple[int, str]]:
    """Yield each test that has both passed and failed on the same inputs, with the commit."""
    outcomes_by_inputs = defaultdict(set)
    for result in results:
        past_run = runs[result.run_index]
        if past_run.clean_commit:
            conditions = frozenset((result.cell.conditions or {}).items())
            inputs = (past_run.inputs, conditions)
            outcomes_by_inputs[past_run.clean_commit, inputs].add(result.outcomes)
    for (commit, _), distinct_outcomes in outcomes_by_inputs.items():
        if len(distinct_outcomes) == 1:
            continue
        letters_by_test = zip(*distinct_outcomes, strict=True)
        for test_index, letters in enumerate(letters_by_test):
            has_failed = not FAILING_LETTERS.isdisjoint(letters)
            if has_failed and OUTCOME_LETTERS["passed"] in letters:
                yield test_index, commit


def _describe_retries(results: list[PastResult]) -> dict[int, str]:
    """Return the evidence for each test that has needed a retry in any run of a cell."""
    flaky_letter = OUTCOME_LETTERS["flaky"]
    with_retries = [result.outcomes for result in results if flaky_letter in result.outcomes]
    letters_by_test = zip(*with_retries, strict=True)
    runs = format_count(len(results), "run")
    evidence = {}
    for test_index, letters in enumerate(letters_by_test):
        times = letters.count(flaky_letter)
        if times:
            evidence[test_index] = f"passed only on a retry in {times} of {runs}"
    return evidence


def _describe_flaky_findings(run: Run, now: PastRun) -> dict[int, str]:
    """Return the evidence for each test that `manycell explain` has found to be flaky."""
    evidence = {}
    for finding in run.findings:
        if finding.kind != "flaky":
            continue
        for test_index, (suite, test_id) in enumerate(now.tests):
            if suite == finding.suite and test_id in finding.tests:
                evidence[test_index] = finding.message
    return evidence
