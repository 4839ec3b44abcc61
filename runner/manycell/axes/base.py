"""What an axis is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Generic

from msgspec import Struct

from manycell.axes.cell import Cell, Value
from manycell.platforms.platform import Platform
from manycell.system.errors import suggest

Texts = Mapping[str, str]
Schema = dict[str, Any]
SCALAR_TYPES = ["string", "number", "boolean", "null"]
NOTHING = ("none", "off", "no", "false", "null", "~", "")


class Contribution(Struct, frozen=True):
    """What a value adds to its cell. All of it enters the keys of the build and of `--changed`."""

    flags: tuple[str, ...] = ()
    """For compiling and for linking."""
    env: Texts = {}
    prefix: tuple[str, ...] = ()
    """The words in front of each suite's command."""
    tools: tuple[str, ...] = ()
    """Packages from conda-forge, whose programs come first on PATH."""
    constraints: tuple[str, ...] = ()
    """What conda-forge's `native_deps` must fit."""
    forced: tuple[str, ...] = ()
    """Flags that the cell's compilers add by themselves, for a build that would drop `flags`."""


class Axis(ABC, Generic[Value]):
    name: str
    schema: Schema
    """The JSON Schema of one value."""
    unset = "default"
    """The value that stands for not setting the axis. It is left out of a cell and its id."""
    always_in_id = False

    @abstractmethod
    def parse(self, text: str) -> str:
        """The usual spelling of what a user typed. ValueError, with a suggestion, if none fits."""

    @abstractmethod
    def value(self, text: str) -> Value:
        """What `cell[axis]` gives."""

    def settle(self, given: Texts, host: Platform) -> str:
        """A cell's value, from the axes that the file sets for it."""
        return given.get(self.name, self.unset)

    def label(self, text: str) -> str:
        """Its part of a cell's id. It may be empty."""
        return text.lower()

    def spellings(self, cell: Cell) -> Iterable[str]:
        """The values in a rule or a selector that match the cell."""
        return [cell.text(self)]

    def why_impossible(self, cell: Cell, given: Texts) -> str | None:
        """Why no machine can have this cell."""
        return None

    def contribute(self, cell: Cell) -> Contribution:
        return Contribution()

    def choose(self, text: str, spellings: Texts) -> str:
        """For `parse`, where the values can be listed."""
        if text.lower() not in spellings:
            advice = suggest(text, dict.fromkeys(spellings.values()))
            raise ValueError(f"unknown {self.name} '{text}'. {advice}")
        return spellings[text.lower()]


def one_of(words: Iterable[str]) -> Schema:
    """The JSON Schema for these words in any letter case."""
    words = list(words)
    pattern = "".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in "|".join(words).lower())
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": f"^({pattern})$"}]}
