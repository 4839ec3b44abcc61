"""Saying how and where a process died."""

import re

from msgspec import Struct

from manycell.model.failures import UNCLASSIFIED, Failure, Kind
from manycell.suites import native_stacks
from manycell.suites.base import SuiteContext
from manycell.suites.endings import SIGNAL_WORDS
from manycell.suites.supervisor.journals import JournalReader
from manycell.system.process import exits

_LAST_DUMP = re.compile(r"^(?:Fatal Python error|Windows fatal exception|Timeout \()", re.MULTILINE)


class Crash(Struct, frozen=True):
    message: str
    details: str
    location: str
    failure: Failure = UNCLASSIFIED
    native_location: str = ""


def python_stack(process: JournalReader, run: SuiteContext) -> tuple[str, str]:
    """The last stack that it wrote, without pytest's own frames; and the project's top line."""
    text = process.text(".stack")
    text = text[max((match.start() for match in _LAST_DUMP.finditer(text)), default=0) :]
    noise = re.compile(
        r"_pytest|pluggy|xdist|execnet|manycell_plugin|runpy|pytest.__main__|^Extension|0xe04d4331"
        r"|^The session has finished"
    )
    lines = [line for line in text.splitlines() if line.strip() and not noise.search(line)]
    # faulthandler writes every character outside ASCII as an escape.
    root = run.runtime.path(run.folders.project).encode("ascii", "backslashreplace").decode()
    places = re.findall(rf'File "{re.escape(root)}.([^."][^"]*)", line (\d+)', text)
    location = ":".join(places[0]).replace("\\", "/") if places else ""
    return "\n".join(lines), location


def after_the_session(process: JournalReader) -> bool:
    """Whether it crashed on its way out. Nobody learns an xdist worker's exit code."""
    later = process.text(".stack").partition("The session has finished.")[2]
    return bool(re.search(r"Fatal Python error|Windows fatal exception: (?!code 0x[8e])", later))


def describe(process: JournalReader, code: int | None, run: SuiteContext) -> Crash:
    stack, location = python_stack(process, run)
    name, *frames = process.text(".native").rpartition("crash ")[2].splitlines() or [""]
    said = re.search(r"Fatal Python error: (.+)", process.text(".stack"))
    if said and name in ("", "exit()"):
        # Under Wine, abort() ends in an ordinary exit.
        name = SIGNAL_WORDS.get(said[1], said[1])
    elif name.startswith("0x"):
        name = exits.describe(int(name, 16))
    elif name == "exit()":
        name = f"exit({'' if code is None else code}) was called"
    if code is not None and (not name or (code < 0 and not name.startswith("SIG"))):
        name = exits.crash_name(code) or f"the process exited with code {code}"
    message = name or "the process vanished"
    failure = Failure(Kind.CRASH, name)
    if not (own := native_stacks.resolve(list(native_stacks.noted_frames(frames, run)), run)):
        return Crash(message, stack, location, failure)
    details = f"{own.listing}\n{stack}"
    return Crash(f"{message} in {own.function}", details, location, failure, own.location)
