"""Finding the failures of a recursive `make -k` that its failed tests do not account for."""

import re
from collections import deque
from collections.abc import Collection

# Such as "make[2]: *** [Makefile:12: check-local] Error 1", or "make: *** No rule to make ...".
_ERROR = re.compile(
    r"\S*make(?:\.exe)?(?:\[(?P<level>\d+)\])?: \*\*\* (?!Waiting for|Deleting )"
    r"(?:\[(?:.*: )?(?P<target>.*)\])?"
)
_NOT_REMADE = re.compile(r"make.*: Target .(?P<target>.*). not remade because of errors")
_AUTOMAKES_TARGETS = ("check", "check-am", "check-recursive", "check-TESTS")
_KEPT_LINES = 400


class MakeErrors:
    """Reads make's output line by line, and notes the first rule that fails by itself."""

    def __init__(self, test_targets: Collection[str]) -> None:
        """`test_targets` are the targets that fail because a test has."""
        self.failed_rule_output: str | None = None
        """The output that ends in the first error of a rule that is no test."""
        self.unreached_rules: list[str] = []
        """The project's own rules that make has left out, since something before them failed."""
        self._test_targets = {*test_targets, "check-TESTS"}
        self._recent_lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._open_levels: set[int] = set()
        """The depths of the makes that have failed, and whose callers have not said so yet."""

    def start_section(self) -> None:
        """Forget the output so far, since what follows has nothing to do with it."""
        self._recent_lines.clear()

    def add_line(self, line: str) -> None:
        """Take the next line of make's output."""
        self._recent_lines.append(line)
        not_remade = _NOT_REMADE.search(line)
        if not_remade and not_remade["target"] not in {*_AUTOMAKES_TARGETS, *self._test_targets}:
            self.unreached_rules.append(not_remade["target"])
        error = _ERROR.search(line)
        if error:
            self._add_error(int(error["level"] or 0), error["target"])

    def _add_error(self, level: int, target: str | None) -> None:
        deeper_levels = {other for other in self._open_levels if other > level}
        self._open_levels -= deeper_levels
        self._open_levels.add(level)
        only_passes_it_on = bool(deeper_levels)
        if only_passes_it_on or target in self._test_targets:
            return
        if self.failed_rule_output is None:
            self.failed_rule_output = "\n".join(self._recent_lines)
