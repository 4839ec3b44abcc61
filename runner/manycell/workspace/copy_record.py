"""The file in which one run tells the next what a cell's copy holds."""

import json
import secrets
from pathlib import Path

import msgspec
from msgspec import Struct, field

from manycell.system.files import write_atomic
from manycell.workspace.checkpoint import CheckpointRecord
from manycell.workspace.mirror import MirrorRecord

COPY_RECORD_FORMAT = 1
"""The version of the record's format. Raising it makes every cell start with a fresh copy."""

_RECORD_FILE = "files.json"
_OUTDATED_MARKER = "files-unsaved"
"""A file that exists while the record is out of date, so that a killed cell starts afresh."""
_INSTANCE_ID_BYTES = 8


def generate_instance_id() -> str:
    """Return a new random value for `CopyRecord.instance`."""
    return secrets.token_hex(_INSTANCE_ID_BYTES)


class CopyRecord(Struct):
    """The stored state of a cell's copy."""

    layout: str
    """A hash of the format, the folders and the handling of times, which must fit the next run."""
    instance: str = field(default_factory=generate_instance_id)
    """A random id that changes whenever the files of the last build may have been deleted."""
    repositories: dict[str, str] = {}
    """For each stand-in repository, the signature that its original had when it was made."""
    mirror: MirrorRecord = field(default_factory=MirrorRecord)
    checkpoint: CheckpointRecord = field(default_factory=CheckpointRecord)


def read_copy_record(work: Path) -> CopyRecord | None:
    """Return the record in a cell's folder, or None if it is missing, damaged or out of date."""
    if (work / _OUTDATED_MARKER).exists():
        return None
    try:
        fields = json.loads((work / _RECORD_FILE).read_bytes())
        return msgspec.convert(fields, CopyRecord)
    except (OSError, ValueError, msgspec.ValidationError):
        return None


def write_copy_record(work: Path, record: CopyRecord) -> None:
    """Write the record into a cell's folder."""
    # Unlike msgspec's encoder, `json` accepts file names that are not UTF-8.
    text = json.dumps(msgspec.to_builtins(record))
    write_atomic(work / _RECORD_FILE, text)


def mark_record_outdated(work: Path) -> None:
    """Note that a cell's files are about to differ from the record."""
    (work / _OUTDATED_MARKER).touch()


def mark_record_current(work: Path) -> None:
    """Note that the record describes a cell's files again."""
    (work / _OUTDATED_MARKER).unlink(missing_ok=True)
