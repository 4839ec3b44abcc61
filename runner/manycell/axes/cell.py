"""A cell: one value of each axis."""

from functools import cached_property
from typing import Protocol, TypeVar

from msgspec import Struct

from manycell.platforms.platform import PLATFORMS, Platform
from manycell.system.keys import digest

MAX_ID = 100
Value = TypeVar("Value", covariant=True)


class AxisKey(Protocol[Value]):
    """The part of an axis that a cell needs in order to look up its value."""

    name: str
    unset: str

    def value(self, text: str) -> Value: ...


class Cell(Struct, frozen=True, omit_defaults=True, dict=True):
    id: str
    axes: dict[str, str]
    """The values as results store them. `cell[AXIS]` gives one with its type."""
    pruned: str | None = None
    """Why the cell is not run, if it was excluded or cannot exist."""

    def __getitem__(self, axis: AxisKey[Value]) -> Value:
        return axis.value(self.text(axis))

    def text(self, axis: AxisKey[object]) -> str:
        return self.axes.get(axis.name, axis.unset)

    @cached_property
    def platform(self) -> Platform:
        usual = PLATFORMS[self.axes["os"], self.axes["arch"], int(self.axes["bits"])]
        # With another C library, Python is not Debian's.
        has_glibc = self.axes.get("libc", "glibc") == "glibc"
        return usual.with_python(self.axes.get("python")) if has_glibc else usual


def with_suffix(name: str, axes: dict[str, str]) -> str:
    """An id that no cell with other axes has."""
    return f"{name[: MAX_ID - 9]}-{digest(axes)[:8]}"


def axis_variable(name: str) -> str:
    return "MANYCELL_AXIS_" + name.upper().replace("-", "_")
