"""The operating system."""

from manycell.axes.base import Axis, Texts, one_of
from manycell.platforms.platform import Platform
from manycell.platforms.systems import SYSTEMS, System

SPELLINGS = {alias: name for name, system in SYSTEMS.items() for alias in (name, *system.aliases)}


class OsAxis(Axis[System]):
    name = "os"
    schema = one_of(SPELLINGS)
    always_in_id = True

    def parse(self, text: str) -> str:
        return self.choose(text, SPELLINGS)

    def value(self, text: str) -> System:
        return SYSTEMS[text]

    def settle(self, given: Texts, host: Platform) -> str:
        return given.get("os", host.os)


OS = OsAxis()
