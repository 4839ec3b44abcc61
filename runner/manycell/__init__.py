"""manycell is a test matrix runner for native code."""

__version__ = "0.2.0"
