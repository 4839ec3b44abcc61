"""Which frames of a stack are in the project's own code."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from manycell.suites.sanitizers.reports import LEAK, SanitizerReport, StackFrame
from manycell.workspace.folders import CellFolders
from manycell.workspace.source_finder import SourceFinder

_INTERPRETER = re.compile(r"_PyEval_|PyEval_Eval|_TAIL_CALL_")
_OF_PYTHON = re.compile(
    r"^_?Py|[/ ](lib)?python[\d.t]*(\.so[\d.]*)?( |$)|(Objects|Python)/\w+\.[ch] "
)


class OwnCode:
    def __init__(self, folders: CellFolders) -> None:
        self._folders = folders
        self.files = SourceFinder(folders)

    def place(self, frame: StackFrame) -> str:
        """FILE:LINE, relative to the matrix file. Empty for any other code."""
        module = Path(frame.module)
        if frame.module.startswith("/") and not module.is_relative_to(self._folders.work):
            return ""
        file = self.files.find(frame.file) if frame.line else ""
        return f"{file}:{frame.line}" if file else ""

    def is_own(self, frame: StackFrame) -> bool:
        """Also without debug information."""
        built = self._folders.lib / Path(frame.module).name
        return bool(self.place(frame) or (frame.module and not frame.line and built.is_file()))

    def frames(self, report: SanitizerReport) -> list[StackFrame]:
        return [frame for stack in report.stacks for frame in stack if self.is_own(frame)]

    def is_to_blame(self, report: SanitizerReport) -> bool:
        """For a report from inside Python, which has leaks, races and unset values of its own."""
        is_lenient = report.kind in (LEAK, "Invalid read", "Invalid write") or "free" in report.kind
        if not is_lenient and report.tool not in ("ThreadSanitizer", "valgrind"):
            return True
        ending = _INTERPRETER if is_lenient else _OF_PYTHON
        return any(self._is_own_below(ending, stack) for stack in report.stacks[:2])

    def _is_own_below(self, ending: re.Pattern[str], stack: Sequence[StackFrame]) -> bool:
        """An extension's own functions may be named like Python's."""
        deciding = (frame for frame in stack if self.is_own(frame) or _has(ending, [frame]))
        return any(map(self.is_own, islice(deciding, 1)))

    def is_cut_short(self, report: SanitizerReport) -> bool:
        """A leak from Python's API. Python has no frame pointers, so its caller is not shown."""
        stack = next(iter(report.stacks), ())
        is_clear = _has(_INTERPRETER, stack) or self.frames(report)
        return report.tool == "LeakSanitizer" and _has(_OF_PYTHON, stack) and not is_clear


def _has(pattern: re.Pattern[str], stack: Sequence[StackFrame]) -> bool:
    return any(pattern.search(f"{each.function} {each.file} {each.module}") for each in stack)
