"""Reading what runtime/reports.cpp writes."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from manycell.diagnosis.symbols import StackFrame

LACK = "lack"
"""The kind of a report that names something the emulator does not have."""
RACE = "race"
MISSING_WAIT = "missing-wait"
UNSET = "unset"
"""The kind of a report about memory that nothing has set. By itself that is no fault."""
DELIBERATE_KINDS = ("assert", "trap")
"""The kinds of fault that a test may provoke, to see that CUDA returns an error."""

LAUNCH_MARK = "launched"
"""A file of this name is among the reports once a kernel has been launched."""
FAULT_RETURNED_MARK = "fault-returned"
"""The same for a call that has told the program of a kernel's fault."""

Symbolize = Callable[[Path, int], list[StackFrame]]


class TitledStack(NamedTuple):
    """A stack, innermost frame first, with what happened there, such as "it was freed"."""

    title: str
    frames: list[StackFrame]


class EmulatorReport(NamedTuple):
    """One thing that the emulator has found."""

    kind: str
    message: str
    stacks: list[TitledStack]
    """The first is that of the fault itself."""


def parse_reports(text: str, symbolize: Symbolize) -> list[EmulatorReport]:
    """Return the reports in a text. `symbolize` gives the calls at an offset in a binary."""
    reports = []
    for line in text.split("\n"):
        word, _, rest = line.partition(" ")
        first, _, last = rest.partition(" ")
        if word == "report":
            reports.append(EmulatorReport(first, last, []))
        elif word == "stack" and reports:
            reports[-1].stacks.append(TitledStack(rest, []))
        elif word == "frame" and reports and reports[-1].stacks:
            reports[-1].stacks[-1].frames.extend(symbolize(Path(last), int(first, 16)))
    return reports
