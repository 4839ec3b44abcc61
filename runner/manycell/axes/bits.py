"""The axis `bits`: the width of a pointer."""

import re

from manycell.axes import arch
from manycell.axes.base import Axis, AxisValues
from manycell.axes.cell import Cell
from manycell.axes.os import OS
from manycell.platforms.platform import PLATFORMS, Platform

# Matches "32", "64bit", "32-bit" and "64 bits".
_BITS_SPELLING = re.compile(r"(?P<bits>32|64)[-_ ]?(bits?)?")


class BitsAxis(Axis[int]):
    """The axis `bits`. Its default is what `arch` implies, or else 64."""

    name = "bits"
    schema = {"anyOf": [{"enum": [32, 64]}, {"type": "string", "pattern": "^(32|64)"}]}
    always_in_id = True

    def parse(self, text: str) -> str:
        match = _BITS_SPELLING.fullmatch(text.lower())
        if not match:
            raise ValueError(f"unknown bits '{text}'. Choose from: 32, 64.")
        return match["bits"]

    def convert(self, text: str) -> int:
        return int(text)

    def resolve(self, given: AxisValues, host: Platform) -> str:
        if "bits" in given:
            return given["bits"]
        if "arch" in given:
            implied_bits = arch.SPELLINGS[given["arch"]].bits
            if implied_bits:
                return str(implied_bits)
        return "64"

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        system = cell[OS]
        bits = cell[BITS]
        for platform in PLATFORMS.values():
            if platform.system == system and platform.bits == bits:
                return None
        return f"{system.title} runs no {bits}-bit programs"


BITS = BitsAxis()
