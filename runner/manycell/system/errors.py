"""The errors that a user can meet. Every message names the cause and what to do next."""

import difflib
import errno
from collections.abc import Iterable
from enum import IntEnum

_MAX_LISTED_CHOICES = 20
_FREE_SPACE = "Free some space, for instance with `manycell clean`, and run again."
_REMEDIES_BY_ERRNO = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EACCES: "Make it writable, or choose another place (MANYCELL_CACHE, --reports).",
    errno.EROFS: "Choose another place (MANYCELL_CACHE, --reports).",
}


class ExitCode(IntEnum):
    """The exit codes of manycell itself."""

    OK = 0
    FAILED = 1
    USAGE = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


class ManycellError(Exception):
    """The base class of the errors that are shown as a message, without a traceback."""

    exit_code = ExitCode.FAILED


class UsageError(ManycellError):
    """The command line, or a file that it names, is wrong."""

    exit_code = ExitCode.USAGE


class MatrixError(UsageError):
    """The matrix file is wrong at a known line."""

    def __init__(self, file: str, line: int, message: str) -> None:
        super().__init__(f"{file}:{line}: {message}")


class StageError(ManycellError):
    """A stage of the work failed.

    `output` is what the failing tool printed, and `location` is the file and line to blame.
    """

    def __init__(self, message: str, output: str = "", location: str = "") -> None:
        super().__init__(message)
        self.output = output
        self.location = location


class Unavailable(ManycellError):
    """This host cannot do something, and no download can change that.

    Unlike a StageError, it does not count as a failure.
    """


class NotInRegistry(Unavailable):
    """A registry was asked, and has no such package for this platform."""


class StartOver(Exception):
    """Parallel work may have disturbed a stage, which therefore gets no record and runs again."""


class Interrupted(ManycellError):
    """The work was told to stop, for instance by Ctrl-C."""

    exit_code = ExitCode.INTERRUPTED

    def __init__(self) -> None:
        super().__init__("interrupted")


def find_closest_match(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that is most like a word, ignoring case, or None if none is close."""
    choices_by_lowercase = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), choices_by_lowercase, n=1)
    if not matches:
        return None
    return choices_by_lowercase[matches[0]]


def suggest_choice(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice closest to a word, or else lists the choices."""
    names = list(choices)
    if not names:
        return "There are none."
    closest = find_closest_match(word, names)
    if closest:
        return f"Did you mean '{closest}'?"
    listed = ", ".join(names[:_MAX_LISTED_CHOICES])
    if len(names) > _MAX_LISTED_CHOICES:
        listed += ", ..."
    return f"Choose from: {listed}."


def explain_os_error(error: OSError) -> str:
    """Return a message for an OSError, with a remedy if the disk is full or not writable."""
    cause = str(error.strerror or error)
    if error.filename:
        cause += f" ({error.filename})"
    if error.errno in _REMEDIES_BY_ERRNO:
        return f"{cause}. {_REMEDIES_BY_ERRNO[error.errno]}"
    return f"{cause}."
