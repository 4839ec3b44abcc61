"""Finding the line of a suite's log at which a test's failure is told."""

import re
from collections import defaultdict

from manycell.model.results import Test

# Each captures the name of a failed test, as one tool prints it.
_FAILURE_LINES = [
    # manycell's own: "--- failed: NAME"
    re.compile(r"--- (?:failed|error|crashed|timeout): (.+)"),
    # CTest: " 3/12 Test  #3: NAME ....***Failed"
    re.compile(r" *\d+/\d+ Test +#\d+: (.+?) \.*\*\*\*.*"),
    # Automake: "FAIL: NAME"
    re.compile(r"(?:FAIL|ERROR|XPASS): (.+)"),
]
# pytest heads a traceback with the test's name in its file: "____ TestSum.test_empty[0] ____".
_PYTEST_HEADING = re.compile(r"_+ (?:ERROR at \w+ of |ERROR collecting )?(.+) _+")
# This ends the last traceback of a session: "==== short test summary info ====".
_PYTEST_RULE = re.compile(r"=+ .+ =+")
_MAX_LINE_LENGTH = 2000


def format_failure_heading(test: Test) -> str:
    """Return the line with which manycell itself begins to tell of a failure in a log."""
    return f"--- {test.outcome}: {_flatten(test.id)}"


def _flatten(test_id: str) -> str:
    return test_id.replace("\n", " ")


class LogIndex:
    """The lines of one log that tell of failed tests. It names a line only if it is sure."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._number_by_name: dict[str, int] = {}
        self._heading_numbers: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(lines, 1):
            if len(line) > _MAX_LINE_LENGTH:
                continue
            heading = _PYTEST_HEADING.fullmatch(line)
            if heading:
                self._heading_numbers[heading[1]].append(number)
            for pattern in _FAILURE_LINES:
                match = pattern.fullmatch(line)
                if match:
                    self._number_by_name.setdefault(match[1], number)

    def find_failure(self, test: Test) -> int | None:
        """Return the number of the line that tells of a test's failure, from 1, or None."""
        return self._number_by_name.get(_flatten(test.id)) or self._find_traceback(test)

    def _find_traceback(self, test: Test) -> int | None:
        """Return the number of the line that heads pytest's traceback of a test."""
        file, separator, name_in_file = test.id.partition("::")
        if not separator:
            numbers = self._heading_numbers.get(file, [])
            return numbers[0] if numbers else None

        name, bracket, parameters = name_in_file.partition("[")
        heading = name.replace("::", ".") + bracket + parameters
        # Tests in other files may have the same name.
        for number in self._heading_numbers.get(heading, []):
            if self._does_traceback_name(file, number):
                return number
        return None

    def _does_traceback_name(self, file: str, heading_number: int) -> bool:
        """Return whether the traceback below a heading has a frame in a file."""
        for index in range(heading_number, len(self._lines)):
            line = self._lines[index]
            if line.startswith(f"{file}:"):
                return True
            # The frames of one traceback are divided by "_ _ _".
            is_next_heading = _PYTEST_HEADING.fullmatch(line) and line.strip("_ ")
            if is_next_heading or _PYTEST_RULE.fullmatch(line):
                break
        return False
