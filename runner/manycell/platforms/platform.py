"""The platforms that a cell can target. They are read from table.txt, which has a row for each."""

import platform as stdlib_platform
import re
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.platforms.systems import SYSTEMS, OperatingSystem

# For most processors other than the host's, Debian's two Pythons are the only ones available.
DEFAULT_PYTHON = "3.11"
"""The version of Python in Debian 12, and the default version."""
DEBIAN_13_PYTHON = "3.13"
"""The version of Python in Debian 13."""
DEBIAN_13_CODENAME = "trixie"
"""The codename of Debian 13."""
DEBIAN_RELEASES = ("bookworm", DEBIAN_13_CODENAME)
"""The releases of Debian that tools come from, with the oldest first."""
DEBIAN_12_NUMPY = "1.24.2"
"""The version of NumPy in Debian 12."""

_TABLE_FILE = Path(__file__).with_name("table.txt")
_USE_DEFAULT = "-"
"""The text in the table that leaves a field at its default."""

_WINDOWS_WHEEL_TAGS = {"win-32": "win32", "win-64": "win_amd64", "win-arm64": "win_arm64"}
"""The platform tags of Windows wheels, by conda's name for the platform."""


class Platform(Struct, frozen=True):
    """An operating system, a processor family and a pointer width.

    Each field is a column of table.txt, under the same name.
    """

    os: str
    arch: str
    """The processor family, such as `x86` or `arm`."""
    bits: int
    """The width of a pointer."""
    processor: str
    """The processor's name as `uname -m` prints it on Linux."""
    byte_order: Literal["little", "big"]
    machine_number: str
    """The number that stands for the processor in a binary's header, in decimal or hexadecimal."""
    triple: str
    """The target triple, such as `x86_64-linux-gnu`."""
    cmake: str
    """The value of CMAKE_SYSTEM_PROCESSOR on such a host, which is what projects compare with."""
    meson: str
    """Meson's name for the processor family."""
    char_signed: bool
    """Whether a plain `char` is signed."""
    long_double_bits: int
    """The size of a `long double`, in bits."""
    aliases: str = ""
    """Other spellings of the processor's name, separated by commas."""
    debian: str = ""
    """Debian's name for the architecture. Debian supplies a foreign one's sysroot and Python."""
    releases: str = ""
    """The releases of Debian that have the platform's tools, separated by commas.

    A cell takes the first that the mirrors still serve.
    """
    qemu: str = ""
    """The end of the emulator's name, such as `arm` for `qemu-arm`."""
    conda: str = ""
    """Conda's name for the platform, such as `linux-64`."""
    uv_platform: str = ""
    """The value of uv's `--python-platform`, where uv cannot start the cell's Python to ask it."""
    ci_runner: str = ""
    """The kind of CI runner that has this platform, or empty for the default runner."""
    counter_field: str = ""
    """The program counter in `mcontext_t`, which holds the address of a faulting instruction."""
    sanitizers: str = ""
    """The sanitizers that work for this platform on at least one host, separated by commas."""

    def __str__(self) -> str:
        return f"{self.os}-{self.processor}"

    @property
    def system(self) -> OperatingSystem:
        """The conventions of this platform's operating system."""
        return SYSTEMS[self.os]

    @property
    def release(self) -> str:
        """The release of Debian that the sysroot, the cross compiler and the emulator come from."""
        return self.releases.partition(",")[0]

    @property
    def multiarch(self) -> str:
        """The name of the folder under /usr/lib in Debian's packages for this processor."""
        return self.triple.replace("i686", "i386")

    @property
    def expected_facts(self) -> dict[str, str | int | bool]:
        """The facts that a cell on this platform should measure.

        They serve only to suggest a cell. The facts in a result are never copied from here.
        """
        return {
            "pointer_bits": self.bits,
            "long_bits": self.system.long_bits or self.bits,
            "wchar_bits": self.system.wchar_bits,
            "long_double_bits": self.long_double_bits,
            "char_signed": self.char_signed,
            "byte_order": self.byte_order,
        }

    def list_releases(self) -> list[str]:
        """Return this platform's release of Debian, and then those that could take its place."""
        return self.releases.split(",") if self.releases else []

    def with_release(self, release: str) -> "Platform":
        """Return this platform without the releases that come before one of its releases."""
        releases = self.list_releases()
        remaining = releases[releases.index(release) :]
        return replace(self, releases=",".join(remaining))

    def with_python(self, version: str | None) -> "Platform":
        """Return this platform with the release of Debian that has the given version of Python.

        The Python for a processor other than the host's comes from Debian, and brings its whole
        release with it.
        """
        is_host_processor = self.processor == stdlib_platform.machine()
        if self.debian and not is_host_processor and version == DEBIAN_13_PYTHON:
            return replace(self, releases=DEBIAN_13_CODENAME)
        return self

    def accepts_wheel_tag(self, tag: str) -> bool:
        """Return whether a wheel's platform tag fits, ignoring the system version in the tag."""
        if tag == "any":
            return True
        pattern = self.system.wheel_tag_pattern.format(
            processor=self.processor,
            cmake=self.cmake,
            windows=_WINDOWS_WHEEL_TAGS.get(self.conda, ""),
        )
        return re.fullmatch(pattern, tag) is not None


def _read_platform_table() -> list[Platform]:
    header, *rows = _TABLE_FILE.read_text().splitlines()
    columns = header.split()
    platforms = []
    for row in rows:
        fields = {}
        for column, text in zip(columns, row.split(), strict=True):
            if text != _USE_DEFAULT:
                fields[column] = text
        # Without `strict`, msgspec converts text to numbers and booleans.
        platforms.append(msgspec.convert(fields, Platform, strict=False))
    return platforms


PLATFORMS = {
    (platform.os, platform.arch, platform.bits): platform for platform in _read_platform_table()
}
"""All platforms, by operating system, processor family and pointer width."""

REFERENCE_HOST = PLATFORMS["linux", "x86", 64]
"""The host whose defaults apply where all machines must see the same cells, as in CI."""
