"""Reading pytest's report of a failed or skipped test."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from .journal import REAL
from .protocol import TestEnded

_LONGEST_MESSAGE = 2000
_LONGEST_DETAILS = 32000


def record_failure(result: TestEnded, report: Any, project: str) -> None:
    """Give a result the message, the traceback and the location from a report."""
    result.message = _read_message(report)[:_LONGEST_MESSAGE]
    result.details = read_traceback(report)
    result.location = _find_location(report, project)


def read_traceback(report: Any) -> str:
    """Return a report's whole text, or the head and the tail of a long one."""
    text: str = report.longreprtext
    if len(text) <= _LONGEST_DETAILS:
        return text
    half = _LONGEST_DETAILS // 2
    return f"{text[:half]}\n[...]\n{text[-half:]}"


def read_skip_reason(report: Any) -> str:
    """Return why a test or a module was skipped."""
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return str(reason).replace("Skipped: ", "", 1)


def name_file(path: str, project: str) -> str:
    """Return a file's name as it is in every cell, wherever pytest's own root folder is."""
    inside_venv = path.replace("\\", "/").partition("/site-packages/")[2]
    if inside_venv:
        return inside_venv
    try:
        return Path(os.path.relpath(path, project)).as_posix()
    except ValueError:
        # It is on another drive.
        return Path(path).as_posix()


def _read_message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message)
    lines: list[str] = report.longreprtext.splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    return (marked or lines or [""])[-1]


def _find_location(report: Any, project: str) -> str:
    """Return FILE:LINE of the innermost frame that is in the project, if there is one."""
    traceback = getattr(report.longrepr, "reprtraceback", None)
    frames = [
        getattr(entry, "reprfileloc", None) for entry in getattr(traceback, "reprentries", [])
    ]
    frames.append(getattr(report.longrepr, "reprcrash", None))
    for frame in reversed(frames):
        if not frame:
            continue
        # A test may have replaced anything in `os.path`.
        with suppress(Exception):
            name = name_file(os.path.join(project, str(frame.path)), project)
            if not name.startswith(".") and REAL.access(f"{project}/{name}", 0):
                return f"{name}:{frame.lineno}"
    return ""
