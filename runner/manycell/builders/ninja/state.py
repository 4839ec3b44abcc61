"""The record of a build with Ninja, from which the next run learns what it can keep."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from manycell.system.files import write_atomic
from manycell.system.keys import stamp_file

_STATE_FILE = "build-state.json"


class BuildState(msgspec.Struct):
    """What a build was made from, and how far it has come."""

    tools_key: str = ""
    """The key of the compilers and of the build system."""
    settings_key: str = ""
    """The key of the settings. It is empty unless the configure step has succeeded."""
    sources_version: str = ""
    """The version of the user's files."""
    is_complete: bool = False
    own_inputs: list[str] = []
    """The paths of the files in the cell's folder that the build has read."""
    external_inputs: dict[str, str] = {}
    """The stamps of the other files that it has read, by their paths."""
    ndebug_sources: list[str] = []
    """The paths of the sources that it compiles with NDEBUG."""
    messages: dict[str, str] = {}
    """What each step printed when it last ran, by the step's description."""


def take_state(work: Path) -> BuildState | None:
    """Return the state of the last build in a cell's folder, if there is one, and delete it.

    So if this build is killed, the next one starts afresh.
    """
    state_file = work / _STATE_FILE
    try:
        return msgspec.convert(json.loads(state_file.read_bytes()), BuildState)
    except (OSError, ValueError, msgspec.ValidationError):
        return None
    finally:
        state_file.unlink(missing_ok=True)


def save_state(state: BuildState, work: Path) -> None:
    """Write a build's state into the cell's folder."""
    write_atomic(work / _STATE_FILE, json.dumps(msgspec.to_builtins(state)))


def stamp_files(paths: Iterable[str]) -> dict[str, str]:
    """Return the stamp of each file by its path. That of a missing file is empty."""
    stamps = {}
    for path in paths:
        stamps[path] = str(stamp_file(path)) if os.path.exists(path) else ""
    return stamps
