"""The hooks through which an instrument looks at a suite, before and after each test.

While a suite has a watch, its tests run one at a time.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from manycell.model.results import Test

EARLIER_FAILURE = "The test had already failed: "
"""Starts a line in the details of a test whose process was lost in its teardown."""

RunTestsAgain = Callable[[list[str], str], None]
"""Reruns pytest tests by id, and reports nothing. The second argument is a reason for the log."""
RunSuiteAgain = Callable[[Sequence[str], Collection[str], str], dict[str, Test]]
"""Runs a suite again from its start, reports nothing, and returns the records by id.

The arguments are the files or groups to run, or none for all; the ids of tests to leave out; and a
reason for the log.
"""


class PytestFollower:
    """A watch's hooks for one start of pytest, which runs many tests in one process."""

    arguments: Sequence[str] = ()
    """More arguments for pytest, such as a plugin that calls the journal's `pause`."""
    env: Mapping[str, str] = {}
    report_folder: Path | None = None
    """A folder in which any change makes pytest pause after the test, with the topic NEW_REPORT."""

    def on_pause(self, topic: str, busy_with: str, test_id: str | None) -> bool:
        """Handle a pause of the pytest process, and return whether it must start no more tests.

        `topic` is what the instrument's plugin gave to `Journal.pause`. `busy_with` is the id of
        the present test or collector, if there is one. `test_id` is None outside a test.
        """
        return False

    def on_process_lost(self, busy_with: str) -> None:
        """Handle a crash or a hang of the process in the test or collector with this id."""

    def on_exit(self, tests: Mapping[str, Test]) -> None:
        """Handle the end of pytest, which has given these results."""


class Watch:
    """An instrument's hooks for one suite. Each does nothing unless it is overridden."""

    reports_crashes = False
    """Whether the instrument reports a crash's stack, so that the test need not run again."""

    def watch_suite(self) -> AbstractContextManager[None]:
        """Return a context in which all of the suite runs."""
        return nullcontext()

    def before_test(self, test_id: str) -> None:
        """Get ready for a test whose program manycell is about to start."""

    def get_before_test_script(self) -> str:
        """Return `before_test` as lines of shell, for a tool that starts the tests itself.

        `$1` is the `hash_test_id` of the test.
        """
        return ""

    def after_test(self, test: Test) -> Test:
        """Return a test's record with what the instrument has seen, which may fail the test.

        Every record passes through here, and the same test may do so more than once.
        """
        return test

    def follow_pytest(self) -> PytestFollower:
        """Return the hooks for a pytest that is about to start."""
        return PytestFollower()

    def look_closer(self, rerunnable: Collection[str], run_again: RunTestsAgain) -> list[Test]:
        """Run tests of a pytest suite again if need be, and return those to report once more."""
        return []

    def list_more_tests(self, recorded_ids: Collection[str]) -> list[Test]:
        """Return records for what was found outside any recorded test, once the suite is over."""
        return []

    def cross_check(self, run_again: RunSuiteAgain) -> list[Test]:
        """Run a finished suite in other ways if need be, and return the records that change."""
        return []

    def find_shortfall(self) -> str | None:
        """Return why a suite that has passed counts only as `partial`, if it does."""
        return None


def hash_test_id(test_id: str) -> str:
    """Return a name for a test that is safe in a path, and that CMake can work out too."""
    return hashlib.md5(os.fsencode(test_id), usedforsecurity=False).hexdigest()
