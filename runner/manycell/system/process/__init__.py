"""The one package that starts programs, and makes sure that they end."""

import sys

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

if sys.platform == "win32":
    from manycell.system.process.windows import call_if_killed, prepare_to_launch
else:
    from manycell.system.process.posix import call_if_killed, prepare_to_launch

__all__ = [
    "UNCHANGED_VIEW",
    "Argv",
    "Launcher",
    "MachineView",
    "Process",
    "ProcessResult",
    "call_if_killed",
    "prepare_to_launch",
    "query_program",
    "read_raw_output",
    "run_interactively",
]
