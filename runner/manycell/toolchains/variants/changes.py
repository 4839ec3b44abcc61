"""The flags that each take away one liberty of the compiler or one trait of the target."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from manycell.axes import Cell
from manycell.instruments.tracing.precision import EXTENDED, FUSED
from manycell.model.results import Fact


class Change(NamedTuple):
    flags: tuple[str, ...]
    meaning: str
    """What is wrong with code that needs it."""
    precision: str = ""
    """How a traced build imitates what it turns off."""
    undefined: str = ""
    """A pattern for the words of the sanitizer reports that it would hide."""

    def __str__(self) -> str:
        return " ".join(self.flags)


ALIASING = Change(
    ("-fno-strict-aliasing",), "memory is read as another type than it was written as"
)
_SIGNED = Change(("-fsigned-char",), "char is unsigned")
_UNSIGNED = Change(("-funsigned-char",), "char is signed")
_WRAPPING = Change(
    ("-fwrapv",), "the optimiser assumes no signed overflow", undefined="overflow|negation"
)
_UNFUSED = Change(("-ffp-contract=off",), "a product and a sum are fused, and rounded once", FUSED)
_SSE = Change(("-msse2", "-mfpmath=sse"), "x87 keeps more digits than a double has", EXTENDED)
_EXACT = Change(("-fno-fast-math",), "fast math reorders sums and assumes away NaN")
_UNOPTIMISED = Change(("-O0",), "the optimiser changes what the code does", undefined=".")


def worth_trying(
    cell: Cell,
    facts: Mapping[str, Fact],
    given: Collection[str],
    passing: Iterable[Mapping[str, Fact]],
) -> list[Change]:
    """The most telling first. `given` has the words of the build's own commands."""

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in given)

    is_x86 = cell.platform.arch == "x86"
    is_signed = facts.get("char_signed")
    wanted = {
        _SIGNED: not is_signed or has("-funsigned-char"),
        _UNSIGNED: is_signed and any(not other.get("char_signed", True) for other in passing),
        _EXACT: has("-Ofast|-ffast-math|-ffinite-math-only|-funsafe-math-optimizations"),
        _SSE: is_x86 and (cell.platform.bits == 32 or has("-mfpmath=387")),
        _UNFUSED: not is_x86 or has("-march=.*|-mfma|-mavx512.*"),
        _WRAPPING: True,
        ALIASING: True,
        _UNOPTIMISED: True,
    }
    return [change for change, is_wanted in wanted.items() if is_wanted]
