"""This module reports results to GitHub Actions, and keeps the output of tests from doing so.

The Actions runner reads a line of output such as `::error file=a.c::message` as a "workflow
command".
"""

import os
import secrets
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from manycell.report.failures import FailureEntry
from manycell.system.words import abbreviate_list

MAX_ANNOTATIONS = 10
"""The number of error annotations that GitHub shows for one step."""
_MAX_CELLS_IN_TITLE = 3
_MAX_MESSAGE_LENGTH = 1000


def _is_in_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def suspend_workflow_commands() -> Iterator[None]:
    """Make the Actions runner ignore workflow commands in all that is printed during the block.

    This does nothing outside GitHub Actions.
    """
    if not _is_in_github_actions():
        yield
        return
    # The token turns commands on again, so a test must not be able to guess it.
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        sys.stderr.flush()
        print(f"::{token}::", flush=True)


def publish_results(summary: Path, failed: Sequence[FailureEntry], root: Path) -> None:
    """Print annotations for the failures, and append a Markdown file to the job's summary.

    This does nothing outside GitHub Actions. The failures' paths are relative to `root`.
    """
    if _is_in_github_actions():
        for annotation in format_annotations(failed, root):
            print(annotation, flush=True)
    step_summary_path = os.environ.get("GITHUB_STEP_SUMMARY")
    if step_summary_path:
        with open(step_summary_path, "ab") as step_summary:
            step_summary.write(summary.read_bytes())


def format_annotations(failed: Sequence[FailureEntry], root: Path) -> Iterator[str]:
    """Yield one annotation for each test or stage at each location, for all its cells."""
    entries_by_place_and_name = defaultdict(list)
    for entry in failed:
        entries_by_place_and_name[entry.place, entry.failure.name].append(entry)
    # Allowed failures must not take the room of the others.
    groups = sorted(entries_by_place_and_name.values(), key=_are_all_allowed)
    for group in groups[:MAX_ANNOTATIONS]:
        yield _format_annotation(group, root)


def _are_all_allowed(entries: Sequence[FailureEntry]) -> bool:
    return all(entry.failure.cell_result.allow_failure for entry in entries)


def _format_annotation(entries: Sequence[FailureEntry], root: Path) -> str:
    """Return the command for the failures of one test or stage at one location."""
    first = entries[0]
    cell_ids = [entry.cell_name for entry in entries]
    listed_cells = abbreviate_list(cell_ids, _MAX_CELLS_IN_TITLE)
    properties = _build_location_properties(first.place, root)
    properties["title"] = f"{first.failure.name} in {listed_cells}"
    assignments = [f"{name}={_escape_property(value)}" for name, value in properties.items()]

    error = first.failure.record.message[:_MAX_MESSAGE_LENGTH]
    message = "\n".join([error, *first.finding_lines])
    level = "warning" if _are_all_allowed(entries) else "error"
    return f"::{level} {','.join(assignments)}::{_escape_message(message)}"


def _build_location_properties(location: str, root: Path) -> dict[str, str]:
    """Return an annotation's `file` and `line` for a FILE:LINE that lies in the repository."""
    file, _, line = location.rpartition(":")
    if not file:
        return {}
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve()
    path = (root / file).resolve()
    if not path.is_relative_to(workspace):
        return {}
    return {"file": path.relative_to(workspace).as_posix(), "line": line}


def _escape_message(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    return _escape_message(text).replace(":", "%3A").replace(",", "%2C")
