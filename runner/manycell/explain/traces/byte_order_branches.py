"""Finding an `#if` on the byte order that has chosen the same code for both byte orders.

That is what becomes of a macro such as WORDS_BIGENDIAN if nothing defines it.
"""

import re
from typing import NamedTuple

from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair
from manycell.explain.traces.trace import NO_EVENT

_DIRECTIVE = re.compile(r"\s*#\s*(?P<word>if|el|endif)[^/]*")
_BYTE_ORDER_MACRO = re.compile(r"(?:(?:BIG|LITTLE)_?ENDIAN|BYTE_?ORDER)_*\b")


class Branch(NamedTuple):
    """One of the alternatives of an `#if`."""

    condition: str
    """The directive that begins the first alternative, such as "#ifdef WORDS_BIGENDIAN"."""
    line: int
    """The line of the directive that begins this one."""


class SharedBranch(NamedTuple):
    """A branch for one byte order, which both cells have run."""

    branch: Branch
    event: int
    """The event in it that has led to the difference."""


def find_shared_branch(origin: Origin, pair: TracePair) -> SharedBranch | None:
    """Return the branch in which both runs have read some misordered bytes, or written them."""
    if origin.reason is not Reason.REINTERPRETED_BYTES or not pair.byte_order_differs:
        return None
    trace = pair.failing
    first_bytes = pair.failing_memory.find_bytes_read(origin.shown.event, limit=1)
    for event in (origin.blamed, *(history.writer for history in first_bytes)):
        if event == NO_EVENT or not pair.has_counterpart(event):
            continue
        site = trace.get_site(event)
        for branch in list_branches_around(trace.code.get_lines(site.file), site.line):
            if _BYTE_ORDER_MACRO.search(branch.condition):
                return SharedBranch(branch, event)
    return None


def list_branches_around(lines: list[str], line_number: int) -> list[Branch]:
    """Return the branches of the preprocessor that hold a line, the innermost first."""
    open_branches: list[Branch] = []
    for number, text in enumerate(lines[:line_number], 1):
        directive = _DIRECTIVE.match(text)
        if not directive:
            continue
        if directive["word"] == "if":
            open_branches.append(Branch(directive[0].strip(), number))
        elif open_branches:
            ended = open_branches.pop()
            if directive["word"] == "el":
                open_branches.append(ended._replace(line=number))
    return open_branches[::-1]
