"""Noticing that a suite has met a network port in use, which another cell's tests may hold."""

import re
from collections.abc import Iterable

from manycell.model.results import PASSING_OUTCOMES, Test
from manycell.system.errors import StartOver

# The message, in the words of glibc, musl, Windows and some servers.
_IN_USE_MESSAGE = re.compile(
    r"(?i)(address|port( \d+)?)( is)?( already)? in use"
    r"|Only one usage of each socket address"
    r"|WinError 10048"
)
# The error's name or number, or a failed `bind`. These are weaker signs: they also occur in the
# names and the output of tests that provoke the error, and pass.
_IN_USE_HINT = re.compile(
    r"(?i)E?ADDR_?INUSE"
    r"|\b10048\b"
    r"|\b(errno|error)\W{1,3}98\b"
    r"|\bbind\b.*\b(fail|98\b)"
)


class PortInUse(StartOver):
    """A suite has met a port in use, so it must run again while no other cell tests."""


class PortWatch:
    """The search through one suite's output for signs of a port in use."""

    def __init__(self) -> None:
        self._has_found_in_test = False

    def search_tests(self, tests: Iterable[Test]) -> None:
        """Search the messages and the output of some tests."""
        if any(_has_met_used_port(test) for test in tests):
            self._has_found_in_test = True

    def has_met_used_port(self, log: str) -> bool:
        """Return whether any test so far, or the suite's log, shows a port in use."""
        return self._has_found_in_test or bool(_IN_USE_MESSAGE.search(log))


def _has_met_used_port(test: Test) -> bool:
    text = "\n".join([test.message, test.details, test.output])
    # A test that passes counts too: it may have talked to the other cell's server.
    if _IN_USE_MESSAGE.search(text):
        return True
    has_passed_at_once = test.outcome in PASSING_OUTCOMES and test.outcome != "flaky"
    return not has_passed_at_once and bool(_IN_USE_HINT.search(text))
