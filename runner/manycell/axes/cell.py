"""The cell, which is one combination of the values of the axes."""

from functools import cached_property
from typing import Protocol, TypeVar

from msgspec import Struct

from manycell.platforms.platform import PLATFORMS, Platform
from manycell.system.keys import compute_key

MAX_ID_LENGTH = 100
_ID_HASH_LENGTH = 8

ValueT = TypeVar("ValueT", covariant=True)
"""The type of an axis's values, as `cell[axis]` gives them."""


class AxisKey(Protocol[ValueT]):
    """The part of an `Axis` that a cell needs in order to look up its value."""

    name: str
    unset_text: str

    def convert(self, text: str) -> ValueT:
        """Return the typed value that a canonical spelling stands for."""


class Cell(Struct, frozen=True, omit_defaults=True, dict=True):
    """One value of each axis. `cell[AXIS]` gives a value with its type."""

    id: str
    """The name by which users and results know the cell, such as "linux-64-gcc"."""
    axes: dict[str, str]
    """The values as text, by the name of the axis, as results store them. Unset axes are absent."""
    pruned: str | None = None
    """Why the cell is not run, if it was excluded or cannot exist."""
    debian_release: str = ""
    """The release of Debian that has been chosen for the cell. Empty means its platform's first."""

    def __getitem__(self, axis: AxisKey[ValueT]) -> ValueT:
        return axis.convert(self.get_text(axis))

    def get_text(self, axis: AxisKey[object]) -> str:
        """Return the cell's value on an axis as text, even if the axis is unset."""
        return self.axes.get(axis.name, axis.unset_text)

    @cached_property
    def platform(self) -> Platform:
        """The platform that the cell builds for."""
        platform = PLATFORMS[self.axes["os"], self.axes["arch"], int(self.axes["bits"])]
        if self.debian_release:
            platform = platform.with_release(self.debian_release)
        if self.axes.get("libc", "glibc") != "glibc":
            # With another C library, Python is not Debian's, and has no say in Debian's release.
            return platform
        return platform.with_python(self.axes.get("python"))


def append_axes_hash(name: str, axes: dict[str, str]) -> str:
    """Return the id `name` with a hash of the axes appended, which makes it unique.

    The id is shortened as far as needed to stay within MAX_ID_LENGTH.
    """
    suffix = f"-{compute_key(axes)[:_ID_HASH_LENGTH]}"
    return name[: MAX_ID_LENGTH - len(suffix)] + suffix


def format_axis_variable(axis_name: str) -> str:
    """Return the name of the environment variable that tells a cell's programs an axis's value."""
    return "MANYCELL_AXIS_" + axis_name.upper().replace("-", "_")
