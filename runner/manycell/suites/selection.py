"""`--test`, `skip`, `gpu` and `expect_fail`, which mean the same in every kind of suite."""

import itertools
import re
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from manycell.config.settings import SuiteSettings
from manycell.model.failures import NOT_STARTED_KINDS, UNCLASSIFIED
from manycell.model.results import FAILING_OUTCOMES, Test
from manycell.plugin.globs import covers_id

SKIPPED = "the matrix file's `skip` names it"
_UNEXPECTED_PASS = "it passed, although `expect_fail` names it. Take it off that list"


class Selection(Struct, frozen=True):
    """What the matrix file and the command line say about each test of one suite."""

    suite: SuiteSettings
    test_globs: Sequence[str] = ()
    """The globs of `--test`."""
    show_id: Callable[[str], str] = str
    """Returns an id as the user knows it, in case it holds a path of the cell's copy."""
    no_gpu: str | None = None
    """Why the tests that need a GPU cannot run, if they cannot."""

    def wants(self, test_id: str) -> bool:
        """Return whether `--test` lets a test run."""
        return not self.test_globs or covers_id(self.show_id(test_id), self.test_globs)

    def may_want_part_of(self, program_id: str, separators: Sequence[str] = ("::",)) -> bool:
        """Return whether `--test` may match a test that a program will turn out to have.

        The id of such a test goes on with one of the separators.
        """
        if self.wants(program_id):
            return True
        for glob, separator in itertools.product(self.test_globs, separators):
            group = program_id + separator
            literal_start = re.split(r"[*?[]", glob)[0]
            if group.startswith(literal_start) or literal_start.startswith(group):
                return True
        return False

    @property
    def skipped_globs(self) -> list[str]:
        """The globs of the tests that are not to run."""
        return [*self.suite.skip, *filter(None, self.suite.gpu if self.no_gpu else ())]

    def skips(self, test_id: str) -> bool:
        """Return whether a test is not to run."""
        return covers_id(self.show_id(test_id), self.skipped_globs)

    def explain_skip(self, test_id: str) -> str | None:
        """Return why a test is not to run, if it is not."""
        if covers_id(self.show_id(test_id), self.suite.skip):
            return SKIPPED
        return self.no_gpu if self.skips(test_id) else None

    def expects_failure(self, test: Test) -> bool:
        """Return whether `expect_fail` excuses a failure. It excuses no program that never ran."""
        is_named = covers_id(self.show_id(test.id), self.suite.expect_fail)
        return is_named and test.failure.kind not in NOT_STARTED_KINDS

    def is_unexcused_failure(self, test: Test) -> bool:
        """Return whether a test has failed, and neither `skip` nor `expect_fail` excuses that."""
        is_excused = self.skips(test.id) or self.expects_failure(test)
        return test.outcome in FAILING_OUTCOMES and not is_excused

    def apply_skip_and_expect_fail(self, test: Test) -> Test:
        """Return a test's record as `skip`, `gpu` and `expect_fail` make it."""
        if not self.skipped_globs and not self.suite.expect_fail:
            return test
        # A test that its tool could not leave out counts as skipped all the same.
        reason = self.explain_skip(test.id)
        if reason:
            return Test(test.suite, test.id, "skipped", 0, reason)
        if test.outcome in FAILING_OUTCOMES and self.expects_failure(test):
            message = f"expected to fail: {test.message or test.outcome}"
            return replace(test, outcome="xfailed", message=message, failure=UNCLASSIFIED)
        if test.outcome == "passed" and self.expects_failure(test):
            return replace(test, outcome="failed", message=_UNEXPECTED_PASS)
        return test

    def list_unused_globs(self, test_ids: Sequence[str]) -> list[str]:
        """Return the globs of the suite's settings that match none of all its tests."""
        globs = [*self.suite.expect_fail, *self.suite.skip, *filter(None, self.suite.gpu)]
        if self.test_globs or not globs:
            return []
        shown_ids = list(map(self.show_id, test_ids))
        unused = []
        for glob in globs:
            if not any(covers_id(test_id, [glob]) for test_id in shown_ids):
                unused.append(glob)
        return unused
