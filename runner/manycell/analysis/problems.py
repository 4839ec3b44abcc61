"""The distinct problems of a run, however many tests and cells share each."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis.causes import may_be_of_values
from manycell.model.failures import Kind
from manycell.model.results import BAD, CellResult, Run, Stage, Test, signature

_WORST_FIRST = ("crashed", "timeout", "failed", "error")


class FailedTest(NamedTuple):
    cell: CellResult
    test: Test
    """A failed stage stands here as a test of no suite."""


class Problem(Struct, frozen=True):
    failures: list[FailedTest]
    """The first is the one to show."""

    @property
    def cells(self) -> list[str]:
        return list(dict.fromkeys(cell.id for cell, _ in self.failures))

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(test.id for _, test in self.failures if test.suite))


def as_test(stage: Stage) -> Test:
    test = Test("", stage.name, "error", stage.seconds, stage.message, stage.output)
    return replace(test, location=stage.location, failure=stage.failure)


def find(run: Run) -> list[Problem]:
    """Worst first."""
    failures = sorted(_failures(run), key=_gravity)
    leaders = list(range(len(failures)))
    firsts = dict[object, int]()

    def leader(number: int) -> int:
        while leaders[number] != number:
            number = leaders[number]
        return number

    for number, (_, test) in enumerate(failures):
        for mark in _marks(test):
            earlier, later = sorted((leader(firsts.setdefault(mark, number)), leader(number)))
            leaders[later] = earlier
    groups: dict[int, list[FailedTest]] = {}
    for number, failure in enumerate(failures):
        groups.setdefault(leader(number), []).append(failure)
    ordered = sorted(groups.values(), key=lambda group: (_gravity(group[0]), -len(group)))
    return list(map(Problem, ordered))


def _failures(run: Run) -> Iterator[FailedTest]:
    for cell in run.cells:
        stages = (stage for stage in cell.stages if stage.status == "failed" and stage.message)
        yield from (FailedTest(cell, as_test(stage)) for stage in stages)
        yield from (FailedTest(cell, test) for test in cell.tests if test.outcome in BAD)


def _marks(test: Test) -> Iterator[object]:
    """Two failures that share one of these are the same problem."""
    kind, words = signature(test)
    if test.native_location:
        yield test.suite, test.id, test.native_location
        # One `assert` in a helper serves many tests, which fail for reasons of their own.
        is_abort = test.failure.subject == "SIGABRT"
        yield test.native_location, is_abort and (test.details or test.id)
    elif test.outcome == "crashed" and may_be_of_values(test):
        yield test.suite, test.id, test.outcome
    else:
        yield test.suite, test.id, test.location, kind, words
        # A bare "exit code 1" says nothing about what two tests have in common.
        if test.location or kind is not Kind.OTHER or not test.suite:
            yield test.location, test.failure, words if test.suite else test.message
        elif test.output.strip():
            yield test.outcome, test.message, test.output


def _gravity(failure: FailedTest) -> tuple[bool, bool, int]:
    """A stage that failed has kept tests from running at all."""
    cell, test = failure
    outcome = "crashed" if test.failure.kind is Kind.SANITIZER else test.outcome
    return cell.allow_failure, bool(test.suite), _WORST_FIRST.index(outcome)
