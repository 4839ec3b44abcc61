"""The one place that starts programs, and makes sure that they end."""

from manycell.system.process.interactive import interact
from manycell.system.process.launcher import Argv, Launcher, Process, ProcessResult, probe

__all__ = ["Argv", "Launcher", "Process", "ProcessResult", "interact", "probe"]
