"""The nodes of a parsed YAML document. Each remembers its line, so that errors can name it."""

from typing import NamedTuple

from msgspec import Struct

from manycell.system.errors import MatrixError

QUOTE_BRACES_ADVICE = 'Put quotes around a value that has braces: "{name}".'
"""Advice for a common mistake: YAML reads an unquoted `{os}` as a mapping."""
_NULL_SPELLINGS = ("", "~", "null", "Null", "NULL")


class Node(Struct, frozen=True):
    """A place in a YAML file, and the base class of the values that can stand there."""

    file: str
    line: int

    @property
    def is_null(self) -> bool:
        """Whether this is YAML's null, which is also what a key without a value has."""
        return False

    def build_error(self, message: str) -> MatrixError:
        """Return an error that names this node's file and line."""
        return MatrixError(self.file, self.line, message)


class ScalarNode(Node, frozen=True):
    """A single value. It is always text, so `3.10` and `no` stay as they were typed."""

    text: str
    is_plain: bool
    """Whether the value was written without quotes, and not as a `|` or `>` block."""

    @property
    def is_null(self) -> bool:
        return self.is_plain and self.text in _NULL_SPELLINGS


class SequenceNode(Node, frozen=True):
    """A list."""

    items: list[Node]


class MappingEntry(NamedTuple):
    """A key of a mapping with its value. The key is a node too, so errors can name its line."""

    key: ScalarNode
    value: Node


class MappingNode(Node, frozen=True):
    """A mapping, into which the keys of any `<<` have already been merged."""

    entries: dict[str, MappingEntry]
    """The entries, by the text of their keys."""


def create_null_node(file: str) -> ScalarNode:
    """Return a node that stands for something that a file leaves out."""
    return ScalarNode(file, line=1, text="", is_plain=True)


def expect_scalar(node: Node, name: str) -> ScalarNode:
    """Return a node that must be a scalar. Errors call the setting `name`."""
    if isinstance(node, ScalarNode):
        return node
    if not isinstance(node, MappingNode):
        raise node.build_error(f"`{name}` takes one value here, not a list.")
    if all(entry.value.is_null for entry in node.entries.values()):
        raise node.build_error(
            f"`{name}` takes text, and YAML read a mapping. {QUOTE_BRACES_ADVICE}"
        )
    raise node.build_error(f"`{name}` takes text, not a mapping. Quote text that has `: ` in it.")


def expect_mapping(node: Node, name: str) -> dict[str, MappingEntry]:
    """Return the entries of a node that must be a mapping. Errors call the setting `name`.

    Null and `[]` count as an empty mapping.
    """
    if isinstance(node, MappingNode):
        return node.entries
    is_empty_list = isinstance(node, SequenceNode) and not node.items
    if node.is_null or is_empty_list:
        return {}
    raise node.build_error(
        f"`{name}` takes a mapping. Write `key: value` lines, indented below it."
    )


def flatten_items(node: Node) -> list[Node]:
    """Return the items of a list, with the items of any nested list in that list's place.

    A single value counts as a list of one, and null as an empty list. A null inside a list stays.
    """
    if node.is_null:
        return []
    if not isinstance(node, SequenceNode):
        return [node]

    items = []
    for item in node.items:
        if isinstance(item, SequenceNode):
            items += flatten_items(item)
        else:
            items.append(item)
    return items
