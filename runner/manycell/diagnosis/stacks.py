"""Native stacks: which frames are the project's own, and how a stack is shown."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from manycell.artifacts import binaries
from manycell.diagnosis.symbols import StackFrame, symbolize
from manycell.model.failures import Failure, FailureKind
from manycell.runtimes.base import Runtime
from manycell.runtimes.crashes import CodeAddress
from manycell.system.files import read_text
from manycell.system.process.output import make_printable
from manycell.workspace.folders import CellFolders
from manycell.workspace.source_finder import SourceFinder

_ILLEGAL_INSTRUCTION_CRASHES = ("SIGILL", "STATUS_ILLEGAL_INSTRUCTION")
_RETURN_AND_BRACE = re.compile(r"\s*return\b.*\w.*;.*\n\s*\}\s*")
_SHOWN_FRAMES = 8
_SHOWN_ABOVE_PROJECT = 2
"""Of the frames above the project's innermost one. What a header has inlined can fill many."""


class NativeStack(NamedTuple):
    """A crash's stack, ready to be shown."""

    function: str
    """The project's innermost function, as `function (library)`."""
    location: str
    """FILE:LINE in that function, if it is known."""
    listing: str


class ProjectCode:
    """Tells the project's own frames from those of the system and of other packages."""

    def __init__(self, folders: CellFolders) -> None:
        self._folders = folders
        self._sources = SourceFinder(folders)

    def locate(self, frame: StackFrame) -> str:
        """Return a frame's FILE:LINE from the matrix file's folder, or nothing for other code."""
        is_absolute = frame.module.startswith("/")
        if is_absolute and not Path(frame.module).is_relative_to(self._folders.work):
            return ""
        file = self._sources.find(frame.file) if frame.line else ""
        return f"{file}:{frame.line}" if file else ""

    def contains(self, frame: StackFrame) -> bool:
        """Return whether a frame is the project's, even one that has no debug information."""
        if frame.line:
            return bool(self.locate(frame))
        return bool(frame.module) and (self._folders.lib / Path(frame.module).name).is_file()


def read_crash_notes(lines: Iterable[str], work: Path, runtime: Runtime) -> list[CodeAddress]:
    """Return the addresses in the crash helper's notes that lie in the cell's own binaries.

    A line for a frame has a word, the offset in hexadecimal, and the binary's path.
    """
    spelt_work = runtime.spell_path(work)
    addresses = []
    for line in lines:
        fields = line.split(" ", 2)
        if len(fields) < 3:
            continue
        _, offset, path = fields
        if not path.lower().startswith(spelt_work.lower()) or "dosdevices" in path:
            continue
        binary = work.joinpath(*PureWindowsPath(path[len(spelt_work) + 1 :]).parts)
        is_python_itself = binary.is_relative_to(work / "venv") and "site-packages" not in path
        if not is_python_itself:
            addresses.append(CodeAddress(binary, int(offset, 16)))
    return addresses


def classify_crash(failure: Failure, notes: str, addresses: Sequence[CodeAddress]) -> Failure:
    """Return a crash as of a misaligned access or a missing instruction, if its notes show that."""
    if failure.subject == "SIGBUS" and "misaligned" in notes.splitlines():
        return Failure(FailureKind.MISALIGNED_ACCESS, failure.subject)
    if not addresses or not failure.subject.startswith(_ILLEGAL_INSTRUCTION_CRASHES):
        return failure
    extension = binaries.name_extension_at(*addresses[0])
    return Failure(FailureKind.ILLEGAL_INSTRUCTION, extension) if extension else failure


class _NamedFrame(NamedTuple):
    title: str
    project_location: str
    frame: StackFrame


def resolve_stack(
    addresses: Sequence[CodeAddress], folders: CellFolders, addr2line: Path | None
) -> NativeStack | None:
    """Return the stack with these addresses, innermost first, or None if there are none."""
    project = ProjectCode(folders)
    frames = []
    for binary, offset in addresses[: 2 * _SHOWN_FRAMES]:
        for frame in symbolize(binary, offset, addr2line):
            title = f"{frame.function or hex(offset)} ({binary.name})"
            frames.append(_NamedFrame(title, project.locate(frame), frame))
    if not frames:
        return None
    frames[0] = _move_to_return_statement(frames[0], project, folders)
    innermost = next((named for named in frames if named.project_location), frames[0])
    first_shown = max(frames.index(innermost) - _SHOWN_ABOVE_PROJECT, 0)
    listing = "Native stack, innermost first:\n"
    for named in frames[first_shown : first_shown + _SHOWN_FRAMES]:
        listing += f"  {_describe_frame(named)}\n"
    return NativeStack(innermost.title, innermost.project_location, make_printable(listing))


def _move_to_return_statement(
    named: _NamedFrame, project: ProjectCode, folders: CellFolders
) -> _NamedFrame:
    """Return a frame at a function's closing brace as at the `return` just above it.

    gcc gives the brace's line to the instruction that loads the result, as in `return *p;`.
    """
    file = folders.project / named.project_location.rpartition(":")[0]
    line = named.frame.line
    if not named.project_location or not file.is_file():
        return named
    text = "\n".join(read_text(file).split("\n")[max(line - 2, 0) : line])
    if not _RETURN_AND_BRACE.fullmatch(text):
        return named
    frame = named.frame._replace(line=line - 1)
    return _NamedFrame(named.title, project.locate(frame), frame)


def _describe_frame(named: _NamedFrame) -> str:
    if not named.frame.line:
        return named.title
    location = named.project_location or f"{named.frame.file}:{named.frame.line}"
    return f"{named.title} at {location}"
