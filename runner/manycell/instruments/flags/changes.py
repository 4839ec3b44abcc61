"""The flags that `manycell explain` tries. Each turns off an optimisation or a target's quirk."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from manycell.axes import Cell
from manycell.instruments.tracing.precision import EXTENDED, FUSED
from manycell.model.results import Fact


class FlagChange(NamedTuple):
    """Flags to try on a failing cell, and what it means if they make its test pass."""

    flags: tuple[str, ...]
    meaning: str
    """The cause to report if the flags make the test pass."""
    precision: str = ""
    """The floating-point behaviour that the flags turn off, as `tracing.precision` names it."""
    undefined: str = ""
    """A regex for the sanitizer messages about undefined behaviour that the flags would hide."""

    def __str__(self) -> str:
        return " ".join(self.flags)


ALIASING = FlagChange(
    ("-fno-strict-aliasing",), "memory is read as another type than it was written as"
)
_SIGNED = FlagChange(("-fsigned-char",), "char is unsigned")
_UNSIGNED = FlagChange(("-funsigned-char",), "char is signed")
_WRAPPING = FlagChange(
    ("-fwrapv",), "the optimiser assumes no signed overflow", undefined="overflow|negation"
)
_UNFUSED = FlagChange(
    ("-ffp-contract=off",), "a product and a sum are fused, and rounded once", precision=FUSED
)
_SSE = FlagChange(
    ("-msse2", "-mfpmath=sse"), "x87 keeps more digits than a double has", precision=EXTENDED
)
_EXACT = FlagChange(("-fno-fast-math",), "fast math reorders sums and assumes away NaN")
_UNOPTIMISED = FlagChange(("-O0",), "the optimiser changes what the code does", undefined=".")
_FAST_MATH_FLAGS = ("-Ofast", "-ffast-math", "-ffinite-math-only", "-funsafe-math-optimizations")


def asks_for_fast_math(given_flags: Collection[str]) -> bool:
    """Return whether the words of a build's commands let the compiler change what a sum gives."""
    return any(flag in given_flags for flag in _FAST_MATH_FLAGS)


def list_changes_to_try(
    cell: Cell,
    facts: Mapping[str, Fact],
    given_flags: Collection[str],
    passing_facts: Iterable[Mapping[str, Fact]],
) -> list[FlagChange]:
    """Return the changes that could make a difference in a failing cell, the most telling first.

    `given_flags` has the words of the build's own commands.
    """

    def was_given(pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in given_flags)

    is_x86 = cell.platform.arch == "x86"
    is_signed = facts.get("char_signed")
    passes_where_unsigned = any(not other.get("char_signed", True) for other in passing_facts)
    changes = []
    if asks_for_fast_math(given_flags):
        changes.append(_EXACT)
    if not is_signed or was_given("-funsigned-char"):
        changes.append(_SIGNED)
    if (is_signed and passes_where_unsigned) or was_given("-fsigned-char"):
        changes.append(_UNSIGNED)
    if is_x86 and (cell.platform.bits == 32 or was_given("-mfpmath=387")):
        changes.append(_SSE)
    if not is_x86 or was_given("-march=.*|-mfma|-mavx512.*"):
        changes.append(_UNFUSED)
    return [*changes, _WRAPPING, ALIASING, _UNOPTIMISED]
