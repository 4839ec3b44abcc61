"""The file matrix.lock, which pins the versions and hashes of what a matrix fetches."""

from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.provision.bundle import Package
from manycell.system.errors import UsageError
from manycell.system.files import read_text, write_atomic

FORMAT = 1


class HostPins(Struct, frozen=True):
    """What the lock pins for one kind of host."""

    tools: dict[str, list[Package]] = {}
    """The packages of each bundle from conda-forge or PyPI, by `Bundle.request_key`."""
    packages: dict[str, list[str]] = {}
    """The pinned requirement lines of each set of test packages."""
    debian: dict[str, list[str]] = {}
    """The `name=version` of the packages of each Debian bundle, by `Bundle.request_key`.

    These are only recorded and not enforced, because old versions leave Debian's mirrors.
    """
    debian_releases: dict[str, str] = {}
    """The release of Debian for each target platform. No cell takes an earlier one."""


class Lock(Struct, frozen=True):
    """The contents of a lock file."""

    format: int
    hosts: dict[str, HostPins] = {}
    """The pins by the host's platform, such as "linux-x86_64"."""


def get_lock_file_path(matrix_file: Path) -> Path:
    """Return the path of the lock file that belongs to a matrix file."""
    return matrix_file.with_suffix(".lock")


def read_lock(file: Path) -> Lock | None:
    """Read a lock file, or return None if there is none."""
    try:
        text = read_text(file)
    except FileNotFoundError:
        return None
    try:
        _check_format(file, text)
        return msgspec.json.decode(text, type=Lock)
    except msgspec.DecodeError as error:
        message = f"{file} is damaged ({error}). Delete it, and run `manycell lock`."
        raise UsageError(message) from None


def _check_format(file: Path, text: str) -> None:
    """Refuse a lock of another format, before its other fields make it look damaged."""
    fields = msgspec.json.decode(text, type=dict[str, object])
    file_format = fields.get("format")
    if file_format != FORMAT:
        raise UsageError(
            f"{file} has format {file_format}, from another manycell. Upgrade manycell."
        )


def write_lock(file: Path, lock: Lock) -> None:
    """Write a lock file, sorted and indented so that its changes are easy to review."""
    compact = msgspec.json.encode(lock, order="deterministic")
    indented = msgspec.json.format(compact, indent=1)
    write_atomic(file, indented + b"\n")
