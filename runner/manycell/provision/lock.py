"""matrix.lock: the versions and hashes of what a matrix fetches, for each kind of host."""

from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.provision.bundle import Package
from manycell.system.errors import UsageError
from manycell.system.files import read_text, write_atomic

FORMAT = 1


class HostPins(Struct, frozen=True):
    tools: dict[str, list[Package]] = {}
    packages: dict[str, list[str]] = {}
    debian: dict[str, list[str]] = {}
    """Only recorded: old versions leave Debian's mirrors."""


class Lock(Struct, frozen=True):
    format: int
    hosts: dict[str, HostPins] = {}


def path_for(matrix_file: Path) -> Path:
    return matrix_file.with_suffix(".lock")


def read(file: Path) -> Lock | None:
    try:
        data = read_text(file)
        if (found := msgspec.json.decode(data, type=dict[str, object]).get("format")) != FORMAT:
            raise UsageError(f"{file} has format {found}, from another manycell. Upgrade manycell.")
        return msgspec.json.decode(data, type=Lock)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise UsageError(
            f"{file} is damaged ({error}). Delete it, and run `manycell lock`."
        ) from None


def write(file: Path, lock: Lock) -> None:
    write_atomic(
        file,
        msgspec.json.format(msgspec.json.encode(lock, order="deterministic"), indent=1) + b"\n",
    )
