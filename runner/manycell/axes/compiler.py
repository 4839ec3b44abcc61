"""The axis `compiler`: a family with an optional version, or a name from `compilers:`."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from manycell.axes.base import Axis, AxisValues
from manycell.axes.cell import Cell
from manycell.axes.os import OS
from manycell.platforms.platform import Platform
from manycell.platforms.systems import SYSTEMS
from manycell.system.errors import suggest_choice

FAMILIES = ("gcc", "clang", "clang-cl", "mingw", "msvc")
VISUAL_STUDIO_VERSIONS = {"2017": 15, "2019": 16, "2022": 17, "2026": 18}
"""The major version of each Visual Studio, by its year."""
_WINDOWS_ONLY_TITLES = {"msvc": "MSVC", "mingw": "MinGW", "clang-cl": "clang-cl"}
"""The families that build only for Windows, with their names in messages."""

# Matches "13" and "13.2.0".
_VERSION = r"\d+(?:\.\d+)*"
# Matches "gcc", "gcc13", "gcc 13" and "gcc-13.2".
_BUILT_IN_SPELLING = re.compile(
    rf"(?P<family>{'|'.join(FAMILIES)})(?:[- ]?(?P<version>{_VERSION}))?"
)
_NOT_VERSIONS = ("mingw32", "mingw64")
"""Spellings that look like a family with a version, although the number means the bits."""


class Compiler(NamedTuple):
    """The compiler that a cell asks for."""

    family: str
    """One of FAMILIES, or the name of a compiler under `compilers:`."""
    version: str | None = None
    """The start of the wanted version, such as "13", or None if any version will do."""

    @property
    def is_built_in(self) -> bool:
        return self.family in FAMILIES

    @property
    def reported_family(self) -> str:
        """The family that the compiler's own macros name. MinGW is a gcc."""
        return {"mingw": "gcc", "clang-cl": "clang"}.get(self.family, self.family)

    @property
    def takes_cl_flags(self) -> bool:
        """Whether it has the command line and the ABI of MSVC."""
        return self.family in ("msvc", "clang-cl")

    @property
    def stands_in_for_cl(self) -> bool:
        """Whether it is clang-cl, which is like MSVC's cl but not the same."""
        return self.family == "clang-cl"

    @property
    def ci_runner(self) -> str:
        """The only kind of CI runner that has this compiler, or an empty string if any will do."""
        return "windows" if self.family == "msvc" else ""

    def accepts_version(self, found: str) -> bool:
        """Return whether the version `found` is a wanted one: 13.2.0 is a 13, but 130 is not."""
        if self.version is None:
            return True
        return found == self.version or found.startswith(f"{self.version}.")


class CompilerAxis(Axis[Compiler]):
    """The axis `compiler`. Its default depends on the operating system."""

    name = "compiler"
    schema = {"type": "string", "examples": [*FAMILIES, "gcc-13", "msvc-2022"]}
    always_in_id = True

    def parse(self, text: str, named_compilers: Collection[str] = ()) -> str:
        """Return the canonical spelling of a built-in compiler, or one of `named_compilers`."""
        if text in named_compilers:
            return text

        match = _BUILT_IN_SPELLING.fullmatch(text.lower())
        if not match or text.lower() in _NOT_VERSIONS:
            raise ValueError(_describe_unknown_compiler(text, named_compilers))

        family = match["family"]
        version = match["version"]
        if not version:
            return family
        if family == "msvc" and version not in VISUAL_STUDIO_VERSIONS:
            choices = ", ".join(f"msvc-{year}" for year in VISUAL_STUDIO_VERSIONS)
            raise ValueError(f"unknown compiler '{text}'. Choose from: {choices}.")
        return f"{family}-{version}"

    def convert(self, text: str) -> Compiler:
        family, _, version = text.rpartition("-")
        if family in FAMILIES and re.fullmatch(_VERSION, version):
            return Compiler(family, version)
        return Compiler(text)

    def resolve(self, given: AxisValues, host: Platform) -> str:
        os_name = OS.resolve(given, host)
        text = given.get("compiler", SYSTEMS[os_name].default_compiler)
        if os_name == "windows" and self.convert(text).family == "gcc":
            return text.replace("gcc", "mingw")
        return text

    def format_label(self, text: str) -> str:
        """Return the text as it is, so that the name of a user's compiler keeps its letter case."""
        return text

    def list_matching_values(self, cell: Cell) -> Iterable[str]:
        """Return, for mingw-13.2, `mingw`, `mingw-13` and `mingw-13.2`, and the same for `gcc`."""
        compiler = cell[COMPILER]
        values = []
        families = [compiler.family]
        # The flags that a matrix has for clang would not fit clang-cl.
        if not compiler.takes_cl_flags:
            families.append(compiler.reported_family)
        for family in families:
            values.append(family)
            if compiler.version:
                values += [f"{family}-{prefix}" for prefix in _list_prefixes(compiler.version)]
        return values

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        family = cell[COMPILER].family
        if family in _WINDOWS_ONLY_TITLES and cell.get_text(OS) != "windows":
            return f"{_WINDOWS_ONLY_TITLES[family]} builds only for Windows"
        return None


def _describe_unknown_compiler(text: str, named_compilers: Collection[str]) -> str:
    if "/" in text or "\\" in text:
        return f"'{text}' is a path. Give it a name under `compilers:`, and use that."
    return f"unknown compiler '{text}'. {suggest_choice(text, [*FAMILIES, *named_compilers])}"


def _list_prefixes(version: str) -> list[str]:
    """Return "13", "13.2" and "13.2.0" for the version "13.2.0"."""
    numbers = version.split(".")
    return [".".join(numbers[:length]) for length in range(1, len(numbers) + 1)]


COMPILER = CompilerAxis()
