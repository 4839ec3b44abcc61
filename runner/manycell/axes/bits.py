"""The width of a pointer."""

import re

from manycell.axes import arch
from manycell.axes.base import Axis, Texts
from manycell.axes.cell import Cell
from manycell.axes.os import OS
from manycell.platforms.platform import PLATFORMS, Platform


class BitsAxis(Axis[int]):
    name = "bits"
    schema = {"anyOf": [{"enum": [32, 64]}, {"type": "string", "pattern": "^(32|64)"}]}
    always_in_id = True

    def parse(self, text: str) -> str:
        if match := re.fullmatch(r"(32|64)[-_ ]?(bits?)?", text.lower()):
            return match[1]
        raise ValueError(f"unknown bits '{text}'. Choose from: 32, 64.")

    def value(self, text: str) -> int:
        return int(text)

    def settle(self, given: Texts, host: Platform) -> str:
        implied = "arch" in given and arch.SPELLINGS[given["arch"]][1]
        return given.get("bits", str(implied or 64))

    def why_impossible(self, cell: Cell, given: Texts) -> str | None:
        if any((row.system, row.bits) == (cell[OS], cell[BITS]) for row in PLATFORMS.values()):
            return None
        return f"{cell[OS].title} runs no {cell[BITS]}-bit programs"


BITS = BitsAxis()
