"""A reader for the metadata at the end of a module of LLVM's IR: files, lines, variables, types.

A *node* is named like `!18`, and its line looks like this:

    !18 = !DILocalVariable(name: "total", scope: !9, file: !10, line: 6, type: !19)
"""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from manycell.instruments.tracing.sites import BYTE_POINTER, Variable

# Matches `line: 6` and `name: "total"`.
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_NODE = re.compile(r"!\d+")
# Matches each item of a list such as `!{null, !14}`.
_LIST_ITEM = re.compile(r"!\d+|null")
# Matches the tags of the types that only wrap another, such as DW_TAG_const_type.
_WRAPPER_TAG = re.compile("typedef|const|volatile|enum")
# Matches `\C3`. That is how a byte outside ASCII is written.
_ESCAPED_BYTE = re.compile(rb"\\(\w\w)")
_ALIASES_ANYTHING = "omnipotent char"


class SourcePosition(NamedTuple):
    """A place in the source code. A line or a column that is not known is 0."""

    file: str
    line: int
    column: int = 0


class _ResolvedType(NamedTuple):
    name: str
    """The name as the source spells it, such as "size_t"."""
    fields: Mapping[str, str]
    """The fields of the type behind all typedefs and qualifiers."""

    @property
    def bits(self) -> int:
        return int(self.fields.get("size", 0))

    @property
    def is_number(self) -> bool:
        return "encoding" in self.fields

    @property
    def is_pointer(self) -> bool:
        return self.fields.get("tag") == "DW_TAG_pointer_type"

    @property
    def signed(self) -> bool | None:
        """Whether an integer type is signed. It is None for other types."""
        encoding = self.fields.get("encoding", "")
        if "_signed" in encoding:
            return True
        if "_unsigned" in encoding:
            return False
        return None


class DebugInfo:
    """The metadata of one module. A node that does not exist reads as one without fields."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._nodes: dict[str, str] = {}
        for line in lines:
            if line.startswith("!"):
                node, text = line.split(" = ", 1)
                self._nodes[node] = text
        # Every instruction asks for its scope and its file.
        self._get_fields = cache(self._parse_fields)
        self._get_file = cache(self._find_file)

    def get_name(self, node: str) -> str:
        """Return the name that a function has in the source."""
        return self._get_fields(node).get("name", "")

    def get_declaration(self, node: str) -> SourcePosition:
        """Return the file and the line where a function or a variable is declared."""
        line = int(self._get_fields(node).get("line", 0))
        return SourcePosition(self._get_file(node), line)

    def get_position(self, node: str) -> SourcePosition:
        """Return the place that an instruction's `!dbg` node names."""
        fields = self._get_fields(node)
        return SourcePosition(
            file=self._get_file(fields.get("scope", "")),
            line=int(fields.get("line", 0)),
            column=int(fields.get("column", 0)),
        )

    def get_alias_type(self, node: str) -> str:
        """Return the type that an access's `!tbaa` node names, or nothing if it may alias any."""
        # The node is a list: the type of the enclosing struct, that of the access, and an offset.
        types = _NODE.findall(self._nodes.get(node, ""))
        if len(types) < 2:
            return ""
        name = re.search(r'"(.*)"', self._nodes.get(types[1], ""))
        if not name or name[1] == _ALIASES_ANYTHING:
            return ""
        return name[1]

    def get_variable(self, node: str, *, is_local: bool) -> Variable | None:
        """Return the variable that a node describes, or None if it has no name."""
        # A global's node only points to the real one.
        variable_node = self._get_fields(node).get("var", node)
        fields = self._get_fields(variable_node)
        if "name" not in fields:
            return None
        declaration = self.get_declaration(variable_node)
        resolved = self._resolve_type(fields.get("type", ""))
        return Variable(
            name=fields["name"],
            file=declaration.file,
            line=declaration.line,
            type=BYTE_POINTER if self._is_byte_pointer(resolved) else resolved.name,
            bits=resolved.bits if resolved.is_number else 0,
            size=resolved.bits // 8,
            signed=resolved.signed,
            is_local=is_local,
        )

    def list_signs_in_signature(self, function_node: str) -> list[bool | None]:
        """Return whether a function's result, and then each parameter, is a signed integer.

        The answer is None for any other type.
        """
        signature_node = self._get_fields(function_node).get("type", "")
        types_node = self._get_fields(signature_node).get("types", "")
        type_nodes = _LIST_ITEM.findall(self._nodes.get(types_node, "")) or ["null"]
        return [self._resolve_type(node).signed for node in type_nodes]

    def _resolve_type(self, node: str) -> _ResolvedType:
        fields = self._get_fields(node)
        outermost_name = fields.get("name", "")
        while _WRAPPER_TAG.search(fields.get("tag", "")):
            fields = self._get_fields(fields.get("baseType", ""))
            if not outermost_name:
                outermost_name = fields.get("name", "")
        return _ResolvedType(outermost_name, fields)

    def _is_byte_pointer(self, resolved: _ResolvedType) -> bool:
        if not resolved.is_pointer:
            return False
        return self._resolve_type(resolved.fields.get("baseType", "")).bits == 8

    def _parse_fields(self, node: str) -> dict[str, str]:
        fields = _FIELD.findall(self._nodes.get(node, ""))
        return {key: _unquote(text) for key, text in fields}

    def _find_file(self, node: str) -> str:
        file_node = self._get_fields(node).get("file", "")
        fields = self._get_fields(file_node)
        path = os.path.join(fields.get("directory", ""), fields.get("filename", ""))
        return os.path.normpath(path)


def _unquote(text: str) -> str:
    """Return the content of a quoted string. Any other text stays as it is."""
    if not text.startswith('"'):
        return text
    escaped = text[1:-1].encode()
    content = _ESCAPED_BYTE.sub(lambda match: bytes.fromhex(match[1].decode()), escaped)
    return os.fsdecode(content)
