"""What a rerun needs to know of the last build with Ninja."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from manycell.system.files import write_atomic
from manycell.system.keys import stamp_file

_FILE = "build-state.json"


class BuildState(msgspec.Struct, frozen=True):
    tools: str = ""
    settings: str = ""
    """Empty unless the configure step ended well."""
    sources: str = ""
    """The version of the user's files."""
    complete: bool = False
    outside: dict[str, str] = {}
    """The stamps of the files outside the cell that the build has read."""
    compiled: list[str] = []
    with_ndebug: list[str] = []
    messages: dict[str, str] = {}


def take_state(work: Path) -> BuildState:
    """Read the state and delete it, so that a build that is killed starts afresh."""
    try:
        return msgspec.convert(json.loads((work / _FILE).read_bytes()), BuildState)
    except (OSError, ValueError, msgspec.ValidationError):
        return BuildState()
    finally:
        (work / _FILE).unlink(missing_ok=True)


def save_state(state: BuildState, work: Path) -> None:
    write_atomic(work / _FILE, json.dumps(msgspec.to_builtins(state)))


def stamp_files(names: Iterable[str]) -> dict[str, str]:
    return {name: str(os.path.exists(name) and stamp_file(name)) for name in names}
