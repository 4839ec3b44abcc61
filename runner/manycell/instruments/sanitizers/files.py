"""The files in a cell's folder through which its programs learn that a suite is running.

They exist only for that time, so that a build's probes and generators are left alone.
"""

from pathlib import Path

REPORTS_LINK = "sanitizer"
"""A link to the folder that gets the reports."""
VALGRIND_COMMAND = "sanitizer-command"
"""The valgrind command line with which under_valgrind.c restarts a program."""
PYTHON_ORDERS = "sanitizer-python.json"
"""The `PythonOrders` that in_python/startup.py reads, as JSON."""


def delete_suite_files(work: Path) -> None:
    """Tell a cell's programs that no suite is running."""
    for name in (REPORTS_LINK, VALGRIND_COMMAND, PYTHON_ORDERS):
        (work / name).unlink(missing_ok=True)
