"""The C library that a Linux cell builds against and runs on."""

import re

from msgspec import Struct

from manycell.axes.base import Axis, Contribution, Texts
from manycell.axes.cell import Cell
from manycell.axes.cuda import CUDA
from manycell.axes.sanitizer import SANITIZER

VALUES = ("glibc", "glibc-2.17", "glibc-2.28", "musl")


class Libc(Struct, frozen=True):
    """False for the usual one, which is whatever glibc the host or the sysroot has."""

    family: str = "glibc"
    version: str = ""

    def __bool__(self) -> bool:
        return self != Libc()

    def __str__(self) -> str:
        """As the fact `c_runtime` has it."""
        return f"{self.family} {self.version}".strip()

    @property
    def is_musl(self) -> bool:
        return self.family == "musl"

    @property
    def for_conda(self) -> tuple[str, ...]:
        """With this among its specs, a bundle gets packages that run on that glibc."""
        return (f"__glibc={self.version}",) if self.version else ()

    def in_triple(self, triple: str) -> str:
        return triple.replace("-gnu", "-musl") if self.is_musl else triple

    def takes_wheel(self, tag: str) -> bool:
        return not tag.startswith("manylinux" if self.is_musl else "musllinux")


class LibcAxis(Axis[Libc]):
    name = "libc"
    schema = {"type": "string", "examples": list(VALUES)}
    unset = "glibc"

    def parse(self, text: str) -> str:
        usual = re.sub(r"^glibc[-_ ]?(?=\d)", "glibc-", text.lower())
        usual = self.unset if usual == "default" else usual
        return usual if usual in VALUES else self.choose(text, {name: name for name in VALUES})

    def value(self, text: str) -> Libc:
        return Libc(*text.split("-"))

    def label(self, text: str) -> str:
        return text.replace("-", "")

    def why_impossible(self, cell: Cell, given: Texts) -> str | None:
        if cell[LIBC] and cell.axes["os"] != "linux":
            return f"{cell.text(LIBC)} is a C library for Linux"
        if cell[LIBC].is_musl and (cell[CUDA] or cell[SANITIZER]):
            return f"there is no {'CUDA' if cell[CUDA] else cell.text(SANITIZER)} for musl"
        return None

    def contribute(self, cell: Cell) -> Contribution:
        return Contribution(constraints=cell[LIBC].for_conda)


LIBC = LibcAxis()
