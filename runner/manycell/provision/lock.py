"""matrix.lock: the versions and hashes of what a matrix fetches, for each kind of host."""

from pathlib import Path

import msgspec
from msgspec import Struct, field

from manycell.provision.bundle import Package
from manycell.system.errors import UsageError
from manycell.system.files import write_atomic

FORMAT = 1


class Pins(Struct):
    tools: dict[str, list[Package]] = field(default_factory=dict)
    packages: dict[str, list[str]] = field(default_factory=dict)
    debian: dict[str, list[str]] = field(default_factory=dict)
    """Only recorded: old versions leave Debian's mirrors."""


class Lock(Struct):
    format: int
    hosts: dict[str, Pins] = field(default_factory=dict)


def path_for(matrix_file: Path) -> Path:
    return matrix_file.with_suffix(".lock")


def read(file: Path) -> Lock | None:
    try:
        data = file.read_text("utf-8-sig")
        if (found := msgspec.json.decode(data, type=dict[str, object]).get("format")) != FORMAT:
            raise UsageError(f"{file} has format {found}, from another manycell. Upgrade manycell.")
        return msgspec.json.decode(data, type=Lock)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(
            f"{file} is damaged ({error}). Delete it, and run `manycell lock`."
        ) from None


def write(file: Path, lock: Lock) -> None:
    write_atomic(
        file,
        msgspec.json.format(msgspec.json.encode(lock, order="deterministic"), indent=1) + b"\n",
    )
