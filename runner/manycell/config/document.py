"""Parsing YAML into a tree of nodes, within limits on its size and with advice on its errors.

`yaml.safe_load` would not do. It forgets the lines, turns `3.10` and `no` into a number and a
bool, and accepts a duplicate key.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from manycell.config.nodes import (
    QUOTE_BRACES_ADVICE,
    MappingEntry,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    create_null_node,
)
from manycell.system.errors import MatrixError

MAX_BYTES = 1_000_000
_MAX_DEPTH = 32
_MAX_NODES = 200_000
_CHARACTERS_PER_NODE = 100
"""A long text counts as several nodes, because aliases could repeat it too."""

# PyYAML has its fast loader only where it was built with libyaml.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_INDENTED_BY_TAB = re.compile(r"^ *\t")
# Matches the "{os}" of `path: {os}/bin`, but not that of `path: "{os}/bin"`.
_UNQUOTED_PLACEHOLDER = re.compile(r"""(?<!["'])\{\w+\}""")
# Matches the start of a value that YAML does not take as text, such as the "*" of `keep: *.log`.
_RESERVED_FIRST_CHARACTER = re.compile(r"(^|[\s\[,])[*@%`]")


def parse_document(data: bytes, file: str) -> Node:
    """Return the root node of a YAML document. Errors call the file `file`."""
    if len(data) > MAX_BYTES:
        raise MatrixError(file, 1, f"the file is over {MAX_BYTES:,} bytes. Use axes, not lists.")
    text = _decode(data, file)
    try:
        events = yaml.parse(text, _LOADER)
        return _TreeBuilder(events, file).build_document()
    except yaml.MarkedYAMLError as error:
        raise _explain_syntax_error(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = _find_line_of_character(text, chr(int(error.character)))
        raise MatrixError(file, line, "there is a control character here. Remove it.") from None


def detect_encoding(data: bytes) -> str:
    """Return which of UTF-8, UTF-16 and UTF-32 a file is in. YAML has the same rules as JSON."""
    return json.detect_encoding(data)


def _decode(data: bytes, file: str) -> str:
    try:
        return data.decode(detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise MatrixError(file, line, "this is not UTF-8. Save the file as UTF-8.") from None


def _find_line_of_character(text: str, character: str) -> int:
    """Return the number of the first line that contains a character, or 1 if none does."""
    for number, line in enumerate(text.split("\n"), start=1):
        if character in line:
            return number
    return 1


def _explain_syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> MatrixError:
    """Return an error of PyYAML as a MatrixError, with advice that fits the faulty line."""
    lines = text.split("\n")
    mark = error.problem_mark or error.context_mark
    # PyYAML counts lines from 0, and may point beyond the last one.
    line_number = min(mark.line + 1, len(lines)) if mark else 1
    line = lines[line_number - 1]
    if _INDENTED_BY_TAB.match(line):
        return MatrixError(file, line_number, "a tab indents this line. Indent with spaces.")

    description = " ".join(part for part in (error.problem, error.context) if part)
    if mark and error.context_mark and error.context_mark.line != mark.line:
        description += f" (it began on line {error.context_mark.line + 1})"
    return MatrixError(file, line_number, f"not valid YAML: {description}. {_choose_advice(line)}")


def _choose_advice(line: str) -> str:
    """Return the likeliest remedy for a line with a syntax error."""
    if _UNQUOTED_PLACEHOLDER.search(line):
        return QUOTE_BRACES_ADVICE
    if _RESERVED_FIRST_CHARACTER.search(line):
        return "Put quotes around a value that starts with *, @, % or `."
    return "Check the indentation, brackets and quotes."


class _AnchoredNode(NamedTuple):
    """A node that has an `&anchor`."""

    node: Node
    size: int
    """How many nodes each alias of it adds to the document."""


class _TreeBuilder:
    """A reader of the parser's events that builds the tree of nodes.

    It counts as it goes, so that a limit stops a huge file before any alias has been expanded.
    """

    def __init__(self, events: Iterator[Any], file: str) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, _AnchoredNode] = {}
        self._node_count = 0

    def build_document(self) -> Node:
        """Return the root of the file's only document. Empty documents are ignored."""
        roots = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                root = self._build_node(next(self._events), depth=1)
                if not root.is_null:
                    roots.append(root)

        if not roots:
            return create_null_node(self._file)
        if len(roots) > 1:
            raise roots[1].build_error("a second YAML document starts here. Remove the `---`.")
        return roots[0]

    def _build_node(self, event: Any, depth: int) -> Node:
        """Return the node that starts with `event`, and consume the rest of its events."""
        place = Node(self._file, event.start_mark.line + 1)
        if depth > _MAX_DEPTH:
            raise place.build_error(f"this is nested over {_MAX_DEPTH} levels deep. Flatten it.")
        if isinstance(event, yaml.AliasEvent):
            return self._resolve_alias(str(event.anchor), place)

        count_before = self._node_count
        self._count_nodes(1, place)
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = self._build_scalar(event, place)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = SequenceNode(place.file, place.line, list(self._build_children(depth)))
        else:
            node = MappingNode(place.file, place.line, _pair_entries(self._build_children(depth)))

        if event.anchor:
            self._anchors[event.anchor] = _AnchoredNode(node, size=self._node_count - count_before)
        return node

    def _build_scalar(self, event: yaml.ScalarEvent, place: Node) -> ScalarNode:
        if "\0" in event.value:
            raise place.build_error("a value cannot hold a NUL character. Remove it.")
        self._count_nodes(len(event.value) // _CHARACTERS_PER_NODE, place)
        return ScalarNode(place.file, place.line, text=event.value, is_plain=not event.style)

    def _build_children(self, parent_depth: int) -> Iterator[Node]:
        """Yield the nodes up to the end of the current list or mapping."""
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._build_node(event, parent_depth + 1)

    def _resolve_alias(self, name: str, place: Node) -> Node:
        if name not in self._anchors:
            raise place.build_error(
                f"*{name} refers to no finished &{name} above. If it is text, quote it."
            )
        anchored = self._anchors[name]
        self._count_nodes(anchored.size, place)
        return anchored.node

    def _count_nodes(self, count: int, place: Node) -> None:
        """Add to the size of the document, and refuse the document once that is over the limit."""
        self._node_count += count
        if self._node_count > _MAX_NODES:
            raise place.build_error(
                f"the file has over {_MAX_NODES:,} values once its aliases are expanded. "
                "Use fewer aliases, or axes in place of lists."
            )


def _pair_entries(children: Iterator[Node]) -> dict[str, MappingEntry]:
    """Return the entries of a mapping, whose children are keys and values by turns.

    As YAML prescribes, the mapping's own keys take priority over those that `<<` merges into it,
    and of the merged ones the first does.
    """
    own_entries: dict[str, MappingEntry] = {}
    merged_entries: dict[str, MappingEntry] = {}
    for key in children:
        value = next(children)
        if not isinstance(key, ScalarNode):
            raise key.build_error(f"a key must be plain text. {QUOTE_BRACES_ADVICE}")
        if key.text == "<<" and key.is_plain:
            for entry in _list_merged_entries(key, value):
                merged_entries.setdefault(entry.key.text, entry)
        elif key.text in own_entries:
            first_line = own_entries[key.text].key.line
            raise key.build_error(
                f"duplicate key '{key.text}', first on line {first_line}. "
                "Join the two, or remove one."
            )
        else:
            own_entries[key.text] = MappingEntry(key, value)
    return merged_entries | own_entries


def _list_merged_entries(merge_key: ScalarNode, value: Node) -> list[MappingEntry]:
    """Return the entries of the mapping, or the list of mappings, that follows a `<<` key."""
    sources = value.items if isinstance(value, SequenceNode) else [value]
    entries: list[MappingEntry] = []
    for source in sources:
        if not isinstance(source, MappingNode):
            raise merge_key.build_error("`<<` merges a mapping, or a list of them: `<<: *name`.")
        entries += source.entries.values()
    return entries
