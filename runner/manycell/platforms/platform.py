"""An OS, a processor family and a width. Each is a row of table.txt, where `-` is the default."""

import re
from pathlib import Path
from platform import machine
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.platforms.systems import SYSTEMS, System

USUAL_PYTHON = "3.11"
NEWER_PYTHON = "3.13"
"""Those of Debian 12 and 13, which are all that is to be had for most other processors."""
NEWER_RELEASE = "trixie"
OLDER_NUMPY = "1.24.2"
"""Debian 12's."""


class Platform(Struct, frozen=True):
    os: str
    arch: str
    bits: int
    processor: str
    """As `uname -m` prints it on Linux."""
    byte_order: Literal["little", "big"]
    machine: str
    """The processor's number in the header of a binary."""
    triple: str
    cmake: str
    """CMAKE_SYSTEM_PROCESSOR on such a host, which is what projects compare with."""
    meson: str
    char_signed: bool
    long_double: int
    aliases: str = ""
    """More spellings of the processor, with commas between them."""
    debian: str = ""
    """Debian's architecture. A platform that has one takes its sysroot and Python from there."""
    release: str = ""
    """The release of Debian that its sysroot, cross compiler and emulator come from."""
    qemu: str = ""
    conda: str = ""
    wheels: str = ""
    """uv's name for the wheel tags, where uv cannot start the cell's Python and ask."""
    ci_runner: str = ""
    counter: str = ""
    """The member of `mcontext_t` that holds the address of a faulting instruction."""
    sanitizers: str = ""
    """Those that work on some host, with commas between them."""

    def __str__(self) -> str:
        return f"{self.os}-{self.processor}"

    @property
    def system(self) -> System:
        return SYSTEMS[self.os]

    @property
    def multiarch(self) -> str:
        """The folder under /usr/lib in Debian's packages for this processor."""
        return self.triple.replace("i686", "i386")

    def with_python(self, version: str | None) -> "Platform":
        """Another processor's Python comes with the whole release of Debian that has it."""
        is_foreign = self.debian and self.processor != machine()
        return (
            replace(self, release=NEWER_RELEASE) if is_foreign and version == NEWER_PYTHON else self
        )

    def takes_wheel(self, tag: str) -> bool:
        """By a wheel's platform tag, whatever version of the system that asks for."""
        windows = self.conda.replace("-", "_").replace("_64", "_amd64").replace("_32", "32")
        pattern = self.system.wheel_tags.format(
            processor=self.processor, cmake=self.cmake, windows=windows
        )
        return tag == "any" or bool(re.fullmatch(pattern, tag))

    @property
    def expected_facts(self) -> dict[str, str | int | bool]:
        """Only for suggesting a cell: results never copy from it."""
        return {
            "pointer_bits": self.bits,
            "long_bits": self.system.long_bits or self.bits,
            "wchar_bits": self.system.wchar_bits,
            "long_double_bits": self.long_double,
            "char_signed": self.char_signed,
            "byte_order": self.byte_order,
        }


def _read_table() -> dict[tuple[str, str, int], Platform]:
    header, *rows = map(str.split, Path(__file__).with_name("table.txt").read_text().splitlines())
    entries = [
        {key: text for key, text in zip(header, row, strict=True) if text != "-"} for row in rows
    ]
    platforms = msgspec.convert(entries, list[Platform], strict=False)
    return {(platform.os, platform.arch, platform.bits): platform for platform in platforms}


PLATFORMS = _read_table()
REFERENCE = PLATFORMS["linux", "x86", 64]
"""The host whose defaults hold where all machines must see the same cells, as in CI."""
