"""The files in a cell's folder through which its programs learn that a suite is running.

They exist only for that time, so that a build's probes and generators are left alone.
"""

from pathlib import Path

REPORTS_LINK = "sanitizer"
"""A link to the folder that gets the reports."""
VALGRIND_COMMAND = "sanitizer-command"
"""The words with which under_valgrind.c starts a program again."""
PYTHON_ORDERS = "sanitizer-python.json"
"""The orders for in_python/startup.py."""


def delete_suite_files(work: Path) -> None:
    """Tell a cell's programs that no suite is running."""
    for name in (REPORTS_LINK, VALGRIND_COMMAND, PYTHON_ORDERS):
        (work / name).unlink(missing_ok=True)
