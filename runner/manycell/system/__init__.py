"""Processes, files and errors: what any part of manycell may need of the system."""
