"""The one place that starts programs, and makes sure that they end."""

from manycell.system.process.interactive import interact
from manycell.system.process.launcher import Finished, Launcher, Running, probe

__all__ = ["Finished", "Launcher", "Running", "interact", "probe"]
