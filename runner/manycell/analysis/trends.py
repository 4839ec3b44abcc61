"""How a run differs from the earlier ones: what is newly broken or fixed, and what is flaky.

Runs, cells and tests are referred to by their indexes, as in the data of the page: a run by its
position in the history, oldest first, and a cell or a test by its position in the present run.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from manycell.model.history import NO_RECORD_LETTER, PastCell, PastRun, summarise_stages
from manycell.model.results import (
    FAILING_OUTCOMES,
    OUTCOME_LETTERS,
    PASSING_OUTCOMES,
    AxesKey,
    CellResult,
    Run,
    make_axes_key,
)
from manycell.system.words import format_count

_FAILING_LETTERS = {OUTCOME_LETTERS[outcome] for outcome in FAILING_OUTCOMES}
_PASSING_LETTERS = {OUTCOME_LETTERS[outcome] for outcome in PASSING_OUTCOMES}
_KINDS_IN_ORDER = ("newly broken", "newly failing", "flaky", "fixed")
_SHORT_COMMIT_LENGTH = 7


class PastResult(NamedTuple):
    """The result that a cell of the present run had in one earlier run."""

    run_index: int
    """The index of the earlier run."""
    cell: PastCell
    outcomes: str
    """The letter of the outcome that each test of the present run had then."""


class ResultChange(Struct, frozen=True):
    """A test, a stage or a benchmark whose result has changed. The page gets these fields."""

    kind: str
    """The change: "newly broken" (a stage), "newly failing" (a test), "flaky" or "fixed".

    For a benchmark, it is "slower" or "faster".
    """
    suite: str
    """The name of the suite, or "" for a stage."""
    name: str
    """The id of the test or the benchmark, or the name of the stage."""
    cells: list[str]
    """The ids of the cells in which it has changed."""
    since: int | None
    """The index of the last run of the last commit with another result. None for "flaky"."""


class Trends(Struct, frozen=True):
    """What the history says about the present run."""

    earlier_runs: Sequence[PastRun]
    """The earlier runs, oldest first."""
    past_results: list[list[PastResult]]
    """For each cell of the present run, its results in the earlier runs, oldest first."""
    changes: list[ResultChange]
    """The tests and stages whose results have changed, the worst changes first."""
    flaky_tests: dict[int, str]
    """The evidence that a test is flaky, by the index of the test."""

    def find_last_pass(self, cell_index: int, stage: str, test_index: int | None) -> int | None:
        """Return the index of the last run in which a test has passed in a cell, if there is one.

        Without a test, it is the last run in which the named stage has worked.
        """
        past_results = self.past_results[cell_index]
        if test_index is None:
            verdicts = _generate_stage_verdicts(past_results, stage)
        else:
            verdicts = _generate_test_verdicts(past_results, test_index)
        for verdict in verdicts:
            if verdict.has_passed:
                return verdict.run_index
        return None


class _PastVerdict(NamedTuple):
    """Whether a test or a stage has passed in an earlier run."""

    run_index: int
    has_passed: bool


class _ChangeKey(NamedTuple):
    """The fields of a change that cells must have in common to be listed in one."""

    kind: str
    suite: str
    name: str
    since: int | None


def compute_trends(run: Run, now: PastRun, earlier: Sequence[PastRun]) -> Trends:
    """Compare a run with the earlier ones. `now` is the run in its condensed form."""
    past_results = _collect_past_results(run, now, earlier)
    return Trends(
        earlier_runs=earlier,
        past_results=past_results,
        changes=_ChangeFinder(now, earlier).find_changes(run, past_results),
        flaky_tests=_find_flaky_tests(run, now, earlier, past_results),
    )


def _collect_past_results(
    run: Run, now: PastRun, earlier: Sequence[PastRun]
) -> list[list[PastResult]]:
    """Return, for each cell of a run, its results in the earlier runs."""
    past_results: dict[AxesKey, list[PastResult]] = {result.axes_key: [] for result in run.cells}
    for run_index, past_run in enumerate(earlier):
        old_index_by_test = {test_key: index for index, test_key in enumerate(past_run.tests)}
        old_indexes = [old_index_by_test.get(test_key) for test_key in now.tests]
        # This is the usual case, and spares a long history a step for each test in each cell.
        has_same_tests = past_run.tests == now.tests
        for past_cell in past_run.cells:
            key = make_axes_key(past_cell.axes)
            if key not in past_results:
                continue
            outcomes = past_cell.outcomes.ljust(len(past_run.tests), NO_RECORD_LETTER)
            if not has_same_tests:
                outcomes = _reorder_outcomes(outcomes, old_indexes)
            past_results[key].append(
                PastResult(run_index=run_index, cell=past_cell, outcomes=outcomes)
            )
    return [past_results[result.axes_key] for result in run.cells]


def _reorder_outcomes(outcomes: str, old_indexes: list[int | None]) -> str:
    """Return the letters at the given indexes. None stands for a test that the run did not have."""
    letters = [NO_RECORD_LETTER if index is None else outcomes[index] for index in old_indexes]
    return "".join(letters)


def _generate_stage_verdicts(past_results: list[PastResult], stage: str) -> Iterator[_PastVerdict]:
    """Yield whether a stage has worked in each run that has executed it, newest first."""
    for past in reversed(past_results):
        has_worked = past.cell.known_stages.get(stage)
        if has_worked is not None:
            yield _PastVerdict(run_index=past.run_index, has_passed=has_worked)


def _generate_test_verdicts(
    past_results: list[PastResult], test_index: int
) -> Iterator[_PastVerdict]:
    """Yield whether a test has passed in each run that has executed it, newest first."""
    for past in reversed(past_results):
        letter = past.outcomes[test_index]
        if letter in _PASSING_LETTERS:
            yield _PastVerdict(run_index=past.run_index, has_passed=True)
        elif letter in _FAILING_LETTERS:
            yield _PastVerdict(run_index=past.run_index, has_passed=False)


class _ChangeFinder:
    """Finds the tests and stages that pass now and failed before, or the other way round."""

    def __init__(self, now: PastRun, earlier: Sequence[PastRun]) -> None:
        self._present_commit = now.clean_commit
        self._earlier = earlier
        self._index_by_test = {test_key: index for index, test_key in enumerate(now.tests)}
        self._last_run_by_commit = {
            past_run.clean_commit: run_index
            for run_index, past_run in enumerate(earlier)
            if past_run.clean_commit
        }

    def find_changes(self, run: Run, past_results: list[list[PastResult]]) -> list[ResultChange]:
        """Return each change once, with all the cells that have it, the worst changes first."""
        cell_ids_by_change = defaultdict(list)
        for result, own_past in zip(run.cells, past_results, strict=True):
            for key in self._generate_stage_changes(result, own_past):
                cell_ids_by_change[key].append(result.id)
            for key in self._generate_test_changes(result, own_past):
                cell_ids_by_change[key].append(result.id)
        changes = [
            ResultChange(kind=key.kind, suite=key.suite, name=key.name, cells=ids, since=key.since)
            for key, ids in cell_ids_by_change.items()
        ]
        return sorted(changes, key=lambda change: _KINDS_IN_ORDER.index(change.kind))

    def _generate_stage_changes(
        self, result: CellResult, past_results: list[PastResult]
    ) -> Iterator[_ChangeKey]:
        for stage, has_worked in summarise_stages(result).items():
            verdicts = _generate_stage_verdicts(past_results, stage)
            run_index = self._find_run_with_other_verdict(has_worked, verdicts)
            if run_index is not None:
                kind = "fixed" if has_worked else "newly broken"
                yield _ChangeKey(kind=kind, suite="", name=stage, since=run_index)

    def _generate_test_changes(
        self, result: CellResult, past_results: list[PastResult]
    ) -> Iterator[_ChangeKey]:
        for test in result.tests:
            if test.outcome == "flaky":
                yield _ChangeKey(kind="flaky", suite=test.suite, name=test.id, since=None)
                continue
            has_passed = test.outcome in PASSING_OUTCOMES
            has_run = has_passed or test.outcome in FAILING_OUTCOMES
            if not has_run or not past_results:
                continue
            test_index = self._index_by_test[test.suite, test.id]
            verdicts = _generate_test_verdicts(past_results, test_index)
            run_index = self._find_run_with_other_verdict(has_passed, verdicts)
            if run_index is not None:
                kind = "fixed" if has_passed else "newly failing"
                yield _ChangeKey(kind=kind, suite=test.suite, name=test.id, since=run_index)

    def _find_run_with_other_verdict(
        self, has_passed: bool, verdicts: Iterator[_PastVerdict]
    ) -> int | None:
        """Return the index of the run since which a result has changed, or None if it has not."""
        for verdict in verdicts:
            commit = self._earlier[verdict.run_index].clean_commit
            if verdict.has_passed != has_passed:
                # Cells that last ran in different runs of one commit are to share their change.
                return self._last_run_by_commit[commit] if commit else verdict.run_index
            # A change stays listed through reruns of its commit, so only those are looked past.
            if not commit or commit != self._present_commit:
                return None
        return None


def _find_flaky_tests(
    run: Run, now: PastRun, earlier: Sequence[PastRun], past_results: list[list[PastResult]]
) -> dict[int, str]:
    """Return the evidence for each test that is flaky. Of several pieces, the last one is kept."""
    all_runs = [*earlier, now]
    # These tests pass or fail with the choice of cells that they are compared with.
    compared_test_ids = set()
    for result in run.cells:
        compared_test_ids |= {test.id for test in result.tests if test.agreements}

    evidence = {}
    for cell, own_past in zip(now.cells, past_results, strict=True):
        present = PastResult(run_index=len(all_runs) - 1, cell=cell, outcomes=cell.outcomes)
        results = [*own_past, present]
        for test_index, commit in _generate_mixed_outcomes(results, all_runs):
            _, test_id = now.tests[test_index]
            if test_id not in compared_test_ids:
                short_commit = commit[:_SHORT_COMMIT_LENGTH]
                evidence[test_index] = f"passed and failed at commit {short_commit} in {cell.id}"
        evidence |= _describe_retries(results, cell.id)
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
            outcomes_by_inputs[past_run.clean_commit, past_run.inputs].add(result.outcomes)
    for (commit, _), distinct_outcomes in outcomes_by_inputs.items():
        if len(distinct_outcomes) == 1:
            continue
        letters_by_test = zip(*distinct_outcomes, strict=True)
        for test_index, letters in enumerate(letters_by_test):
            has_failed = not _FAILING_LETTERS.isdisjoint(letters)
            if has_failed and OUTCOME_LETTERS["passed"] in letters:
                yield test_index, commit


def _describe_retries(results: list[PastResult], cell_id: str) -> dict[int, str]:
    """Return the evidence for each test that has needed a retry in any run of a cell."""
    flaky_letter = OUTCOME_LETTERS["flaky"]
    with_retries = [result.outcomes for result in results if flaky_letter in result.outcomes]
    letters_by_test = zip(*with_retries, strict=True)
    runs = format_count(len(results), "run")
    evidence = {}
    for test_index, letters in enumerate(letters_by_test):
        times = letters.count(flaky_letter)
        if times:
            evidence[test_index] = f"passed only on a retry in {times} of {runs} in {cell_id}"
    return evidence


def _describe_flaky_findings(run: Run, now: PastRun) -> dict[int, str]:
    """Return the evidence for each test that `manycell explain` has found to be flaky."""
    evidence = {}
    for finding in run.findings:
        if finding.kind != "flaky":
            continue
        for test_index, (_, test_id) in enumerate(now.tests):
            if test_id in finding.tests:
                evidence[test_index] = finding.message
    return evidence
