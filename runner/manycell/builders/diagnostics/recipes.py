"""Telling make's echo of a command from what the command has printed."""

import re
from pathlib import Path

from manycell.builders.diagnostics.patterns import Place
from manycell.system.files import read_text

# Matches `$(CC)`, `${CC}` and `$@`.
_VARIABLE = re.compile(r"\$(?:\([^()]*\)|\{[^{}]*\}|.)")


def drop_echoed_command(lines: list[str], folder: Path, rule: Place) -> list[str]:
    """Return the lines after make's echo of the command at `rule`, or all if they have none."""
    makefile = folder / rule.file
    if not makefile.is_file():
        return lines
    # Of a command that goes on over several lines, the last one ends the echo.
    later_lines = read_text(makefile).splitlines()[int(rule.line) - 1 :]
    last_line = next((line for line in later_lines if not line.endswith("\\")), "")
    fixed_parts = [part.strip() for part in _VARIABLE.split(last_line.lstrip("\t+-"))]
    # A command that has only variables could have become any text.
    if not any(fixed_parts):
        return lines
    echo = re.compile(".*".join(map(re.escape, fixed_parts)))
    for index in reversed(range(len(lines))):
        if echo.fullmatch(lines[index]):
            return lines[index + 1 :]
    return lines
