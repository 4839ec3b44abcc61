"""The axis `os`: the operating system that a cell builds for."""

from manycell.axes.base import Axis, AxisValues, build_choice_schema
from manycell.platforms.platform import Platform
from manycell.platforms.systems import SYSTEMS, OperatingSystem


def _collect_spellings() -> dict[str, str]:
    spellings = {}
    for name, system in SYSTEMS.items():
        spellings[name] = name
        for alias in system.aliases:
            spellings[alias] = name
    return spellings


SPELLINGS = _collect_spellings()
"""The canonical name of an operating system for each of its spellings, such as "osx"."""


class OsAxis(Axis[OperatingSystem]):
    """The axis `os`. Its default is the host's operating system."""

    name = "os"
    schema = build_choice_schema(SPELLINGS)
    always_in_id = True

    def parse(self, text: str) -> str:
        return self.parse_choice(text, SPELLINGS)

    def convert(self, text: str) -> OperatingSystem:
        return SYSTEMS[text]

    def resolve(self, given: AxisValues, host: Platform) -> str:
        return given.get("os", host.os)


OS = OsAxis()
