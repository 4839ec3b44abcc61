"""The axis `libc`: the C library that a Linux cell builds against and runs on."""

import re

from msgspec import Struct

from manycell.axes.base import Axis, AxisValues
from manycell.axes.cell import Cell
from manycell.axes.cuda import CUDA
from manycell.axes.os import OS
from manycell.axes.sanitizer import SANITIZER

_VALUES = ("glibc", "glibc-2.17", "glibc-2.28", "musl")
# Matches what comes before the version in "glibc2.17", "glibc 2.17" and "glibc_2.17".
_GLIBC_PREFIX = re.compile(r"^glibc[-_ ]?(?=\d)")


class Libc(Struct, frozen=True):
    """A C library. The default, `Libc()`, is whatever glibc the host or the sysroot has."""

    family: str = "glibc"
    version: str = ""

    def __bool__(self) -> bool:
        """Return whether this is another C library than the default one."""
        return not self.is_default

    def __str__(self) -> str:
        """Return the name as the fact `c_runtime` has it, such as "glibc 2.17" or "musl"."""
        return f"{self.family} {self.version}".strip()

    @property
    def is_default(self) -> bool:
        return self == Libc()

    @property
    def is_musl(self) -> bool:
        return self.family == "musl"

    @property
    def conda_specs(self) -> tuple[str, ...]:
        """The specs with which a conda bundle gets packages that run on this version of glibc."""
        if not self.version:
            return ()
        return (f"__glibc={self.version}",)

    def adapt_triple(self, triple: str) -> str:
        """Return a target triple for glibc, such as x86_64-linux-gnu, adapted to this C library."""
        if self.is_musl:
            return triple.replace("-gnu", "-musl")
        return triple

    def accepts_wheel_tag(self, tag: str) -> bool:
        """Return whether a wheel's platform tag fits this family of C library."""
        other_family = "manylinux" if self.is_musl else "musllinux"
        return not tag.startswith(other_family)


class LibcAxis(Axis[Libc]):
    """The axis `libc`."""

    name = "libc"
    schema = {"type": "string", "examples": list(_VALUES)}
    unset_text = "glibc"

    def parse(self, text: str) -> str:
        if text.lower() == "default":
            return self.unset_text
        canonical = _GLIBC_PREFIX.sub("glibc-", text.lower())
        if canonical in _VALUES:
            return canonical
        raise self.build_unknown_value_error(text, _VALUES)

    def convert(self, text: str) -> Libc:
        family, _, version = text.partition("-")
        return Libc(family, version)

    def format_label(self, text: str) -> str:
        return text.replace("-", "")

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        libc = cell[LIBC]
        if not libc.is_default and cell.get_text(OS) != "linux":
            return f"{cell.get_text(LIBC)} is a C library for Linux"
        if libc.is_musl and cell[CUDA]:
            return "there is no CUDA for musl"
        if libc.is_musl and cell[SANITIZER]:
            return f"there is no {cell.get_text(SANITIZER)} for musl"
        return None


LIBC = LibcAxis()
