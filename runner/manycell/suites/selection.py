"""`--test`, `skip` and `expect_fail`, which mean the same in every kind of suite."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from manycell.config.settings import Suite
from manycell.model.failures import NEVER_RAN, UNCLASSIFIED
from manycell.model.results import BAD, Test

SKIPPED = "the matrix file's `skip` names it"
_UNEXPECTED = "it passed, although `expect_fail` names it. Take it off that list"


def matches(name: str, patterns: Iterable[str]) -> bool:
    """The id itself. It may have brackets, which a glob would read as a set of characters."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def covers(name: str, patterns: Sequence[str]) -> bool:
    """Also by the file or the group that the test is in."""
    groups = (name[: found.start()] for found in re.finditer("::", name))
    return any(matches(each, patterns) for each in (name, *groups)) if patterns else False


class Selection(Struct, frozen=True):
    suite: Suite
    only: Sequence[str] = ()
    show: Callable[[str], str] = str
    """Gives an id as the user knows it, in case it holds a path of the cell's copy."""

    def wants(self, name: str) -> bool:
        return not self.only or covers(self.show(name), self.only)

    def may_want_part_of(self, name: str) -> bool:
        """For a program whose tests are known only once it has run."""
        starts = (re.split(r"[*?[]", pattern)[0] for pattern in self.only)
        own = f"{name}::"
        return self.wants(name) or any(own.startswith(s) or s.startswith(own) for s in starts)

    def skips(self, name: str) -> bool:
        return covers(self.show(name), self.suite.skip)

    def expects_failure(self, test: Test) -> bool:
        is_named = covers(self.show(test.id), self.suite.expect_fail)
        return is_named and test.failure.kind not in NEVER_RAN

    def judged(self, test: Test) -> Test:
        """A test that a suite could not leave out counts as skipped all the same."""
        if not self.suite.skip and not self.suite.expect_fail:
            return test
        if self.skips(test.id):
            return Test(test.suite, test.id, "skipped", 0, SKIPPED)
        if test.outcome in BAD and self.expects_failure(test):
            message = f"expected to fail: {test.message or test.outcome}"
            return replace(test, outcome="xfailed", message=message, failure=UNCLASSIFIED)
        if test.outcome == "passed" and matches(self.show(test.id), self.suite.expect_fail):
            return replace(test, outcome="failed", message=_UNEXPECTED)
        return test

    def unused(self, names: Sequence[str]) -> list[str]:
        """The suite's patterns that match none of its tests."""
        patterns = () if self.only else (*self.suite.expect_fail, *self.suite.skip)
        shown = list(map(self.show, names if patterns else ()))
        return [each for each in patterns if not any(covers(name, [each]) for name in shown)]
