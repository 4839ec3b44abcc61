"""The one package that starts programs, and makes sure that they end."""

from manycell.system.process.interactive import interact
from manycell.system.process.launcher import (
    Argv,
    Launcher,
    Process,
    ProcessResult,
    probe,
    read_output,
)
from manycell.system.process.view import AS_IT_IS, MachineView

__all__ = [
    "AS_IT_IS",
    "Argv",
    "Launcher",
    "MachineView",
    "Process",
    "ProcessResult",
    "interact",
    "probe",
    "read_output",
]
