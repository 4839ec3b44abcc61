"""The results of earlier runs that no later run has replaced.

A run of some cells, or of some tests, says nothing about the others. Their latest results stay
known as *earlier results*: a list of runs, newest first, each cut down to what is still the latest.
So each result stays with its own commit, options, findings and source lines, and a test has a
result in only one of the runs.
"""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from manycell.model.options import Conditions, extract_conditions
from manycell.model.results import FAILING_OUTCOMES, AxesKey, CellResult, Run, Stage, Test, TestKey
from manycell.model.status import update_cell_status
from manycell.plugin.globs import covers_id


class CellPart(Struct, frozen=True):
    """What one run contributes to the latest results of a cell."""

    run: Run
    result: CellResult
    earlier_index: int | None
    """The position of the run among the earlier results, or None for the present run."""


class KnownCell(Struct, frozen=True):
    """The latest results of one cell."""

    parts: list[CellPart]
    """The runs that have them, newest first."""
    result: CellResult
    """All of them together, with the status that follows."""


def subtract_newer_run(earlier: Sequence[Run], newer: Run) -> list[Run]:
    """Return the earlier results without those that a newer run has replaced."""
    newer_by_axes = {result.axes_key: _NewerResult(result) for result in newer.cells}
    newer_ids = {result.id for result in newer.cells}
    remaining_runs = []
    for run in earlier:
        results = []
        for result in run.cells:
            if result.axes_key in newer_by_axes:
                remainder = newer_by_axes[result.axes_key].subtract_from(result)
                if remainder:
                    results.append(remainder)
            # An id may have come to mean another cell.
            elif result.id not in newer_ids:
                results.append(result)
        if results:
            remaining_runs.append(replace(run, cells=results))
    return remaining_runs


class _NewerResult:
    """A cell's newer result, which can say what it replaces."""

    def __init__(self, result: CellResult) -> None:
        self._result = result
        self._filters = result.options.filters
        self._ended_stages = {
            stage.name: stage
            for stage in result.stages
            if stage.status not in ("skipped", "interrupted")
        }

    def subtract_from(self, older: CellResult) -> CellResult | None:
        """Return what remains of an older result of the cell, or None if nothing does."""
        if self._result.options.runs_all_tests and self._result.finished:
            return None
        tests = [test for test in older.tests if not self._replaces_test(test)]
        failing_suites = {test.suite for test in tests if test.outcome in FAILING_OUTCOMES}
        stages = []
        for stage in older.stages:
            if stage.has_own_failure and self._replaces_failure(stage):
                stage = replace(stage, message="", output="")
            has_lost_its_failures = (
                stage.status == "failed" and not stage.message and stage.suite not in failing_suites
            )
            if not has_lost_its_failures:
                stages.append(stage)
        if not tests and not any(stage.has_own_failure for stage in stages):
            return None

        test_keys = {(test.suite, test.id) for test in tests}
        benchmarks = [timed for timed in older.benchmarks if (timed.suite, timed.id) in test_keys]
        remainder = replace(
            older, id=self._result.id, stages=stages, tests=tests, benchmarks=benchmarks
        )
        return update_cell_status(remainder)

    def _replaces_failure(self, older: Stage) -> bool:
        newer = self._ended_stages.get(older.name)
        if newer is None:
            return False
        # A suite may fail in a part that the filters have left out.
        return newer.has_own_failure or not newer.suite or not self._filters.narrows_suites

    def _replaces_test(self, older: Test) -> bool:
        if (older.suite, older.id) in self._test_keys:
            return True
        # A module has a record of its own only while it cannot be imported.
        if (older.suite, older.id) in self._imported_modules:
            return True
        module = older.id.partition("::")[0]
        if module.endswith(".py") and (older.suite, module) in self._test_keys:
            return True
        return self._is_removed(older)

    def _is_removed(self, older: Test) -> bool:
        """Return whether the newer run would have had a test, if that still existed."""
        stage = self._ended_stages.get(f"test:{older.suite}")
        if stage is None or stage.has_own_failure or self._filters.pytest_args:
            return False
        if (older.suite, older.id) in self._unreached_keys:
            return False
        if self._filters.globs and not covers_id(older.id, self._filters.globs):
            return False
        chosen = self._filters.chosen
        starts = tuple(name + end for name in chosen for end in ("/", "::", "["))
        return not chosen or f"{older.id}/".startswith(starts)

    @cached_property
    def _test_keys(self) -> set[TestKey]:
        return {(test.suite, test.id) for test in self._result.tests if test.outcome != "not_run"}

    @cached_property
    def _unreached_keys(self) -> set[TestKey]:
        return {(test.suite, test.id) for test in self._result.tests if test.outcome == "not_run"}

    @cached_property
    def _imported_modules(self) -> set[TestKey]:
        return collect_imported_modules(self._result)


def collect_imported_modules(result: CellResult) -> set[TestKey]:
    """Return the Python modules whose tests a cell has collected, each with its suite."""
    modules = set()
    for test in result.tests:
        module, separator, _ = test.id.partition("::")
        if separator and module.endswith(".py"):
            modules.add((test.suite, module))
    return modules


def list_known_cells(run: Run, earlier: Sequence[Run]) -> list[KnownCell]:
    """Return the cells of a run, and then those that have only earlier results."""
    parts_by_axes: dict[AxesKey, list[CellPart]] = {}
    for result in run.cells:
        parts_by_axes[result.axes_key] = [CellPart(run=run, result=result, earlier_index=None)]
    for index, earlier_run in enumerate(earlier):
        for result in earlier_run.cells:
            part = CellPart(run=earlier_run, result=result, earlier_index=index)
            parts_by_axes.setdefault(result.axes_key, []).append(part)
    return [
        KnownCell(parts=parts, result=_combine_parts(parts)) for parts in parts_by_axes.values()
    ]


def _combine_parts(parts: Sequence[CellPart]) -> CellResult:
    """Return a cell's newest result, with what the older ones add to it."""
    newest = parts[0].result
    if len(parts) == 1:
        return newest
    tests: dict[TestKey, Test] = {}
    stages = list(newest.stages)
    benchmarks = []
    for part in parts:
        for test in part.result.tests:
            newer = tests.get((test.suite, test.id))
            if newer is None or newer.outcome == "not_run":
                tests[test.suite, test.id] = test
        known_names = {stage.name for stage in stages}
        for stage in part.result.stages:
            is_new_suite = stage.suite and stage.name not in known_names
            if is_new_suite or (stage.has_own_failure and stage not in stages):
                stages.append(stage)
        benchmarks += part.result.benchmarks
    combined = replace(newest, tests=list(tests.values()), stages=stages, benchmarks=benchmarks)
    return update_cell_status(combined)


def have_same_code(run: Run, other: Run) -> bool:
    """Return whether two runs are known to have tested the same files."""
    if run is other or (run.files_key and run.files_key == other.files_key):
        return True
    if run.clean_commit is None:
        return False
    return run.clean_commit == other.clean_commit and run.untracked == other.untracked


def select_comparable_cells(cells: Sequence[KnownCell], conditions: Conditions) -> list[KnownCell]:
    """Return the cells with only those of their results that were had under some conditions."""
    comparable = []
    for cell in cells:
        parts = []
        for part in cell.parts:
            result = _select_records(part.result, conditions)
            if result:
                parts.append(replace(part, result=result))
        if parts:
            comparable.append(KnownCell(parts=parts, result=_combine_parts(parts)))
    return comparable


def _select_records(result: CellResult, conditions: Conditions) -> CellResult | None:
    """Return a result with only its tests and stages under some conditions, or None if it has none.

    In a merge, they can come from jobs with different options.
    """
    has_conditions = extract_conditions(result.options) == conditions

    def is_wanted(record: Stage | Test) -> bool:
        if record.options:
            return extract_conditions(record.options) == conditions
        return has_conditions

    tests = list(filter(is_wanted, result.tests))
    stages = list(filter(is_wanted, result.stages))
    if has_conditions and tests == result.tests and stages == result.stages:
        return result
    if not tests and not stages:
        return None
    return update_cell_status(replace(result, tests=tests, stages=stages))
