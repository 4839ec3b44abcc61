"""The compiler: a family, perhaps with a version, or a name from `compilers:`."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from manycell.axes.base import Axis, Texts
from manycell.axes.cell import Cell
from manycell.axes.os import OS
from manycell.platforms.platform import Platform
from manycell.platforms.systems import SYSTEMS
from manycell.system.errors import suggest

FAMILIES = ("gcc", "clang", "mingw", "msvc")
VISUAL_STUDIOS = {"2017": 15, "2019": 16, "2022": 17, "2026": 18}
_ONLY_FOR_WINDOWS = {"msvc": "MSVC", "mingw": "MinGW"}


class Compiler(NamedTuple):
    family: str
    version: str | None = None

    @property
    def is_built_in(self) -> bool:
        return self.family in FAMILIES

    @property
    def reports_as(self) -> str:
        """The family that its own macros name."""
        return "gcc" if self.family == "mingw" else self.family

    @property
    def ci_runner(self) -> str:
        """The kind of runner that alone has it, if any."""
        return "windows" if self.family == "msvc" else ""

    def admits(self, found: str) -> bool:
        """Whether 13.2.0, say, is a 13."""
        return self.version is None or f"{found}.".startswith(f"{self.version}.")


class CompilerAxis(Axis[Compiler]):
    name = "compiler"
    schema = {"type": "string", "examples": [*FAMILIES, "gcc-13", "msvc-2022"]}
    always_in_id = True

    def parse(self, text: str, named: Collection[str] = ()) -> str:
        if text in named:
            return text
        match = re.fullmatch(rf"({'|'.join(FAMILIES)})(?:[- ]?(\d+(?:\.\d+)*))?", text.lower())
        if match and match[1] == "msvc" and match[2] and match[2] not in VISUAL_STUDIOS:
            years = [f"msvc-{year}" for year in VISUAL_STUDIOS]
            raise ValueError(f"unknown compiler '{text}'. Choose from: {', '.join(years)}.")
        if match and text.lower() not in ("mingw32", "mingw64"):
            return f"{match[1]}-{match[2]}" if match[2] else match[1]
        if "/" in text or "\\" in text:
            raise ValueError(
                f"'{text}' is a path. Give it a name under `compilers:`, and use that."
            )
        raise ValueError(f"unknown compiler '{text}'. {suggest(text, [*FAMILIES, *named])}")

    def value(self, text: str) -> Compiler:
        family, _, version = text.partition("-")
        has_version = family in FAMILIES and re.fullmatch(r"\d+(\.\d+)*", version)
        return Compiler(family, version) if has_version else Compiler(text)

    def settle(self, given: Texts, host: Platform) -> str:
        system = OS.settle(given, host)
        text = given.get("compiler", SYSTEMS[system].usual_compiler)
        is_mingw = system == "windows" and self.value(text).family == "gcc"
        return text.replace("gcc", "mingw") if is_mingw else text

    def label(self, text: str) -> str:
        return text

    def spellings(self, cell: Cell) -> Iterable[str]:
        compiler = cell[COMPILER]
        parts = compiler.version.split(".") if compiler.version else []
        endings = ["", *("-" + ".".join(parts[: n + 1]) for n in range(len(parts)))]
        return [name + end for name in (compiler.family, compiler.reports_as) for end in endings]

    def why_impossible(self, cell: Cell, given: Texts) -> str | None:
        title = cell.axes["os"] != "windows" and _ONLY_FOR_WINDOWS.get(cell[COMPILER].family)
        return f"{title} builds only for Windows" if title else None


COMPILER = CompilerAxis()
