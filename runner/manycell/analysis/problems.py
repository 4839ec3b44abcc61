"""The distinct problems of a run, however many tests and cells share each.

A *failure* is one stage or one test that has failed in one cell. A *problem* is a group of failures
that seem to have the same cause.
"""

from collections.abc import Hashable, Iterable

from msgspec import Struct

from manycell.analysis.grouping import group_records
from manycell.model.failures import FailureKind
from manycell.model.results import FAILING_OUTCOMES, CellResult, Run, Stage, Test

_OUTCOMES_WORST_FIRST = ("crashed", "timeout", "failed", "error")


class _FailureInCell(Struct, frozen=True):
    """The base class of a failed stage and a failed test."""

    cell_result: CellResult


class FailedStage(_FailureInCell, frozen=True):
    """A stage, such as the build, that has itself failed in one cell."""

    stage: Stage

    @property
    def record(self) -> Stage:
        """What has the failure's message, output and location."""
        return self.stage

    @property
    def name(self) -> str:
        """The stage's name."""
        return self.stage.name

    @property
    def key(self) -> Hashable:
        """What tells this failure from the others of its run."""
        return self.cell_result.id, self.stage.name


class FailedTest(_FailureInCell, frozen=True):
    """A test that has failed in one cell."""

    test: Test

    @property
    def record(self) -> Test:
        """What has the failure's message, output and location."""
        return self.test

    @property
    def name(self) -> str:
        """The test's id."""
        return self.test.id

    @property
    def key(self) -> Hashable:
        """What tells this failure from the others of its run."""
        return self.cell_result.id, self.test.suite, self.test.id


CellFailure = FailedStage | FailedTest


class Problem(Struct, frozen=True):
    """A group of failures that seem to have the same cause."""

    failures: list[CellFailure]
    """The first is the one to show."""

    @property
    def cell_ids(self) -> list[str]:
        """The ids of the cells that have the problem, each once."""
        return list(dict.fromkeys(failure.cell_result.id for failure in self.failures))

    @property
    def test_ids(self) -> list[str]:
        """The ids of the tests that have failed, each once."""
        return list(dict.fromkeys(failure.name for failure in select_failed_tests(self.failures)))


def select_failed_tests(failures: Iterable[CellFailure]) -> list[FailedTest]:
    """Return the failures that are of tests, and not of stages."""
    return [failure for failure in failures if isinstance(failure, FailedTest)]


def list_failed_stages(cell_result: CellResult) -> list[FailedStage]:
    """Return a cell's failed stages, except for suites in which only tests have failed."""
    failures = []
    for stage in cell_result.stages:
        if stage.status == "failed" and stage.message:
            failures.append(FailedStage(cell_result=cell_result, stage=stage))
    return failures


def list_cell_failures(cell_result: CellResult) -> list[CellFailure]:
    """Return the failed stages and then the failed tests of a cell."""
    failures: list[CellFailure] = list(list_failed_stages(cell_result))
    for test in cell_result.tests:
        if test.outcome in FAILING_OUTCOMES:
            failures.append(FailedTest(cell_result=cell_result, test=test))
    return failures


def list_failures(run: Run) -> list[CellFailure]:
    """Return the failures of each cell of a run."""
    failures = []
    for cell_result in run.cells:
        failures += list_cell_failures(cell_result)
    return failures


def find_problems(run: Run) -> list[Problem]:
    """Return the problems of a run, the worst first, and among equals the most frequent."""
    failures = sorted(list_failures(run), key=_rank_failure)
    groups = []
    for indexes in group_records([failure.record for failure in failures]):
        groups.append([failures[index] for index in indexes])
    groups.sort(key=lambda group: (_rank_failure(group[0]), -len(group)))
    return [Problem(failures=group) for group in groups]


def _rank_failure(failure: CellFailure) -> tuple[bool, bool, int]:
    """Return a sort key that puts the worst failure first.

    A stage comes before any test, since its failure has kept tests from running at all.
    """
    if failure.record.failure.kind in (FailureKind.SANITIZER, FailureKind.KERNEL_FAULT):
        outcome = "crashed"
    elif isinstance(failure, FailedStage):
        outcome = "error"
    else:
        outcome = failure.test.outcome
    is_test = isinstance(failure, FailedTest)
    return failure.cell_result.allow_failure, is_test, _OUTCOMES_WORST_FIRST.index(outcome)
