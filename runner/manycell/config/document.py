"""YAML as a tree of strings that remember their line. Nothing is turned into a number or a bool."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct

from manycell.system.errors import MatrixError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_NODES = 200_000
QUOTE_BRACES = 'Put quotes around a value that has braces: "{name}".'


class Node(Struct, frozen=True):
    file: str
    line: int

    def error(self, message: str) -> MatrixError:
        return MatrixError(self.file, self.line, message)


class Scalar(Node, frozen=True):
    text: str
    plain: bool

    @property
    def is_null(self) -> bool:
        return self.plain and self.text in ("", "~", "null", "Null", "NULL")


class Sequence(Node, frozen=True):
    items: list[Node]


class Mapping(Node, frozen=True):
    entries: dict[str, tuple[Scalar, Node]]


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.is_null


def parse(data: bytes, file: str) -> Node:
    if len(data) > MAX_BYTES:
        raise MatrixError(file, 1, f"the file is over {MAX_BYTES:,} bytes. Use axes, not lists.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MatrixError(file, line, "this is not UTF-8. Save the file as UTF-8.") from None
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return _Composer(events, file).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(int(error.character))), 0)) + 1
        raise MatrixError(file, line, "there is a control character here. Remove it.") from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> MatrixError:
    lines = text.split("\n")
    marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
    number = min(marks[0] if marks else 0, len(lines) - 1)
    if re.match(r" *\t", lines[number]):
        return MatrixError(file, number + 1, "a tab indents this line. Indent with spaces.")
    advice = "Check the indentation, brackets and quotes."
    if re.search(r"""(?<!["'])\{\w+\}""", lines[number]):
        advice = QUOTE_BRACES
    elif re.search(r"(^|[\s\[,])[*@%`]", lines[number]):
        advice = "Put quotes around a value that starts with *, @, % or `."
    began = f" (it began on line {marks[1] + 1})" if len(set(marks)) > 1 else ""
    words = " ".join(filter(None, [error.problem, error.context]))
    return MatrixError(file, number + 1, f"not valid YAML: {words}{began}. {advice}")


class _Composer:
    """Builds the tree from the parser's events, so that a limit stops it before any expansion."""

    def __init__(self, events: Iterator[Any], file: str) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._nodes = 0

    def document(self) -> Node:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                documents.append(self._node(next(self._events), 1))
        documents = [document for document in documents if not is_null(document)]
        if len(documents) > 1:
            raise documents[1].error("a second YAML document starts here. Remove the `---`.")
        return documents[0] if documents else Scalar(self._file, 1, "", True)

    def _node(self, event: Any, depth: int) -> Node:
        here = Node(self._file, event.start_mark.line + 1)
        if depth > MAX_DEPTH:
            raise here.error(f"this is nested over {MAX_DEPTH} levels deep. Flatten it.")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), here)
        before = self._nodes
        self._count(1, here)
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            if "\0" in event.value:
                raise here.error("a value cannot hold a NUL character. Remove it.")
            self._count(len(event.value) // 100, here)
            node = Scalar(here.file, here.line, event.value, not event.style)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Sequence(here.file, here.line, list(self._children(depth)))
        else:
            node = Mapping(here.file, here.line, self._entries(self._children(depth)))
        if event.anchor:
            self._anchors[event.anchor] = node, self._nodes - before
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _alias(self, name: str, here: Node) -> Node:
        if name not in self._anchors:
            raise here.error(
                f"*{name} refers to no finished &{name} above. If it is text, quote it."
            )
        node, size = self._anchors[name]
        self._count(size, here)
        return node

    def _count(self, nodes: int, here: Node) -> None:
        self._nodes += nodes
        if self._nodes > MAX_NODES:
            raise here.error(
                f"the file has over {MAX_NODES:,} values once its aliases are expanded. "
                "Use fewer aliases, or axes in place of lists."
            )

    def _entries(self, children: Iterator[Node]) -> dict[str, tuple[Scalar, Node]]:
        own: dict[str, tuple[Scalar, Node]] = {}
        merged: dict[str, tuple[Scalar, Node]] = {}
        for key, value in zip(children, children, strict=True):
            if not isinstance(key, Scalar):
                raise key.error(f"a key must be plain text. {QUOTE_BRACES}")
            if key.text == "<<" and key.plain:
                for source in value.items if isinstance(value, Sequence) else [value]:
                    if not isinstance(source, Mapping):
                        raise key.error("`<<` merges a mapping, or a list of them: `<<: *name`.")
                    merged |= {k: v for k, v in source.entries.items() if k not in merged}
            elif key.text in own:
                raise key.error(
                    f"duplicate key '{key.text}', first on line {own[key.text][0].line}. "
                    "Join the two, or remove one."
                )
            else:
                own[key.text] = key, value
        return merged | own
