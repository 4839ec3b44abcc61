"""The failures that a user can meet. Every message names the cause and what to do next."""

from collections.abc import Iterable
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


class ManycellError(Exception):
    exit_code = Exit.FAILED


class UsageError(ManycellError):
    """The command line, or a file that it names, is wrong."""

    exit_code = Exit.USAGE


class MatrixError(UsageError):
    """The matrix file is wrong at a known line."""

    def __init__(self, file: str, line: int, message: str) -> None:
        super().__init__(f"{file}:{line}: {message}")


class StageError(ManycellError):
    """A step of one cell failed. `output` holds the words of the tool that failed."""

    def __init__(self, message: str, output: str = "", location: str = "") -> None:
        super().__init__(message)
        self.output = output
        self.location = location


class Unavailable(ManycellError):
    """This host cannot do something, and no registry can change that. It is not a failure."""


class NotInRegistry(Unavailable):
    """A registry was asked, and has no such package for this platform."""


class StartOver(Exception):
    """Another cell may have disturbed a stage, which therefore gets no record and runs again."""


class Interrupted(ManycellError):
    exit_code = Exit.INTERRUPTED

    def __init__(self) -> None:
        super().__init__("interrupted")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    return next(map(by_lower.get, difflib.get_close_matches(word.lower(), by_lower, n=1)), None)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or lists the choices."""
    if close := nearest(word, names := list(choices)):
        return f"Did you mean '{close}'?"
    more = ", ..." if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}." if names else "There are none."


def explain_os_error(error: OSError) -> str:
    import errno

    place = f" ({error.filename})" if error.filename else ""
    remedies = {
        errno.ENOSPC: "Free some space, for instance with `manycell clean`, and run again.",
        errno.EDQUOT: "Free some space, for instance with `manycell clean`, and run again.",
        errno.EACCES: "Make it writable, or choose another place (MANYCELL_CACHE, --reports).",
        errno.EROFS: "Choose another place (MANYCELL_CACHE, --reports).",
    }
    return f"{error.strerror or error}{place}. {remedies.get(error.errno or 0, '')}".strip()
