"""In which cells of a run each failing test or stage fails, and in which it passes."""

from collections.abc import Iterator

from msgspec import Struct

from manycell.model.failures import NOT_STARTED_KINDS, FailureKind
from manycell.model.results import FAILING_OUTCOMES, PASSING_OUTCOMES, CellResult, Run, Stage, Test

_RecordKey = tuple[str, str]
"""For a test, the name of its suite and its id. For a stage, its name and ""."""

_UNINFORMATIVE_KINDS = (*NOT_STARTED_KINDS, FailureKind.MISSING_TOOL)
"""The kinds of failure that say something about the host, and nothing about the target."""


class FailureInCell(Struct, frozen=True):
    """The failure of a test or a stage in one cell."""

    cell_index: int
    """The position of the cell in the run."""
    record: Stage | Test


class FailureSpread(Struct, frozen=True):
    """How one test or stage has fared across the cells, given that it has failed in some."""

    test_id: str
    """The id of the test, or "" for a stage."""
    failures: list[FailureInCell]
    passing_cells: list[int]
    """The positions in the run of the cells where it has passed."""


def list_failure_spreads(run: Run) -> list[FailureSpread]:
    """Return the spread of each test and each stage that has failed in some cell."""
    spreads: dict[_RecordKey, FailureSpread] = {}
    for cell_index, result in enumerate(run.cells):
        for key, record in _generate_failed_records(result):
            if record.failure.kind in _UNINFORMATIVE_KINDS:
                continue
            if key not in spreads:
                _, test_id = key
                spreads[key] = FailureSpread(test_id=test_id, failures=[], passing_cells=[])
            spreads[key].failures.append(FailureInCell(cell_index=cell_index, record=record))
    if not spreads:
        return []

    for cell_index, result in enumerate(run.cells):
        for key in _collect_passed_keys(result):
            if key in spreads:
                spreads[key].passing_cells.append(cell_index)
    return list(spreads.values())


def _generate_failed_records(result: CellResult) -> Iterator[tuple[_RecordKey, Stage | Test]]:
    """Yield the failed tests and stages of a cell, each with its key."""
    for test in result.tests:
        if test.outcome in FAILING_OUTCOMES:
            yield (test.suite, test.id), test
    for stage in result.stages:
        # A download that broke says nothing about a platform.
        if stage.has_own_failure and stage.name != "provision":
            yield (stage.name, ""), stage


def _collect_passed_keys(result: CellResult) -> set[_RecordKey]:
    """Return the keys of the tests, test modules and stages that have passed in a cell."""
    keys = set()
    for test in result.tests:
        if test.outcome in PASSING_OUTCOMES:
            keys.add((test.suite, test.id))
            # A module has a record only where it cannot be imported. Elsewhere its tests show that
            # it can.
            module = test.id.partition("::")[0]
            keys.add((test.suite, module))
    for stage in result.stages:
        if stage.status in ("passed", "partial"):
            keys.add((stage.name, ""))
    return keys
