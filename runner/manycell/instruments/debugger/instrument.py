"""The instrument that makes a cell fit for a debugger."""

from dataclasses import dataclass
from pathlib import Path

from manycell.driver.orders import Additions
from manycell.instruments.base import Instrument, Preparation, ProvisionedTools
from manycell.instruments.c_helpers import compile_helper

START_NOTES = "starts"
"""A folder inside the cell's folder. While it exists, programs note there how they started."""


@dataclass(frozen=True)
class DebugBuild(Instrument):
    """Builds the project with full debug information."""

    notes_starts: bool
    """Whether to link starts.c into each program."""

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        link_last: tuple[str, ...] = ()
        if self.notes_starts:
            work = tools.folders.work
            macros = {"PATH": tools.runtime.spell_path(work / START_NOTES)}
            source = Path(__file__).with_name("starts.c")
            recorder = compile_helper(source, macros, tools, work / "starts.o", "-c")
            link_last = ("-Xlinker", str(recorder))
        additions = Additions(flags=("-g",), silences_warnings=True, link_last=link_last)
        return Preparation(additions=additions)
