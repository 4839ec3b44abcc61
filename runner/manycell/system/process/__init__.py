"""The one package that starts programs, and makes sure that they end."""

from manycell.system.process.interactive import run_interactively
from manycell.system.process.launcher import (
    Argv,
    Launcher,
    Process,
    ProcessResult,
    query_program,
    read_raw_output,
)
from manycell.system.process.view import UNCHANGED_VIEW, MachineView

__all__ = [
    "UNCHANGED_VIEW",
    "Argv",
    "Launcher",
    "MachineView",
    "Process",
    "ProcessResult",
    "query_program",
    "read_raw_output",
    "run_interactively",
]
