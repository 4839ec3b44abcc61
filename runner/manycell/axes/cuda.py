"""The axis `cuda`: the version of the CUDA toolkit, and what each version accepts and needs.

A toolkit's version always has the form "12.9", so versions can be compared as text.
"""

import re
from typing import NamedTuple

from manycell.axes.arch import ARCH
from manycell.axes.base import SCALAR_TYPES, WORDS_FOR_NONE, Axis, AxisValues, Contribution
from manycell.axes.bits import BITS
from manycell.axes.cell import Cell
from manycell.axes.compiler import COMPILER, Compiler
from manycell.axes.os import OS
from manycell.platforms.platform import Platform


class _HostCompilerLimits(NamedTuple):
    """The newest version of each host compiler that a toolkit accepts."""

    gcc: int
    clang: int
    msvc: int
    """The minor version of the toolset: 39 stands for 14.39."""

    def get_limit(self, family: str) -> int:
        """Return the limit for "gcc", "clang" or "msvc"."""
        return {"gcc": self.gcc, "clang": self.clang, "msvc": self.msvc}[family]


# The numbers come from each toolkit's crt/host_config.h. The oldest toolkit comes first.
_LIMITS_BY_TOOLKIT = {
    "11.8": _HostCompilerLimits(gcc=11, clang=14, msvc=39),
    "12.0": _HostCompilerLimits(gcc=12, clang=14, msvc=39),
    "12.1": _HostCompilerLimits(gcc=12, clang=15, msvc=39),
    "12.2": _HostCompilerLimits(gcc=12, clang=16, msvc=39),
    "12.4": _HostCompilerLimits(gcc=13, clang=17, msvc=49),
    "12.6": _HostCompilerLimits(gcc=13, clang=18, msvc=49),
    "12.8": _HostCompilerLimits(gcc=14, clang=19, msvc=49),
    "12.9": _HostCompilerLimits(gcc=14, clang=19, msvc=49),
    "13.0": _HostCompilerLimits(gcc=15, clang=20, msvc=49),
    "13.1": _HostCompilerLimits(gcc=15, clang=21, msvc=49),
    "13.2": _HostCompilerLimits(gcc=15, clang=21, msvc=59),
    "13.4": _HostCompilerLimits(gcc=16, clang=22, msvc=59),
    "13.5": _HostCompilerLimits(gcc=16, clang=22, msvc=59),
}
_LIMITS_OF_OLDER_TOOLKITS = _HostCompilerLimits(gcc=9, clang=9, msvc=29)

OLDEST_DRIVER_BY_TOOLKIT = {"11": 450, "12": 525, "13": 580}
"""The oldest NVIDIA driver that runs a toolkit's programs, by the toolkit's major version."""

# Matches "12.9", "cuda12.9" and "cuda-12.9".
_TOOLKIT_SPELLING = re.compile(r"(?:cuda[- ]?)?(?P<version>[1-9]\d\.\d)")


def find_newest_accepted_compiler(toolkit: str, family: str) -> int:
    """Return the newest version of a host compiler that a toolkit is known to accept.

    That is a major version of gcc or clang, or a toolset of MSVC. Limits only rise, so a toolkit
    that is not listed accepts whatever the listed one before it does.
    """
    for listed_toolkit, limits in reversed(_LIMITS_BY_TOOLKIT.items()):
        if listed_toolkit <= toolkit:
            return limits.get_limit(family)
    return _LIMITS_OF_OLDER_TOOLKITS.get_limit(family)


def _find_newest_possible_compiler(toolkit: str, family: str) -> int | None:
    """Return the version of a host compiler above which a toolkit is known to refuse it, if any.

    Limits only rise, so a toolkit that is not listed refuses whatever the next listed one does.
    """
    for listed_toolkit, limits in _LIMITS_BY_TOOLKIT.items():
        if listed_toolkit >= toolkit:
            return limits.get_limit(family)
    return None


def find_newest_accepted_glibc(toolkit: str) -> tuple[int, int] | None:
    """Return the newest glibc whose headers a toolkit can use, or None if no limit is known."""
    if toolkit < "13.0":
        # glibc 2.41 declares cospi, and these toolkits declare it differently.
        return (2, 40)
    if toolkit < "13.2":
        # The same holds for rsqrt in glibc 2.42.
        return (2, 41)
    return None


class CudaAxis(Axis[str | None]):
    """The axis `cuda`. Its value is None for a cell without CUDA, which stores the text "none"."""

    name = "cuda"
    schema = {"type": SCALAR_TYPES, "examples": ["none", "12.9", "13.0"]}
    always_in_id = True

    def parse(self, text: str) -> str:
        if text.lower() in WORDS_FOR_NONE:
            return "none"
        match = _TOOLKIT_SPELLING.fullmatch(text.lower())
        if not match:
            raise ValueError(
                f"unknown cuda '{text}'. Write none, or a major and minor version: 12.9."
            )
        return match["version"]

    def convert(self, text: str) -> str | None:
        return None if text == "none" else text

    def resolve(self, given: AxisValues, host: Platform) -> str:
        return given.get("cuda", "none")

    def format_label(self, text: str) -> str:
        return "" if text == "none" else f"cuda{text}"

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        toolkit = cell[CUDA]
        if not toolkit:
            return None
        compiler = cell[COMPILER]
        if cell.get_text(OS) == "macos":
            return "there is no CUDA for macOS"
        if cell[BITS] == 32:
            return "there is no 32-bit CUDA"
        if cell[ARCH] not in ("x86", "arm"):
            return f"there is no CUDA for {cell[ARCH]}"
        if cell.get_text(OS) == "windows" and compiler.family in ("mingw", "clang"):
            return "CUDA on Windows needs MSVC or clang-cl"
        return _explain_too_new_compiler(toolkit, compiler)

    def contribute(self, cell: Cell) -> Contribution:
        toolkit = cell[CUDA]
        if not toolkit:
            return Contribution()
        return Contribution(constraints=(f"cuda-version={toolkit}",))


def _explain_too_new_compiler(toolkit: str, compiler: Compiler) -> str | None:
    """Return why a toolkit refuses the version of gcc or clang that a cell asks for, if it does."""
    if compiler.family not in ("gcc", "clang") or not compiler.version:
        return None
    major_version = int(compiler.version.partition(".")[0])
    limit = _find_newest_possible_compiler(toolkit, compiler.family)
    if limit is not None and major_version > limit:
        return f"CUDA {toolkit} accepts no {compiler.family} newer than {limit}"
    return None


CUDA = CudaAxis()
