"""Finding the first real error in a build's output."""

import re
from collections.abc import Callable
from typing import NamedTuple

from manycell.model.failures import DiagnosedError, Failure, Kind
from manycell.system.errors import StageError
from manycell.system.process import ProcessResult

_FILE = r"(?P<file>(?:[A-Za-z]:)?[^:\n]+?)"
# Each kind of tool, by how near it stands to the cause: a compiler's error explains make's.
_PATTERNS = {
    rf"^\s*{_FILE}[:(](?P<line>\d+)(?:[:,]\d+)?\)?: ?(?:fatal |catastrophic )?"
    r"(?i:error)(?: \w+\d)?: (?P<text>.+)": Kind.COMPILE_ERROR,
    rf"^{_FILE}:(?P<line>\d+):\d+:\n(?:.*\n){{1,6}}?"
    r"(?:Fatal )?Error: (?P<text>.+)": Kind.COMPILE_ERROR,
    r"^(?P<text>nvcc fatal.+)": Kind.COMPILE_ERROR,
    r"(?:^|: |\.obj:)(?P<file>(?:[A-Za-z]:)?[^:\n]+):(?P<line>\d+):(?:\(\S+\):)? "
    r"(?P<text>undefined reference to.+)": Kind.LINK_ERROR,
    r"(?P<text>undefined symbol:.+)\n>>> referenced by (?:.*\()?"
    r"(?P<file>[^(\n]+):(?P<line>\d+)\)?$": Kind.LINK_ERROR,
    r"(?P<text>(?:undefined reference to|undefined symbol:|multiple definition of|cannot find"
    r" -l|unable to find library|unresolved external symbol).+)": Kind.LINK_ERROR,
    r"^\s*(?:\S+: )?(?:\d+: |line \d+: )?(?P<text>\S+: (?:command )?not found)$": Kind.OTHER,
    r"^make\S*: (?P<text>\S+: No such file or directory)": Kind.OTHER,
    rf"^CMake Error at (?!.*/Modules/){_FILE}:(?P<line>\d+).*\n(?P<text>.+)": Kind.CONFIGURE_ERROR,
    r"^\s*(?P<text>(?:\S+ ?:? )?(?:[Ff]atal [Ee]rror|[Ee]rror|ERROR|\w+Error):\s+"
    r"(?!in [`'].*':$).+)": Kind.OTHER,
    r"^CMake Error.*\n(?P<text>.+)": Kind.CONFIGURE_ERROR,
}
# CMake wraps its messages, and with them a compiler's error that it quotes.
_CMAKE_ERROR = re.compile(r"^(CMake Error.*\n)((?:(?:  .*)?\n)*)", re.MULTILINE)
CONTEXT_LINES = 25


class FirstError(NamedTuple):
    kind: Kind
    match: re.Match[str]

    @property
    def file(self) -> str:
        return (self.match.groupdict().get("file") or "").strip()

    @property
    def offset(self) -> int:
        """Of the line to show first."""
        part = "file" if self.file and self.kind is not Kind.LINK_ERROR else "text"
        return self.match.string.rfind("\n", 0, self.match.start(part)) + 1


def first_error(output: str) -> FirstError | None:
    for pattern, kind in _PATTERNS.items():
        if match := re.search(pattern, output, re.MULTILINE):
            return FirstError(kind, match)
    return None


def explain(what: str, done: ProcessResult, shown: Callable[[str], str]) -> StageError:
    """`shown` gives a file's name for the user."""
    output = _CMAKE_ERROR.sub(lambda m: m[1] + re.sub(r"(?<=\S)\n  (?=\S)", " ", m[2]), done.output)
    if not (found := first_error(output)):
        tail = "\n".join(done.output.splitlines()[-CONTEXT_LINES:])
        return StageError(f"{what} ({done.exit_description})", tail)
    location = f"{shown(found.file)}:{found.match['line']}" if found.file else ""
    excerpt = "\n".join(output[found.offset :].splitlines()[:CONTEXT_LINES])
    message = ": ".join(filter(None, (what, location, " ".join(found.match["text"].split())[:300])))
    return DiagnosedError(message, Failure(found.kind), excerpt, location)
