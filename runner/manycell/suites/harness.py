"""The base class of the kinds of suite."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NoReturn

from manycell.model.results import FAILING_OUTCOMES, Conclusion, Test
from manycell.suites.context import SuiteContext
from manycell.system.errors import StageError
from manycell.system.words import format_count

Results = dict[str, Test]
"""Records by the id under which the harness knows each test."""


class Harness(ABC):
    """Starts one kind of test tool, and reads its results. `loop.run_tests` calls the methods."""

    env: Mapping[str, str] | None = None
    """The tests' variables, in a harness that has `run_for_stack`."""

    def __init__(self, context: SuiteContext) -> None:
        self.context = context
        self.testbed = context.testbed
        self.trouble: Conclusion | None = None
        """The first failure of the test tool itself, as opposed to that of a test."""

    def list_tests(self) -> list[str]:
        """Return the ids of the tests that are known before any of them runs."""
        return []

    def choose_tests(self, test_ids: list[str]) -> list[str]:
        """Return the listed tests that are to get a result."""
        return list(filter(self.context.selection.wants, test_ids))

    def explain_skip(self, test_id: str) -> str | None:
        """Return why a chosen test is not to run, if it is not."""
        return self.context.selection.explain_skip(test_id)

    @abstractmethod
    def run_tests(self, test_ids: list[str]) -> Results:
        """Run these tests, and any that could not be listed.

        Give each result to `context.report` at once, so that a killed run loses none.
        """

    def can_run_again(self, test_id: str) -> bool:
        """Return whether it makes sense to run a test again by itself."""
        return True

    @abstractmethod
    def run_again(self, test_ids: list[str]) -> Results:
        """Run failed tests again, and return their results without reporting them."""

    def run_for_stack(self, test: Test, env: dict[str, str]) -> str:
        """Rerun a crashed test with `env`, which makes it leave a stack, and return its output."""
        return ""

    def conclude(self, results: Results) -> Conclusion:
        """Return the suite's own status. The caller adds the effect of failed tests."""
        return self.conclude_if_all_skipped(results.values()) or Conclusion()

    @property
    def stops_at_failure(self) -> bool:
        """Whether the suite's tool has been told to leave out the tests after a failure."""
        return False

    def conclude_with_undone_tests(self, undone_count: int, results: Results) -> Conclusion:
        """Return the failure of a suite in which some tests have got no result."""
        failed = [results[test_id] for test_id in list_failed(results)]
        has_real_failure = not all(map(self.context.selection.expects_failure, failed))
        if self.stops_at_failure and has_real_failure:
            # The failed test is the whole problem.
            return Conclusion("failed")
        undone = format_count(undone_count, "test")
        return Conclusion("failed", f"{undone} of '{self.context.name}' did not run")

    def conclude_if_all_skipped(self, tests: Iterable[Test]) -> Conclusion | None:
        """Return `partial` if there are tests, and each of them was skipped."""
        reasons = []
        for test in tests:
            if test.outcome != "skipped":
                return None
            # That a cell has no GPU is a shortfall only if it has CUDA, and the cell then says so.
            if test.message != self.context.selection.no_gpu:
                reasons.append(test.message)
        if not reasons:
            return None
        first = min(filter(None, reasons), default="no reason given").splitlines()[0]
        advice = "give the tests what they need, or turn the suite off for this cell"
        return Conclusion(
            "partial", f"every test of '{self.context.name}' skipped itself ({first}); {advice}"
        )

    def fail_for_no_tests(self, advice: str) -> NoReturn:
        """End the suite, because its tool knows of no test."""
        raise StageError(f"the suite '{self.context.name}' has no test. {advice}")

    def announce_test(self, test_id: str) -> None:
        """Tell the instruments that a test's program is about to start."""
        for watch in self.context.watches:
            watch.before_test(test_id)

    def list_log_files(self) -> list[Path]:
        """Return the files outside the suite's folder into which the tool copies tests' output."""
        return []


def list_failed(results: Mapping[str, Test]) -> list[str]:
    """Return the ids of the tests that have failed, had an error, crashed or timed out."""
    return [test_id for test_id, test in results.items() if test.outcome in FAILING_OUTCOMES]
