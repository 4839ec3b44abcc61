"""Finding the first real error in a build's output."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from manycell.model.failures import DiagnosedError, Failure, FailureKind
from manycell.system.errors import StageError
from manycell.system.process import ProcessResult

CONTEXT_LINES = 25
"""How many lines of a build's output are shown with its error."""
_MAX_MESSAGE_LENGTH = 300

# A path, which has no colon except after a drive letter.
_FILE = r"(?P<file>(?:[A-Za-z]:)?[^:\n]+?)"


class _ErrorPattern(NamedTuple):
    """One form of error message. It has the group `text`, and may have `file` and `line`."""

    kind: FailureKind
    regex: str


# Those nearest to the cause come first: a compiler's error explains make's.
_ERROR_PATTERNS = (
    # Most compilers: `a.c:3:9: error: ...` or `a.c(3,9): fatal error C1083: ...`
    _ErrorPattern(
        FailureKind.COMPILE_ERROR,
        rf"^\s*{_FILE}[:(](?P<line>\d+)(?:[:,]\d+)?\)?: ?"
        r"(?:fatal |catastrophic )?(?i:error)(?: \w+\d)?: (?P<text>.+)",
    ),
    # The Fortran compiler: `a.f90:3:9:`, then some lines of source, and then `Error: ...`
    _ErrorPattern(
        FailureKind.COMPILE_ERROR,
        rf"^{_FILE}:(?P<line>\d+):\d+:\n"
        r"(?:.*\n){1,6}?"
        r"(?:Fatal )?Error: (?P<text>.+)",
    ),
    _ErrorPattern(FailureKind.COMPILE_ERROR, r"^(?P<text>nvcc fatal.+)"),
    # GNU ld, with debug information: `ld: a.c:3:(.text+0x9): undefined reference to ...`
    _ErrorPattern(
        FailureKind.LINK_ERROR,
        r"(?:^|: |\.obj:)(?P<file>(?:[A-Za-z]:)?[^:\n]+):(?P<line>\d+):(?:\(\S+\):)? "
        r"(?P<text>undefined reference to.+)",
    ),
    # lld, with debug information: `undefined symbol: f`, and then `>>> referenced by a.c:3`
    _ErrorPattern(
        FailureKind.LINK_ERROR,
        r"(?P<text>undefined symbol:.+)\n"
        r">>> referenced by (?:.*\()?(?P<file>[^(\n]+):(?P<line>\d+)\)?$",
    ),
    # Any linker, without a place in the source.
    _ErrorPattern(
        FailureKind.LINK_ERROR,
        r"(?P<text>(?:undefined reference to|undefined symbol:|multiple definition of"
        r"|cannot find -l|unable to find library|unresolved external symbol).+)",
    ),
    # A shell: `/bin/sh: 1: flex: not found` or `build.sh: line 3: flex: command not found`
    _ErrorPattern(
        FailureKind.OTHER,
        r"^\s*(?:\S+: )?(?:\d+: |line \d+: )?(?P<text>\S+: (?:command )?not found)$",
    ),
    # make, when a program is missing: `make[1]: flex: No such file or directory`
    _ErrorPattern(FailureKind.OTHER, r"^make\S*: (?P<text>\S+: No such file or directory)"),
    # CMake, at a place that is not in one of its own modules.
    _ErrorPattern(
        FailureKind.CONFIGURE_ERROR,
        rf"^CMake Error at (?!.*/Modules/){_FILE}:(?P<line>\d+).*\n(?P<text>.+)",
    ),
    # Any other tool: `tool: error: ...` or `ValueError: ...`. Autoconf's `error: in '/folder':`
    # only introduces the real one.
    _ErrorPattern(
        FailureKind.OTHER,
        r"^\s*(?P<text>(?:\S+ ?:? )?(?:[Ff]atal [Ee]rror|[Ee]rror|ERROR|\w+Error):\s+"
        r"(?!in [`'].*':$).+)",
    ),
    # CMake, anywhere else.
    _ErrorPattern(FailureKind.CONFIGURE_ERROR, r"^CMake Error.*\n(?P<text>.+)"),
)

# The body consists of indented lines and empty lines.
_CMAKE_ERROR = re.compile(r"^(?P<heading>CMake Error.*\n)(?P<body>(?:(?:  .*)?\n)*)", re.MULTILINE)
_CMAKE_LINE_WRAP = re.compile(r"(?<=\S)\n  (?=\S)")


class FirstError(Struct, frozen=True):
    """The message in a build's output that best explains why the build failed."""

    kind: FailureKind
    text: str
    file: str
    """The source file that the message names. It is empty if there is none, and so is `line`."""
    line: str
    offset: int
    """Where in the output the first line to show starts."""


def find_first_error(output: str) -> FirstError | None:
    """Return the error that is nearest to the cause of a failed build, if any has a known form."""
    for pattern in _ERROR_PATTERNS:
        match = re.search(pattern.regex, output, re.MULTILINE)
        if match:
            return _parse_error_match(match, pattern.kind)
    return None


def _parse_error_match(match: re.Match[str], kind: FailureKind) -> FirstError:
    groups = match.groupdict()
    file = groups.get("file", "").strip()
    # A compiler names the file before its message, but a linker may name it on a later line.
    first_group = "file" if file and kind is not FailureKind.LINK_ERROR else "text"
    line_start = match.string.rfind("\n", 0, match.start(first_group)) + 1
    return FirstError(
        kind=kind, text=groups["text"], file=file, line=groups.get("line", ""), offset=line_start
    )


def make_build_error(
    what: str, result: ProcessResult, format_path: Callable[[str], str]
) -> StageError:
    """Return the exception for a failed build command, with its first error if that is found.

    `what` starts the message, such as "build failed". `format_path` turns a path in the output
    into the name by which the user knows the file.
    """
    # CMake wraps its messages, and with them any compiler's error that it quotes.
    output = _CMAKE_ERROR.sub(_unwrap_cmake_error, result.output)
    error = find_first_error(output)
    if not error:
        last_lines = result.output.splitlines()[-CONTEXT_LINES:]
        return StageError(f"{what} ({result.exit_description})", "\n".join(last_lines))

    location = f"{format_path(error.file)}:{error.line}" if error.file else ""
    text = " ".join(error.text.split())[:_MAX_MESSAGE_LENGTH]
    message = ": ".join(part for part in (what, location, text) if part)
    excerpt_lines = output[error.offset :].splitlines()[:CONTEXT_LINES]
    return DiagnosedError(
        message, Failure(kind=error.kind), output="\n".join(excerpt_lines), location=location
    )


def _unwrap_cmake_error(match: re.Match[str]) -> str:
    """Return an error of CMake's with each paragraph on one line."""
    return match["heading"] + _CMAKE_LINE_WRAP.sub(" ", match["body"])
