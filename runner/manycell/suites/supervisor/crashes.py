"""Saying how and where a pytest process has died, or why it has failed."""

import re
from typing import NamedTuple

from msgspec import Struct

from manycell.diagnosis.postmortem import SIGNAL_WORDS
from manycell.diagnosis.stacks import classify_crash, read_crash_notes, resolve_stack
from manycell.model.failures import UNCLASSIFIED, Failure, FailureKind
from manycell.plugin.protocol import SESSION_FINISHED
from manycell.suites.context import SuiteContext
from manycell.suites.supervisor.journals import JournalReader
from manycell.suites.testbed import Testbed
from manycell.system.process import exits

# The first line of each stack that faulthandler writes.
_DUMP_START = re.compile(r"(?m)^(?:Fatal Python error|Windows fatal exception|Timeout \()")
# pytest's own frames, the list of extension modules, and a C++ exception on Windows.
_NOISE = re.compile(
    r"_pytest|pluggy|xdist|execnet|manycell_plugin|runpy|pytest.__main__|^Extension|0xe04d4331"
    rf"|^{SESSION_FINISHED}"
)
# On Windows, faulthandler also reports exceptions that are handled. Their codes start with 8 or e.
_FATAL_DUMP = re.compile(r"Fatal Python error|Windows fatal exception: (?!code 0x[8e])")
# Patterns for the line that says why pytest failed, the most reliable first. A traceback also shows
# source lines, which may hold any of these words.
_SIGNS_OF_TROUBLE = (
    r"^E |^(INTERNALERROR> )?[\w.]*(Error|Exception|Warning): ",
    r"^!|^ERROR\b|^FAIL|^\S+( -m pytest)?: error:",
    r"ERROR|FAIL|error:",
)


class Crash(Struct, frozen=True):
    """How a process has died or hung, in the fields that a test's record has for that."""

    message: str
    details: str
    location: str
    failure: Failure = UNCLASSIFIED
    native_location: str = ""


class PythonStack(NamedTuple):
    """A stack that faulthandler has written, without pytest's own frames."""

    text: str
    location: str
    """FILE:LINE of its innermost frame in the project."""


def read_python_stack(process: JournalReader, testbed: Testbed) -> PythonStack:
    """Return the last stack that a process has written."""
    dumps = process.read_python_stacks()
    starts = [match.start() for match in _DUMP_START.finditer(dumps)]
    # The stacks that the crash helper asks for have no first line, and precede faulthandler's own.
    dump = dumps[starts[-1] :] if len(starts) > 1 else dumps
    lines = [line for line in dump.splitlines() if line.strip() and not _NOISE.search(line)]
    # faulthandler writes every character outside ASCII as an escape.
    project = testbed.runtime.spell_path(testbed.folders.project)
    escaped = project.encode("ascii", "backslashreplace").decode()
    frame = re.search(rf'File "{re.escape(escaped)}.([^."][^"]*)", line (\d+)', dump)
    location = f"{frame[1]}:{frame[2]}".replace("\\", "/") if frame else ""
    return PythonStack("\n".join(lines), location)


def describe_crash(process: JournalReader, exit_code: int | None, context: SuiteContext) -> Crash:
    """Return how a process has crashed, from its notes and its exit code, if that is known."""
    testbed = context.testbed
    last_note = process.read_native_notes().rpartition("crash ")[2]
    noted_cause, _, noted_frames = last_note.partition("\n")
    cause = _name_cause(noted_cause, process.read_python_stacks(), exit_code)
    message = cause or "the process vanished"
    failure = Failure(FailureKind.CRASH, cause)
    python = read_python_stack(process, testbed)
    addresses = read_crash_notes(noted_frames.splitlines(), testbed.folders.work, testbed.runtime)
    native = resolve_stack(addresses, testbed.folders, context.crash_tools.addr2line)
    if not native:
        return Crash(message, python.text, python.location, failure)
    return Crash(
        message=f"{message} in {native.function}",
        details=f"{native.listing}\n{python.text}",
        location=python.location,
        failure=classify_crash(failure, noted_frames, addresses),
        native_location=native.location,
    )


def _name_cause(noted: str, python_stacks: str, exit_code: int | None) -> str:
    """Return what has ended a process. The helper notes a signal, a Windows status or "exit()"."""
    fatal_error = re.search(r"Fatal Python error: (.+)", python_stacks)
    if fatal_error and noted in ("", "exit()"):
        # Under Wine, abort() ends in an ordinary exit.
        cause = SIGNAL_WORDS.get(fatal_error[1], fatal_error[1])
    elif noted.startswith("0x"):
        cause = exits.describe_exit_code(int(noted, 16))
    elif noted == "exit()":
        cause = "exit() was called" if exit_code is None else f"exit({exit_code}) was called"
    else:
        cause = noted
    if exit_code is None:
        return cause
    is_unnoted_signal = exit_code < 0 and not cause.startswith("SIG")
    if not cause or is_unnoted_signal:
        return exits.name_crash(exit_code) or f"the process exited with code {exit_code}"
    return cause


def has_died_unannounced(process: JournalReader, exit_code: int | None) -> bool:
    """Return whether a process crashed outside any test, or exited with an unannounced code."""
    if process.announced_exit_code is None:
        # A usage error also ends pytest without a session, but in good order.
        has_notes = bool(process.read_native_notes() or process.read_python_stacks())
        return has_notes or (exit_code is not None and exit_code < 0)
    if exit_code is None:
        # Nobody learns the exit code of an xdist worker that has finished its session.
        after_session = process.read_python_stacks().partition(SESSION_FINISHED)[2]
        return bool(_FATAL_DUMP.search(after_session))
    return exit_code != process.announced_exit_code


def find_complaint(output: str) -> str:
    """Return the line of pytest's output that is most likely to name why it has failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    if not lines:
        return "it printed nothing"
    complaint = lines[-1]
    for sign in _SIGNS_OF_TROUBLE:
        marked = [line for line in lines if re.search(sign, line)]
        if marked:
            complaint = marked[-1]
            break
    return complaint.strip("! ").removeprefix("E ").strip()[:300]
