"""The distinct problems of a run, however many tests and cells share each.

A *failure* is one stage or one test that has failed in one cell. A *problem* is a group of failures
that seem to have the same cause.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from msgspec import Struct

from manycell.analysis.causes import may_be_wrong_value
from manycell.model.failures import FailureKind
from manycell.model.results import (
    FAILING_OUTCOMES,
    CellResult,
    Run,
    Stage,
    Test,
    compute_failure_signature,
)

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


def list_failures(run: Run) -> list[CellFailure]:
    """Return the failed stages and then the failed tests of each cell of a run."""
    failures: list[CellFailure] = []
    for cell_result in run.cells:
        failures += list_failed_stages(cell_result)
        for test in cell_result.tests:
            if test.outcome in FAILING_OUTCOMES:
                failures.append(FailedTest(cell_result=cell_result, test=test))
    return failures


def find_problems(run: Run) -> list[Problem]:
    """Return the problems of a run, the worst first, and among equals the most frequent."""
    failures = sorted(list_failures(run), key=_rank_failure)
    groups = _group_by_fingerprints(failures)
    groups.sort(key=lambda group: (_rank_failure(group[0]), -len(group)))
    return [Problem(failures=group) for group in groups]


def _rank_failure(failure: CellFailure) -> tuple[bool, bool, int]:
    """Return a sort key that puts the worst failure first.

    A stage comes before any test, since its failure has kept tests from running at all.
    """
    if failure.record.failure.kind is FailureKind.SANITIZER:
        outcome = "crashed"
    elif isinstance(failure, FailedStage):
        outcome = "error"
    else:
        outcome = failure.test.outcome
    is_test = isinstance(failure, FailedTest)
    return failure.cell_result.allow_failure, is_test, _OUTCOMES_WORST_FIRST.index(outcome)


class _DisjointSets:
    """A union-find structure for the numbers from 0. A set's root is its lowest number."""

    def __init__(self, size: int) -> None:
        self._parents = list(range(size))

    def find_root(self, number: int) -> int:
        while self._parents[number] != number:
            number = self._parents[number]
        return number

    def join(self, first: int, second: int) -> None:
        roots = (self.find_root(first), self.find_root(second))
        self._parents[max(roots)] = min(roots)


def _group_by_fingerprints(failures: list[CellFailure]) -> list[list[CellFailure]]:
    """Group the failures that share a fingerprint, directly or by way of other failures."""
    sets = _DisjointSets(len(failures))
    first_index_by_fingerprint: dict[Hashable, int] = {}
    for index, failure in enumerate(failures):
        if isinstance(failure, FailedStage):
            fingerprints = _list_stage_fingerprints(failure.stage)
        else:
            fingerprints = _list_test_fingerprints(failure.test)
        for fingerprint in fingerprints:
            first_index = first_index_by_fingerprint.setdefault(fingerprint, index)
            sets.join(first_index, index)

    groups_by_root = defaultdict(list)
    for index, failure in enumerate(failures):
        groups_by_root[sets.find_root(index)].append(failure)
    return list(groups_by_root.values())


def _list_stage_fingerprints(stage: Stage) -> list[Hashable]:
    """Return values of which a failed stage must share one with a failure of the same problem."""
    return [
        ("same stage and error", stage.name, stage.location, compute_failure_signature(stage)),
        ("same error", stage.location, stage.failure, stage.message),
    ]


def _list_test_fingerprints(test: Test) -> list[Hashable]:
    """Return values of which a failed test must share one with a failure of the same problem."""
    if test.native_location:
        return _list_native_fingerprints(test)
    if test.outcome == "crashed" and may_be_wrong_value(test):
        return [("same test crashes", test.suite, test.id)]

    kind, message_without_numbers = compute_failure_signature(test)
    fingerprints: list[Hashable] = [
        ("same test and error", test.suite, test.id, test.location, kind, message_without_numbers)
    ]
    # A bare "exit code 1" says nothing about what two tests have in common.
    if test.location or kind is not FailureKind.OTHER:
        fingerprints.append(("same error", test.location, test.failure, message_without_numbers))
    elif test.output.strip():
        fingerprints.append(("same output", test.outcome, test.message, test.output))
    return fingerprints


def _list_native_fingerprints(test: Test) -> list[Hashable]:
    """Return the fingerprints of a test that has failed at a known line of native code."""
    same_test_and_line = ("same test and line", test.suite, test.id, test.native_location)
    if test.failure.subject == "SIGABRT":
        # One `assert` in a helper serves many tests, which fail for reasons of their own.
        stack = test.details or test.id
        return [same_test_and_line, ("same line and stack", test.native_location, stack)]
    return [same_test_and_line, ("same line", test.native_location)]
