"""The base class of the built-in axes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Generic

from msgspec import Struct

from manycell.axes.cell import Cell, ValueT
from manycell.platforms.platform import Platform
from manycell.system.errors import suggest_choice

AxisValues = Mapping[str, str]
"""The values of some axes as text, by the name of the axis."""
JsonSchema = dict[str, Any]
SCALAR_TYPES = ["string", "number", "boolean", "null"]
"""The JSON types that an editor can see in a YAML scalar. manycell reads each of them as text."""
WORDS_FOR_NONE = ("none", "off", "no", "false", "null", "~", "")
"""The ways in which a user can say that an optional axis has no value."""


class Contribution(Struct, frozen=True):
    """What the value of an axis adds to its cell.

    All of it enters the keys of the build and of `--changed`.
    """

    flags: tuple[str, ...] = ()
    """Flags for compiling and for linking."""
    env: Mapping[str, str] = {}
    """Environment variables for the build and the tests."""
    prefix: tuple[str, ...] = ()
    """Words to put in front of each suite's command."""
    tools: tuple[str, ...] = ()
    """Packages from conda-forge, whose programs come first on PATH."""
    constraints: tuple[str, ...] = ()
    """Conda specs that the cell's `native_deps` from conda-forge must fit."""
    forced_flags: tuple[str, ...] = ()
    """Flags that only the driver adds, also to probes and to the files of `keep_own_flags`."""

    def combine(self, other: "Contribution") -> "Contribution":
        """Return this contribution followed by another, whose variables take priority."""
        return Contribution(
            flags=self.flags + other.flags,
            env={**self.env, **other.env},
            prefix=self.prefix + other.prefix,
            tools=self.tools + other.tools,
            constraints=self.constraints + other.constraints,
            forced_flags=self.forced_flags + other.forced_flags,
        )


class Axis(ABC, Generic[ValueT]):
    """A dimension of the matrix, such as the operating system or the compiler.

    A value has three forms. `parse` turns what the user typed into canonical text, which is what a
    cell stores. `convert` turns that into a `ValueT`, which is what `cell[axis]` gives.
    """

    name: str
    """The axis's key in the matrix file."""
    schema: JsonSchema
    """The JSON Schema of one value."""
    unset_text = "default"
    """The value that stands for not setting the axis. It is left out of a cell and its id."""
    always_in_id = False
    """Whether a cell's id names the value even if the matrix file does not set the axis."""

    @abstractmethod
    def parse(self, text: str) -> str:
        """Return the canonical spelling of what a user typed, or raise ValueError with advice."""

    @abstractmethod
    def convert(self, text: str) -> ValueT:
        """Return the typed value that a canonical spelling stands for."""

    def resolve(self, given: AxisValues, host: Platform) -> str:
        """Return a cell's value on this axis, from all the values that the matrix file gives it."""
        return given.get(self.name, self.unset_text)

    def format_label(self, text: str) -> str:
        """Return the part of a cell's id that stands for a value. It may be empty."""
        return text.lower()

    def list_matching_values(self, cell: Cell) -> Iterable[str]:
        """Return the values by which a rule or a selector can match a cell on this axis."""
        return [cell.get_text(self)]

    def explain_impossible(self, cell: Cell, given: AxisValues) -> str | None:
        """Return why no machine can have this cell, or None if this axis knows no reason."""
        return None

    def contribute(self, cell: Cell) -> Contribution:
        """Return what the cell's value on this axis adds to its build and its tests."""
        return Contribution()

    def parse_choice(self, text: str, spellings: Mapping[str, str]) -> str:
        """Do the work of `parse` for an axis whose values can be listed.

        `spellings` maps each accepted spelling, in lower case, to the canonical one.
        """
        if text.lower() not in spellings:
            distinct_values = dict.fromkeys(spellings.values())
            raise self.build_unknown_value_error(text, distinct_values)
        return spellings[text.lower()]

    def build_unknown_value_error(self, text: str, choices: Iterable[str]) -> ValueError:
        """Return the error for a value that is none of the choices. It suggests the nearest."""
        return ValueError(f"unknown {self.name} '{text}'. {suggest_choice(text, choices)}")


def build_choice_schema(choices: Iterable[str]) -> JsonSchema:
    """Return the JSON Schema for one of some words, in any letter case.

    Editors offer the words of the `enum`, and the pattern accepts their other spellings.
    """
    words = list(choices)
    pattern = "|".join(_build_caseless_pattern(word) for word in words)
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": f"^({pattern})$"}]}


def _build_caseless_pattern(word: str) -> str:
    """Return a pattern such as "[xX]86", since JSON Schema has no flag for ignoring case."""
    return "".join(f"[{char}{char.upper()}]" if char.isalpha() else char for char in word.lower())
