"""Finding what is newly broken, newly failing or fixed. docs/reports.md has the rules.

A change is news until a run of another commit has *reported* it. A run of uncommitted edits reports
nothing for good, since its results belong to no commit. Nor does a run that has left out cells or
tests which the present one has, since it has not shown the whole.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from manycell.analysis.earlier import CellPart, KnownCell, collect_imported_modules
from manycell.analysis.verdicts import PastVerdict, PastVerdicts, find_last_pass
from manycell.model.history import summarise_stages
from manycell.model.results import FAILING_OUTCOMES, AxesKey, Run, Test, TestKey

WHOLE_CELL = "the cell"
"""The name in a change of a cell's status."""

_SHORTFALL_STATUSES = ("missing", "skipped", "built", "partial")
_KINDS_IN_ORDER = ("newly broken", "newly failing", *_SHORTFALL_STATUSES, "flaky", "fixed")


class ResultChange(Struct, frozen=True):
    """A test, a stage, a cell or a benchmark whose result has changed. The page gets the fields."""

    kind: str
    """The change: "newly broken" (a stage), "newly failing" (a test), "flaky" or "fixed".

    For a cell, it is the new status. For a benchmark, it is "slower" or "faster".
    """
    suite: str
    """The name of the suite, or "" for a stage or a cell."""
    name: str
    """The id of the test or the benchmark, or the name of the stage."""
    cells: list[str]
    """The ids of the cells in which it has changed."""
    since: int | None
    """The index of the last run of the last commit with the other result, if there is one."""
    note: str = ""
    """What else is different, such as "with other options"."""
    first: int | None = None
    """For a benchmark, the index of a run of the first commit with the new time."""
    earlier: int | None = None
    """If the new result is not the present run's, the position of its run among the earlier."""


class _ChangeKey(NamedTuple):
    """The fields of a change that cells must have in common to be listed in one."""

    kind: str
    suite: str
    name: str
    since: int | None = None
    note: str = ""


def find_changes(
    run: Run, known_cells: Sequence[KnownCell], verdicts: PastVerdicts
) -> list[ResultChange]:
    """Return each change once, with all the cells that have it, the worst changes first."""
    last_run_by_commit = {
        past_run.clean_commit: run_index for run_index, past_run in enumerate(verdicts.runs)
    }
    own_cell_keys = {result.axes_key for result in run.cells}
    cell_ids_by_change = defaultdict(list)
    for cell in known_cells:
        for part in cell.parts:
            # An earlier result of another commit was the news of that commit.
            if part.run.commit != run.commit:
                continue
            for key in _ChangeFinder(part, verdicts, own_cell_keys).generate_changes():
                commit = None if key.since is None else verdicts.runs[key.since].clean_commit
                if commit:
                    # Cells that last ran in different runs of one commit are to share a change.
                    key = key._replace(since=last_run_by_commit[commit])
                cell_ids_by_change[key, part.earlier_index].append(part.result.id)

    changes = [
        ResultChange(**key._asdict(), cells=cell_ids, earlier=earlier_index)
        for (key, earlier_index), cell_ids in cell_ids_by_change.items()
    ]
    changes.sort(
        key=lambda change: (_KINDS_IN_ORDER.index(change.kind), change.earlier is not None)
    )
    return changes


class _ChangeFinder:
    """Finds the changes in what one run says about one cell."""

    def __init__(self, part: CellPart, verdicts: PastVerdicts, own_cell_keys: set[AxesKey]) -> None:
        self._run = part.run
        self._result = part.result
        self._is_present = part.earlier_index is None
        self._history = verdicts
        self._own_cell_keys = own_cell_keys
        self._past = verdicts.select_cell(part.result, part.run, is_present=self._is_present)

    def generate_changes(self) -> Iterator[_ChangeKey]:
        """Yield the changes of the cell's status, of its stages, and of its tests."""
        candidates = [self._find_status_change()]
        for stage_name, has_worked in summarise_stages(self._result).items():
            candidates.append(self._find_stage_change(stage_name, has_worked=has_worked))
        for test in self._result.tests:
            if test.outcome == "flaky":
                candidates.append(_ChangeKey(kind="flaky", suite=test.suite, name=test.id))
            elif test.outcome in FAILING_OUTCOMES:
                change = _ChangeKey(kind="newly failing", suite=test.suite, name=test.id)
                verdicts = [
                    verdict
                    for verdict in self._past.generate_for_test((test.suite, test.id))
                    if not self._is_pass_without_other_tests(verdict, test.suite)
                ]
                candidates.append(self._date_failure(change, verdicts, f"test:{test.suite}"))
        candidates += map(self._find_test_fix, self._past.list_failed_tests())
        return filter(None, candidates)

    def _find_status_change(self) -> _ChangeKey | None:
        """Return a change if the cell has not failed, and yet no longer passes."""
        result = self._result
        if result.status not in _SHORTFALL_STATUSES or not result.options.runs_all_tests:
            return None
        # The status of an earlier result may be only that of what remains of it.
        if not self._is_present:
            return None
        verdicts = list(self._past.generate_for_shortfall(result.status))
        # Of these statuses, only "missing" fails a run. The others are news only after a pass.
        before = [verdict.kind for verdict in verdicts if verdict.kind != "failed"]
        if result.status != "missing" and before[:1] != ["passed"]:
            return None
        change = _ChangeKey(kind=result.status, suite="", name=WHOLE_CELL)
        return self._date_failure(change, verdicts, stage_name=None)

    def _find_stage_change(self, stage_name: str, *, has_worked: bool) -> _ChangeKey | None:
        verdicts = list(self._past.generate_for_stage(stage_name))
        if not has_worked:
            change = _ChangeKey(kind="newly broken", suite="", name=stage_name)
            return self._date_failure(change, verdicts, stage_name)
        # A suite may have failed in a part that the filters have left out.
        if stage_name.startswith("test:") and self._result.options.filters.narrows_suites:
            return None
        failure = self._find_mended_failure(verdicts, stage_name)
        if failure is None:
            return None
        return _ChangeKey(kind="fixed", suite="", name=stage_name, since=failure.run_index)

    def _date_failure(
        self, change: _ChangeKey, verdicts: list[PastVerdict], stage_name: str | None
    ) -> _ChangeKey | None:
        """Return the change for a failure with its last pass, or None if the failure is no news."""
        failures = list(itertools.takewhile(lambda verdict: verdict.kind == "failed", verdicts))
        for failure in failures:
            if failure.cell.allow_failure and not self._result.allow_failure and stage_name:
                return change._replace(note="and its failure is no longer allowed")
            if self._has_reported(failure):
                return None
        if failures == verdicts and self._goes_back_to_first_run(failures):
            return None

        last_pass = find_last_pass(verdicts)
        if last_pass is None:
            return change._replace(note="with no earlier pass in the history")
        if stage_name and self._past.has_same_conditions(last_pass, stage_name) is False:
            change = change._replace(note="with other options")
        return change._replace(since=last_pass.run_index)

    def _goes_back_to_first_run(self, past_failures: list[PastVerdict]) -> bool:
        """Return whether the history has no run from before a failure first occurred."""
        runs = self._history.runs
        if not runs:
            return True
        if past_failures:
            return past_failures[-1].run.started <= runs[0].started
        return not self._is_present and self._run.started <= runs[0].started

    def _find_test_fix(self, test_key: TestKey) -> _ChangeKey | None:
        """Return a change if a test that has once failed is now fixed."""
        suite, test_id = test_key
        test = self._tests_by_key.get(test_key)
        has_passed = test.outcome == "passed" if test else test_key in self._imported_modules
        if not has_passed:
            return None
        verdicts = list(self._past.generate_for_test(test_key))
        failure = self._find_mended_failure(verdicts, f"test:{suite}")
        if failure is None:
            return None
        # If the code is the same, nothing was fixed: the test is flaky, or depends on other tests.
        if test and any(self._has_failed_on_same_code(verdict, suite) for verdict in verdicts):
            return None
        # A test that was outvoted in `cell.agree` passes whenever the other cells do not run.
        if test and test.agreements:
            cells_then = self._history.get_cell_keys(failure.run_index)
            if not cells_then <= self._own_cell_keys or not self._is_present:
                return None
        return _ChangeKey(kind="fixed", suite=suite, name=test_id, since=failure.run_index)

    def _has_failed_on_same_code(self, verdict: PastVerdict, suite: str) -> bool:
        return verdict.kind == "failed" and self._has_same_code_and_options(verdict, suite)

    def _is_pass_without_other_tests(self, verdict: PastVerdict, suite: str) -> bool:
        """Return whether a test has passed in a run whose only difference was fewer tests."""
        is_narrower = self._result.options.runs_all_tests and not verdict.cell.runs_all_tests
        is_pass = verdict.kind == "passed"
        return is_pass and is_narrower and self._has_same_code_and_options(verdict, suite)

    def _has_same_code_and_options(self, verdict: PastVerdict, suite: str) -> bool:
        run = self._run
        has_same_files = run.files_key and verdict.run.files_key == run.files_key
        has_same_commit = run.clean_commit and verdict.run.clean_commit == run.clean_commit
        if not has_same_files and not has_same_commit:
            return False
        return self._past.has_same_conditions(verdict, f"test:{suite}") is not False

    def _find_mended_failure(
        self, verdicts: list[PastVerdict], stage_name: str
    ) -> PastVerdict | None:
        """Return the last failure with the same options, if the pass after it is still news."""
        for verdict in verdicts:
            if not self._past.has_same_conditions(verdict, stage_name):
                continue
            if verdict.kind == "failed":
                return verdict
            if self._has_reported(verdict):
                return None
        return None

    def _has_reported(self, verdict: PastVerdict) -> bool:
        """Return whether an earlier run with the present result has used up the news."""
        commit = verdict.run.clean_commit
        if commit is None or commit == self._run.commit:
            return False
        if self._result.options.runs_all_tests and not verdict.cell.runs_all_tests:
            return False
        if verdict.run.has_all_cells:
            return True
        return self._run_cell_keys <= self._history.get_cell_keys(verdict.run_index)

    @cached_property
    def _run_cell_keys(self) -> set[AxesKey]:
        if self._is_present:
            return self._own_cell_keys
        return {result.axes_key for result in self._run.cells}

    @cached_property
    def _tests_by_key(self) -> dict[TestKey, Test]:
        return {(test.suite, test.id): test for test in self._result.tests}

    @cached_property
    def _imported_modules(self) -> set[TestKey]:
        return collect_imported_modules(self._result)
