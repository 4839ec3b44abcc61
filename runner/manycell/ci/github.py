"""Talking to GitHub Actions, and keeping tests from doing so."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from manycell.report.failures import FailureEntry
from manycell.system.words import some

MOST_ANNOTATIONS = 10


def is_active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def commands_stopped(*, is_wanted: bool = True) -> Iterator[None]:
    """Meanwhile the runner takes no line of output for a command."""
    token = os.urandom(16).hex()
    if is_wanted and is_active():
        print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        if is_wanted and is_active():
            sys.stderr.flush()
            print(f"::{token}::", flush=True)


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def annotations(failed: Sequence[FailureEntry], root: Path) -> Iterator[str]:
    """One for each place, however many cells failed there."""
    groups: dict[tuple[str, str], list[FailureEntry]] = {}
    for failure in failed:
        groups.setdefault((failure.place, failure.test.id), []).append(failure)
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve()
    for (location, name), group in list(groups.items())[:MOST_ANNOTATIONS]:
        properties = {"title": f"{name} in {some([entry.cell for entry in group], 3)}"}
        file, _, line = location.rpartition(":")
        if file and (path := (root / file).resolve()).is_relative_to(workspace):
            properties = {"file": path.relative_to(workspace).as_posix(), "line": line} | properties
        listed = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
        message = "\n".join([group[0].test.message[:1000], *group[0].why])
        yield f"::error {listed}::{_data(message)}"


def publish(summary: Path, failed: Sequence[FailureEntry], root: Path) -> None:
    if is_active():
        for line in annotations(failed, root):
            print(line, flush=True)
    if target := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(target, "ab") as file:
            file.write(summary.read_bytes())
