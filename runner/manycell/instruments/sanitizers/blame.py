"""Deciding whether a report is about the project's code.

Python has leaks, races and unset values of its own, which must fail no test.
"""

import re
from collections.abc import Sequence

from manycell.diagnosis.stacks import ProjectCode
from manycell.diagnosis.symbols import StackFrame
from manycell.instruments.sanitizers.reports import LEAK, SanitizerReport
from manycell.workspace.folders import CellFolders

# Both are searched for in "FUNCTION FILE MODULE".
_BYTE_CODE_LOOP = re.compile(r"_PyEval_|PyEval_Eval|_TAIL_CALL_")
_ANY_OF_PYTHON = re.compile(
    r"^_?Py|[/ ](lib)?python[\d.t]*(\.so[\d.]*)?( |$)|(Objects|Python)/\w+\.[ch] "
)


class Blame:
    """Finds the project's frames in a report's stacks."""

    def __init__(self, folders: CellFolders) -> None:
        self.project = ProjectCode(folders)

    def list_project_frames(self, report: SanitizerReport) -> list[StackFrame]:
        """Return the frames of all of a report's stacks that are the project's."""
        return [frame for stack in report.stacks for frame in stack if self.project.contains(frame)]

    def is_projects_fault(self, report: SanitizerReport) -> bool:
        """Return whether a report from a Python process is to fail a test."""
        is_about_heap = (
            report.kind in (LEAK, "Invalid read", "Invalid write") or "free" in report.kind
        )
        if is_about_heap:
            # Blame the project if it has made the call, directly or through Python's C API, but not
            # if the interpreter was running Python code in between.
            boundary = _BYTE_CODE_LOOP
        elif report.tool in ("ThreadSanitizer", "valgrind"):
            boundary = _ANY_OF_PYTHON
        else:
            # ASan and UBSan see only what was compiled with them.
            return True
        # The first stack is of the fault, and the second of the other access or the allocation.
        return any(self._reaches_project_before(boundary, stack) for stack in report.stacks[:2])

    def is_unclear_leak(self, report: SanitizerReport) -> bool:
        """Return whether a leak's stack ends inside Python's API, before it shows the caller."""
        if report.tool != "LeakSanitizer" or not report.stacks or self.list_project_frames(report):
            return False
        stack = report.stacks[0]
        is_in_python = any(_matches(_ANY_OF_PYTHON, frame) for frame in stack)
        return is_in_python and not any(_matches(_BYTE_CODE_LOOP, frame) for frame in stack)

    def _reaches_project_before(
        self, boundary: re.Pattern[str], stack: Sequence[StackFrame]
    ) -> bool:
        """Return whether a stack, innermost first, has a project frame before the boundary."""
        for frame in stack:
            # In this order, since an extension's own functions may be named like Python's.
            if self.project.contains(frame):
                return True
            if _matches(boundary, frame):
                return False
        return False


def _matches(pattern: re.Pattern[str], frame: StackFrame) -> bool:
    return bool(pattern.search(f"{frame.function} {frame.file} {frame.module}"))
