"""The processor family. A spelling such as `aarch64` also sets the width."""

from collections.abc import Iterable

from manycell.axes.base import Axis, Texts, one_of
from manycell.axes.cell import Cell
from manycell.axes.os import OS
from manycell.platforms.platform import PLATFORMS, Platform
from manycell.platforms.systems import SYSTEMS

SPELLINGS: dict[str, tuple[str, int | None]] = {
    **{row.arch: (row.arch, None) for row in PLATFORMS.values()},
    **{
        name: (row.arch, row.bits)
        for row in PLATFORMS.values()
        for name in filter(None, [row.processor, *row.aliases.split(",")])
    },
}
"""The family that each stands for, and the width that it implies."""


class ArchAxis(Axis[str]):
    name = "arch"
    schema = one_of(SPELLINGS)

    def parse(self, text: str) -> str:
        return self.choose(text, {name: name for name in SPELLINGS})

    def value(self, text: str) -> str:
        return text

    def settle(self, given: Texts, host: Platform) -> str:
        system = OS.settle(given, host)
        usual = host.arch if system == host.os else SYSTEMS[system].usual_arch
        return SPELLINGS[given.get("arch", usual)][0]

    def spellings(self, cell: Cell) -> Iterable[str]:
        fitting = (cell[ARCH], None), (cell[ARCH], int(cell.axes["bits"]))
        return [name for name, meaning in SPELLINGS.items() if meaning in fitting]

    def why_impossible(self, cell: Cell, given: Texts) -> str | None:
        typed = given.get("arch", cell[ARCH])
        bits = int(cell.axes["bits"])
        if (implied := SPELLINGS[typed][1]) not in (None, bits):
            return f"{typed} is a {implied}-bit processor"
        if (cell.axes["os"], cell[ARCH], bits) in PLATFORMS:
            return None
        rows = [row for row in PLATFORMS.values() if (row.arch, row.bits) == (cell[ARCH], bits)]
        return f"{cell[ARCH]} runs only {' and '.join(row.system.title for row in rows)}"


ARCH = ArchAxis()
