"""A test matrix runner for native code."""

__version__ = "0.1.0"
