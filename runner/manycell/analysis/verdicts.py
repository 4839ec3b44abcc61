"""Looking up in the history how a test, a stage or a whole cell has fared in earlier runs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from manycell.model.history import (
    NO_RECORD_LETTER,
    PastCell,
    PastRun,
    compute_inputs_key,
    summarise_conditions,
)
from manycell.model.options import USUAL_SEED
from manycell.model.results import (
    FAILING_OUTCOMES,
    OUTCOME_LETTERS,
    PASSING_OUTCOMES,
    AxesKey,
    CellResult,
    CellStatus,
    Run,
    TestKey,
    make_axes_key,
)

FAILING_LETTERS = {OUTCOME_LETTERS[outcome] for outcome in FAILING_OUTCOMES}
_PASSING_LETTERS = {OUTCOME_LETTERS[outcome] for outcome in PASSING_OUTCOMES}
_EXCUSED_LETTERS = {OUTCOME_LETTERS["skipped"], OUTCOME_LETTERS["xfailed"]}
_FAILING_LETTER = re.compile(f"[{''.join(sorted(FAILING_LETTERS))}]")

VerdictKind = Literal["passed", "failed", "excused"]
"""How something has fared. A test is "excused" if it was skipped, xfailed, or did not exist."""


class PastVerdict(NamedTuple):
    """How a test, a stage or a cell has fared in one earlier run."""

    kind: VerdictKind
    run_index: int
    run: PastRun
    cell: PastCell


class _IndexedRun:
    """An earlier run, in which tests can be looked up. Few runs are, so the indexes are lazy."""

    def __init__(self, run_index: int, run: PastRun) -> None:
        self.run_index = run_index
        self.run = run

    @cached_property
    def _index_by_test(self) -> dict[TestKey, int]:
        return {test_key: index for index, test_key in enumerate(self.run.tests)}

    @cached_property
    def _indexes_by_module(self) -> dict[TestKey, list[int]]:
        indexes = defaultdict(list)
        for index, (suite, test_id) in enumerate(self.run.tests):
            module, separator, _ = test_id.partition("::")
            if separator:
                indexes[suite, module].append(index)
        return indexes

    @cached_property
    def cell_keys(self) -> set[AxesKey]:
        """The cells that the run had."""
        return {make_axes_key(cell.axes) for cell in self.run.cells}

    def judge_test(self, cell: PastCell, test_key: TestKey) -> VerdictKind | None:
        """Return how a test has fared in a cell, or None if the run says nothing about it."""
        letter = _get_letter(cell, self._index_by_test.get(test_key))
        if letter in _PASSING_LETTERS:
            return "passed"
        if letter in FAILING_LETTERS:
            return "failed"
        if letter in _EXCUSED_LETTERS:
            return "excused"
        if letter != NO_RECORD_LETTER:
            return None

        # A module has a record only where it cannot be imported. Its tests show that it can.
        if test_key[1].endswith(".py"):
            for index in self._indexes_by_module.get(test_key, []):
                if _get_letter(cell, index) != NO_RECORD_LETTER:
                    return "passed"
        if cell.runs_all_tests and cell.status in ("passed", "partial"):
            return "excused"
        return None


def _get_letter(cell: PastCell, test_index: int | None) -> str:
    if test_index is None or test_index >= len(cell.outcomes):
        return NO_RECORD_LETTER
    return cell.outcomes[test_index]


class PastVerdicts:
    """The history, arranged by cell."""

    def __init__(self, runs: Sequence[PastRun]) -> None:
        self.runs = runs
        """The earlier runs, oldest first."""
        self._indexed_runs = [_IndexedRun(index, run) for index, run in enumerate(runs)]
        self._results_by_cell: dict[AxesKey, list[tuple[_IndexedRun, PastCell]]] = defaultdict(list)
        for indexed in reversed(self._indexed_runs):
            for cell in indexed.run.cells:
                self._results_by_cell[make_axes_key(cell.axes)].append((indexed, cell))

    def select_cell(self, result: CellResult, run: Run, *, is_present: bool) -> "CellVerdicts":
        """Return a cell's past. That of an earlier result ends before its own run."""
        results = self._results_by_cell.get(result.axes_key, [])
        if not is_present:
            results = [pair for pair in results if pair[0].run.started < run.started]
        return CellVerdicts(results, result, run)

    def get_cell_keys(self, run_index: int) -> set[AxesKey]:
        """Return the cells that an earlier run had."""
        return self._indexed_runs[run_index].cell_keys


class CellVerdicts:
    """The past of one result of a cell. Verdicts come newest first."""

    def __init__(
        self, past: list[tuple[_IndexedRun, PastCell]], result: CellResult, run: Run
    ) -> None:
        self._past = past
        self._result = result
        self._run = run

    def generate_for_test(self, test_key: TestKey) -> Iterator[PastVerdict]:
        """Yield how a test has fared in each run that says something about it."""
        for indexed, cell in self._past:
            kind = indexed.judge_test(cell, test_key)
            if kind:
                yield PastVerdict(kind, indexed.run_index, indexed.run, cell)

    def generate_for_stage(self, stage_name: str) -> Iterator[PastVerdict]:
        """Yield whether a stage has worked in each run that has executed it."""
        for indexed, cell in self._past:
            has_worked = cell.known_stages.get(stage_name)
            kind: VerdictKind
            if has_worked is not None:
                kind = "passed" if has_worked else "failed"
            elif cell.runs_all_tests and cell.status not in ("failed", "interrupted", "missing"):
                kind = "excused"
            else:
                continue
            yield PastVerdict(kind, indexed.run_index, indexed.run, cell)

    def generate_for_shortfall(self, status: CellStatus) -> Iterator[PastVerdict]:
        """Yield how the cell has fared in each run of all its tests.

        `status` is one that falls short of a pass, such as "skipped", and counts as the failure.
        Any other status but a pass is excused.
        """
        for indexed, cell in self._past:
            if not cell.runs_all_tests or cell.status == "interrupted":
                continue
            kind: VerdictKind = "excused"
            if cell.status == status:
                kind = "failed"
            elif cell.status == "passed":
                kind = "passed"
            yield PastVerdict(kind, indexed.run_index, indexed.run, cell)

    def list_failed_tests(self) -> list[TestKey]:
        """Return the tests that have failed in any of the runs."""
        test_keys = []
        for indexed, cell in self._past:
            tests = indexed.run.tests
            for match in _FAILING_LETTER.finditer(cell.outcomes, 0, len(tests)):
                test_keys.append(tests[match.start()])
        return list(dict.fromkeys(test_keys))

    def has_same_conditions(self, verdict: PastVerdict, stage_name: str) -> bool | None:
        """Return whether a stage has run with the options that it had then, or None if unknown."""
        own_key = self._conditions.get(stage_name)
        if verdict.cell.conditions is not None:
            return verdict.cell.conditions.get(stage_name) == own_key

        # An older file has only one hash of the seed, all options and the untracked files.
        if not stage_name.startswith("test:"):
            return True if own_key is None else None
        run = self._run
        if verdict.run.inputs == compute_inputs_key(run.seed, run.selection, run.untracked):
            return True
        if verdict.run.inputs == compute_inputs_key(USUAL_SEED, [], run.untracked):
            return own_key is None
        return None

    @cached_property
    def _conditions(self) -> dict[str, str]:
        return summarise_conditions(self._result, self._run)


def find_last_pass(verdicts: Iterable[PastVerdict]) -> PastVerdict | None:
    """Return the first of some verdicts that is a pass, if any is."""
    for verdict in verdicts:
        if verdict.kind == "passed":
            return verdict
    return None
