"""Finding the failures of a recursive `make -k` that its failed tests do not account for."""

import os
import re
from collections.abc import Collection

from manycell.system.process.output import decode_output

_COMPLAINT = re.compile(
    rb"make(?:\.exe)?(?:\[(?P<level>\d+)\])?: (?:"
    # As in "make: Target 'check-local' not remade because of errors."
    rb"Target .(?P<unreached>.*). not remade because of errors.*"
    # As in "make[2]: *** [Makefile:12: check-local] Error 1", or "make: *** No rule to make ...".
    rb"|\*\*\* (?!Waiting for|Deleting )(?:\[(?:.*: )?(?P<failed>.*)\])?.*)"
)
_AUTOMAKES_TARGETS = ("check", "check-am", "check-recursive", "check-TESTS")
_KEPT_BYTES = 1 << 16


class MakeErrors:
    """Reads make's output as it comes, and notes the first rule that fails by itself."""

    def __init__(self, test_targets: Collection[str]) -> None:
        """`test_targets` are the targets that fail because a test has."""
        self.failed_rule_output: str | None = None
        """The output that ends in the first error of a rule that is no test."""
        self.unreached_rules: list[str] = []
        """The project's own rules that make has left out, since something before them failed."""
        self._test_targets = {*test_targets, "check-TESTS"}
        self._recent_output = b""
        self._open_levels: set[int] = set()
        """The depths of the makes that have failed, and whose callers have not said so yet."""

    def start_section(self) -> None:
        """Forget the output so far, since what follows has nothing to do with it."""
        self._recent_output = b""

    def add_lines(self, lines: bytes) -> None:
        """Take the next whole lines of make's output."""
        for complaint in _COMPLAINT.finditer(lines):
            if complaint["unreached"]:
                self._note_unreached(os.fsdecode(complaint["unreached"]))
                continue
            target = os.fsdecode(complaint["failed"] or b"")
            is_of_rule = self._is_rules_own_error(int(complaint["level"] or 0), target)
            if is_of_rule and self.failed_rule_output is None:
                output = self._recent_output + lines[: complaint.end()]
                self.failed_rule_output = decode_output(output)
        self._recent_output = (self._recent_output + lines)[-_KEPT_BYTES:]

    def _note_unreached(self, target: str) -> None:
        if target not in _AUTOMAKES_TARGETS and target not in self._test_targets:
            self.unreached_rules.append(target)

    def _is_rules_own_error(self, level: int, target: str) -> bool:
        """Return whether an error is no test's, and not Automake's report of an inner make's."""
        deeper_levels = {other for other in self._open_levels if other > level}
        self._open_levels -= deeper_levels
        self._open_levels.add(level)
        only_passes_it_on = bool(deeper_levels) and target in _AUTOMAKES_TARGETS
        return not only_passes_it_on and target not in self._test_targets
