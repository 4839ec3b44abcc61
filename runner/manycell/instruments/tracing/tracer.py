"""The instrument that traces a cell's C and C++."""

from dataclasses import dataclass
from pathlib import Path

from manycell.driver.orders import Additions
from manycell.instruments.base import Instrument, Preparation, ProvisionedTools
from manycell.instruments.c_helpers import compile_helper

CLANG = "clang-19"
"""The compiler that a traced cell must have. The IR's text changes between versions."""
TRACE = "trace.bin"
"""The file in the cell's folder that traced programs write to, if it exists."""


@dataclass(frozen=True)
class Tracer(Instrument):
    """Builds the project unoptimised, with a call after each value that it computes."""

    precision: str = ""
    """One of the models in `precision`, for code whose floating point depends on its compiler."""

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        work = tools.folders.work
        macros = {"PATH": tools.runtime.spell_path(work / TRACE)}
        source = Path(__file__).with_name("tracer.c")
        recorder = compile_helper(source, macros, tools, work / "tracer.o", "-c")
        additions = Additions(
            link_last=("-Xlinker", str(recorder)),
            delegate="manycell.instruments.tracing.compiling",
            delegate_option=self.precision,
        )
        return Preparation(additions=additions)
