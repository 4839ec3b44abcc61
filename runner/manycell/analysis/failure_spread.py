"""In which cells of a run each failing test or stage fails, and in which it passes."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from manycell.axes import CPU, Cell
from manycell.model.failures import NOT_STARTED_KINDS
from manycell.model.results import FAILING_OUTCOMES, PASSING_OUTCOMES, CellResult, Run, Stage, Test


class _RecordKey(NamedTuple):
    """What names a test or a stage in any cell."""

    suite: str
    test_id: str = ""
    stage: str = ""


class FailureInCell(Struct, frozen=True):
    """The failure of a test or a stage in one cell."""

    cell_index: int
    """The position of the cell in the run."""
    record: Stage | Test


class FailureSpread(Struct, frozen=True):
    """How one test or stage has fared across the cells, given that it has failed in some."""

    suite: str
    """The name of the suite, or "" for a stage that runs none."""
    test_id: str
    """The id of the test, or "" for a stage."""
    failures: list[FailureInCell] = []
    passing_cells: list[int] = []
    """The positions in the run of the cells where it has passed."""
    expected_cells: list[int] = []
    """The positions of the cells where it has failed as expected."""


def list_failure_spreads(run: Run) -> list[FailureSpread]:
    """Return the spread of each test and each stage that has failed in some cell."""
    spreads: dict[_RecordKey, FailureSpread] = {}
    for cell_index, result in enumerate(run.cells):
        for key, record in _generate_failed_records(result):
            if _is_down_to_host(record, result):
                continue
            if key not in spreads:
                spreads[key] = FailureSpread(suite=key.suite, test_id=key.test_id)
            spreads[key].failures.append(FailureInCell(cell_index=cell_index, record=record))
    if not spreads:
        return []

    for cell_index, result in enumerate(run.cells):
        for key in _collect_passed_keys(result):
            if key in spreads:
                spreads[key].passing_cells.append(cell_index)
        for test in result.tests:
            if test.outcome == "xfailed" and _RecordKey(test.suite, test.id) in spreads:
                spreads[_RecordKey(test.suite, test.id)].expected_cells.append(cell_index)
    return list(spreads.values())


def _is_down_to_host(record: Stage | Test, result: CellResult) -> bool:
    """Return whether a failure says something about the host, and nothing about the target."""
    if record.failure.missing_extension:
        return not Cell(result.id, result.axes)[CPU]
    return record.failure.kind in NOT_STARTED_KINDS


def _generate_failed_records(result: CellResult) -> Iterator[tuple[_RecordKey, Stage | Test]]:
    """Yield the failed tests and stages of a cell, each with its key."""
    for test in result.tests:
        if test.outcome in FAILING_OUTCOMES:
            yield _RecordKey(test.suite, test.id), test
    for stage in result.stages:
        # A download that broke says nothing about a platform.
        if stage.has_own_failure and stage.name != "provision":
            yield _RecordKey(stage.suite or "", stage=stage.name), stage


def _collect_passed_keys(result: CellResult) -> set[_RecordKey]:
    """Return the keys of the tests, test modules and stages that have passed in a cell."""
    keys = set()
    for test in result.tests:
        if test.outcome in PASSING_OUTCOMES:
            keys.add(_RecordKey(test.suite, test.id))
            # A module has a record only where it cannot be imported. Elsewhere its tests show that
            # it can.
            module = test.id.partition("::")[0]
            keys.add(_RecordKey(test.suite, module))
    for stage in result.stages:
        if stage.has_worked:
            keys.add(_RecordKey(stage.suite or "", stage=stage.name))
    return keys
