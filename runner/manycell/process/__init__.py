"""The one place that starts programs, and makes sure that they end."""

from manycell.process.launcher import Finished, Launcher, Running, interact, probe

__all__ = ["Finished", "Launcher", "Running", "interact", "probe"]
