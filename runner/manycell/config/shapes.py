"""The shapes that a setting can have in YAML. Each reads a node, and has a JSON Schema."""

import re
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from msgspec import Struct, field

from manycell.axes.base import SCALAR_TYPES, JsonSchema
from manycell.config.nodes import (
    MappingNode,
    Node,
    ScalarNode,
    expect_mapping,
    expect_scalar,
    flatten_items,
)
from manycell.config.raw_settings import PLACEHOLDER, RawSettings, Template
from manycell.system.errors import suggest_choice

# Matches an option with no value attached by "=", such as "-include" or "--maxrregcount".
_OPTION_NAME = re.compile(r"--?[\w-]+")
# Matches the start of an option whose value follows its letter, such as "-Imy" or "-DNAME".
_OPTION_WITH_JOINED_VALUE = re.compile(r"-[DILU].")
_QUOTED_TEXT = re.compile(r"""(['"]).*?\1""", re.DOTALL)


class Shape(Protocol):
    """The form of one setting, such as a single value or a list."""

    def read(self, node: Node, name: str) -> Any:
        """Return the raw value in a node, or raise a MatrixError that calls the setting `name`."""

    def build_schema(self) -> JsonSchema:
        """Return the JSON Schema of what `read` accepts."""


class ScalarShape(Struct, frozen=True, eq=False):
    """A single value. Without arguments, it is any text."""

    convert: Callable[[str], Any] = str
    value_schema: JsonSchema = field(default_factory=lambda: {"type": SCALAR_TYPES})
    """The schema of a value without `{axis}` in it."""

    def read(self, node: Node, name: str) -> Any:
        """Return the converted value, or a `Template` if the value depends on the cell."""
        scalar = expect_scalar(node, name)
        template = Template(scalar, name, self.convert)
        if PLACEHOLDER.search(scalar.text):
            return template
        return template.fill(axes={})

    def build_schema(self) -> JsonSchema:
        if self.convert is str:
            return self.value_schema
        template_schema = {"type": "string", "pattern": PLACEHOLDER.pattern}
        return {"anyOf": [self.value_schema, template_schema]}


TEXT = ScalarShape()


class ListShape(Struct, frozen=True, eq=False):
    """A list, or a single item that stands for a list of one. An override appends to it."""

    item_shape: Shape = TEXT

    def read(self, node: Node, name: str) -> list[Any]:
        items = [item for item in flatten_items(node) if not item.is_null]
        return [self.item_shape.read(item, name) for item in items]

    def build_schema(self) -> JsonSchema:
        item_schema = self.item_shape.build_schema()
        return {"anyOf": [{"type": "array", "items": item_schema}, item_schema, {"type": "null"}]}


class ArgumentsShape(Struct, frozen=True, eq=False):
    """Command-line arguments, as a list or as one string that is split into words."""

    item_shape: Shape
    """The shape of each item, if the arguments are given as a list."""
    is_replaced_by_override: bool = False
    """Whether an override replaces the arguments. It makes no sense to append to a command."""

    def read(self, node: Node, name: str) -> list[Any] | tuple[Any, ...]:
        split_text = split_command if self.is_replaced_by_override else split_words
        item_shape = ScalarShape(split_text) if isinstance(node, ScalarNode) else self.item_shape
        arguments = ListShape(item_shape).read(node, name)
        if self.is_replaced_by_override:
            # `merge_settings` appends to a list, but replaces a tuple.
            return tuple(arguments)
        return arguments

    def build_schema(self) -> JsonSchema:
        return ListShape(TEXT).build_schema()


def split_words(text: str) -> list[str]:
    """Split a text into words as a shell would, but keep the backslashes of Windows paths."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = ""
    try:
        return list(lexer)
    except ValueError:
        raise ValueError(f"a quote is not closed in: {text}") from None


def split_command(text: str) -> list[str]:
    """Return the words of a command, which no shell is going to run."""
    unquoted_words = _QUOTED_TEXT.sub("''", text).split()
    for operator in ("&&", "||", "|"):
        if operator in unquoted_words:
            raise ValueError(f"a command runs without a shell; for `{operator}`, write sh -c '...'")
    return split_words(text)


def split_flag_item(text: str) -> list[str]:
    """Return the arguments that one item in a list of flags stands for.

    An item is one argument even if it has spaces, as `-Imy folder` does. It is split only if it is
    plainly several, as `-O2 -g` and `--maxrregcount 32` are.
    """
    words = text.split()
    if not words:
        return []
    first_word, *other_words = words
    if not other_words:
        return [text]
    if _takes_separate_value(first_word) or all(word.startswith("-") for word in other_words):
        return split_words(text)
    return [text]


def _takes_separate_value(word: str) -> bool:
    """Return whether a word looks like an option whose value, if any, is the next word."""
    return bool(_OPTION_NAME.fullmatch(word)) and not _OPTION_WITH_JOINED_VALUE.match(word)


class DictShape(Struct, frozen=True, eq=False):
    """A mapping whose keys the user chooses, such as the names of the suites."""

    value_shape: Shape
    key_pattern: str = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,59}"
    key_advice: str = "Use up to 60 letters, digits, dots, dashes and underscores."
    """What an error says about a key that does not match the pattern."""

    def read(self, node: Node, name: str) -> dict[str, Any]:
        entries = expect_mapping(node, name)
        for key, entry in entries.items():
            if not re.fullmatch(self.key_pattern, key):
                raise entry.key.build_error(
                    f"'{key}' cannot be a name in `{name}`. {self.key_advice}"
                )
        return {key: self.value_shape.read(entry.value, key) for key, entry in entries.items()}

    def build_schema(self) -> JsonSchema:
        return {
            "type": ["object", "null"],
            "propertyNames": {"pattern": f"^(?:{self.key_pattern})$"},
            "additionalProperties": self.value_shape.build_schema(),
        }


class SectionField(NamedTuple):
    """One of the fixed keys of a section."""

    shape: Shape
    help: str
    """The line that editors show for the key."""


class SectionShape(Struct, frozen=True, eq=False):
    """A mapping with fixed keys, such as `build:`. A key without a value counts as absent."""

    fields: dict[str, SectionField]
    shorthand_key: str | None = None
    """The key for a value that stands in the mapping's place: `tests` means `{path: tests}`."""

    def read(self, node: Node, name: str) -> RawSettings:
        if self.shorthand_key and not isinstance(node, MappingNode) and not node.is_null:
            shorthand_shape = self.fields[self.shorthand_key].shape
            return {self.shorthand_key: shorthand_shape.read(node, name)}

        values = {}
        for key, entry in expect_mapping(node, name).items():
            if key not in self.fields:
                advice = self._advise_on_unknown_key(key)
                raise entry.key.build_error(f"unknown key '{key}' in {name}. {advice}")
            if not entry.value.is_null:
                values[key] = self.fields[key].shape.read(entry.value, key)
        return values

    def _advise_on_unknown_key(self, key: str) -> str:
        """Return a sentence that names the subsection with such a key, or else a similar key."""
        for field_name, section_field in self.fields.items():
            shape = section_field.shape
            if isinstance(shape, SectionShape) and key in shape.fields:
                return f"Did you mean to indent it under `{field_name}:`?"
        return suggest_choice(key, self.fields)

    def build_schema(self) -> JsonSchema:
        properties = {}
        for key, section_field in self.fields.items():
            properties[key] = {
                "description": section_field.help,
                "anyOf": [section_field.shape.build_schema(), {"type": "null"}],
            }
        mapping_schema = {
            "type": ["object", "null"],
            "properties": properties,
            "additionalProperties": False,
        }
        if not self.shorthand_key:
            return mapping_schema
        shorthand_schema = self.fields[self.shorthand_key].shape.build_schema()
        return {"anyOf": [mapping_schema, shorthand_schema]}


class UnreadShape:
    """A part of the file that has a reader of its own, and is therefore passed on as a node."""

    def read(self, node: Node, name: str) -> Node:
        """Return the node as it is."""
        return node

    def build_schema(self) -> JsonSchema:
        """Return the schema that accepts anything."""
        return {}
