"""Helpers for processes, files, locks and errors, which any other package may use."""
