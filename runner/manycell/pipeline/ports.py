"""Noticing that a suite has met a port in use, which another cell's tests may have held."""

import re
from collections.abc import Iterable

from manycell.model.results import GOOD, Test
from manycell.system.errors import StartOver

# In the words of glibc, musl, Windows and some servers.
_IN_USE = re.compile(
    r"(?i)(address|port( \d+)?)( is)?( already)? in use|Only one usage of each socket address"
    r"|WinError 10048"
)
# These also occur in the names and the output of tests that provoke the error, and pass.
_ERROR_CODE = re.compile(
    r"(?i)E?ADDR_?INUSE|\b10048\b|\b(errno|error)\W{1,3}98\b|\bbind\b.*\b(fail|98\b)"
)


class PortInUse(StartOver):
    pass


class PortWatch:
    def __init__(self) -> None:
        self._has_seen = False

    def look_at(self, tests: Iterable[Test]) -> None:
        """A test that passes counts too: it may have talked to the other cell's server."""
        for test in tests:
            text = "\n".join([test.message, test.details, test.output])
            has_passed = test.outcome in GOOD and test.outcome != "flaky"
            if _IN_USE.search(text) or (not has_passed and _ERROR_CODE.search(text)):
                self._has_seen = True

    def has_met_used_port(self, log: str) -> bool:
        return self._has_seen or bool(_IN_USE.search(log))
