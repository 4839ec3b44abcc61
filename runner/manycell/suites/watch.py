"""The hooks through which an instrument looks at a suite, before and after each test.

While a suite has a watch, its tests run one at a time.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from manycell.model.results import Test

RunTestsAgain = Callable[[list[str], str], None]
"""Runs some tests of a pytest suite once more, and reports nothing. The text says what for."""


class PytestFollower:
    """A watch's part in one start of pytest, which runs many tests in one process."""

    arguments: Sequence[str] = ()
    """More arguments for pytest, such as a plugin that calls the journal's `pause`."""
    env: Mapping[str, str] = {}

    def on_pause(self, topic: str, busy_with: str, test_id: str | None) -> bool:
        """Have a look while the process waits, and return whether it must start no more tests.

        `busy_with` is the id of the present test or collector, if there is one.
        """
        return False

    def on_process_lost(self, busy_with: str) -> None:
        """Have a look after the process has crashed or hung in a test or a collector."""

    def on_exit(self, tests: Mapping[str, Test]) -> None:
        """Have a last look after pytest has ended with these results."""


class Watch:
    """An instrument's view of one suite. Each hook does nothing unless it is overridden."""

    reports_crashes = False
    """Whether it gives a crash its stack, so that the test need not run again for that."""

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
        """Return records for what it has seen outside any recorded test, once the suite is over."""
        return []

    def find_shortfall(self) -> str | None:
        """Return why a suite that has passed counts only as `partial`, if it does."""
        return None


def hash_test_id(test_id: str) -> str:
    """Return a name for a test that is safe in a path, and that CMake can work out too."""
    return hashlib.md5(os.fsencode(test_id), usedforsecurity=False).hexdigest()
