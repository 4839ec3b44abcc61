"""The axis `arch`: the processor family. A spelling such as `aarch64` also implies the bits."""

from collections.abc import Iterable
from typing import NamedTuple

from manycell.axes.base import Axis, AxisValues, build_choice_schema
from manycell.axes.cell import Cell
from manycell.axes.os import OS
from manycell.platforms.platform import PLATFORMS, Platform
from manycell.platforms.systems import SYSTEMS


class ArchMeaning(NamedTuple):
    """What one spelling of the axis `arch` stands for."""

    family: str
    bits: int | None
    """The width of a pointer, or None for the name of a whole family, such as `arm`."""


def _collect_spellings() -> dict[str, ArchMeaning]:
    """Return the names of all families, and then the names and aliases of all processors."""
    spellings = {}
    for platform in PLATFORMS.values():
        spellings[platform.arch] = ArchMeaning(platform.arch, bits=None)
    for platform in PLATFORMS.values():
        names = [platform.processor]
        if platform.aliases:
            names += platform.aliases.split(",")
        for name in names:
            spellings[name] = ArchMeaning(platform.arch, platform.bits)
    return spellings


SPELLINGS = _collect_spellings()


class ArchAxis(Axis[str]):
    """The axis `arch`.

    Parsing keeps the user's spelling, because the bits and the id depend on it. A cell stores only
    the family.
    """

    name = "arch"
    schema = build_choice_schema(SPELLINGS)

    def parse(self, text: str) -> str:
        return self.parse_choice(text, {name: name for name in SPELLINGS})

    def convert(self, text: str) -> str:
        return text

    def resolve(self, given: AxisValues, host: Platform) -> str:
        os_name = OS.resolve(given, host)
        default = host.arch if os_name == host.os else SYSTEMS[os_name].default_arch
        spelling = given.get("arch", default)
        return SPELLINGS[spelling].family

    def list_matching_values(self, cell: Cell) -> Iterable[str]:
        family = cell[ARCH]
        bits = int(cell.axes["bits"])
        return [
            name
            for name, meaning in SPELLINGS.items()
            if meaning.family == family and meaning.bits in (None, bits)
        ]

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        family = cell[ARCH]
        bits = int(cell.axes["bits"])

        spelling = given.get("arch", family)
        implied_bits = SPELLINGS[spelling].bits
        if implied_bits is not None and implied_bits != bits:
            return f"{spelling} is a {implied_bits}-bit processor"

        if (cell.get_text(OS), family, bits) in PLATFORMS:
            return None
        system_titles = [
            platform.system.title
            for platform in PLATFORMS.values()
            if platform.arch == family and platform.bits == bits
        ]
        return f"{family} runs only {' and '.join(system_titles)}"


ARCH = ArchAxis()
