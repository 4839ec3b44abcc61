"""The forms that a setting can take. Each reads its YAML, and describes itself as JSON Schema."""

import math
import re
import shlex
from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any, Literal, Protocol, get_args, get_origin, get_type_hints

from msgspec import Struct, field

from manycell.axes.base import SCALAR_TYPES, Schema, one_of
from manycell.config import document
from manycell.config.document import QUOTE_BRACES, Node, Scalar, is_null
from manycell.system.errors import suggest

PLACEHOLDER = re.compile(r"\{([\w-]+)\}")


class Shape(Protocol):
    def read(self, node: Node, name: str) -> Any: ...

    def schema(self) -> Schema: ...


def scalar(node: Node, name: str) -> Scalar:
    if isinstance(node, Scalar):
        return node
    if isinstance(node, document.Mapping) and all(is_null(v) for _, v in node.entries.values()):
        raise node.error(f"`{name}` takes text, and YAML read a mapping. {QUOTE_BRACES}")
    if isinstance(node, document.Mapping):
        raise node.error(f"`{name}` takes text, not a mapping. Quote text that has `: ` in it.")
    raise node.error(f"`{name}` takes one value here, not a list.")


def entries(node: Node, name: str) -> dict[str, tuple[Scalar, Node]]:
    if isinstance(node, document.Mapping):
        return node.entries
    if is_null(node) or (isinstance(node, document.Sequence) and not node.items):
        return {}
    raise node.error(f"`{name}` takes a mapping. Write `key: value` lines, indented below it.")


def items(node: Node) -> list[Node]:
    """A list's items. A lone value is a list of one."""
    if isinstance(node, document.Sequence):
        return [leaf for item in node.items for leaf in items(item) or _kept_null(item)]
    return [] if is_null(node) else [node]


def _kept_null(node: Node) -> list[Node]:
    return [node] if is_null(node) else []


class Template(Struct, frozen=True, eq=False):
    """A value with `{axis}` in it, which can be read only once the cell is known."""

    node: Scalar
    name: str
    convert: Callable[[str], Any]

    def fill(self, axes: Mapping[str, str]) -> Any:
        text = PLACEHOLDER.sub(lambda match: axes.get(match[1], match[0]), self.node.text)
        try:
            return self.convert(text)
        except ValueError as error:
            raise self.node.error(f"`{self.name}`: {error}") from None


class Value(Struct, frozen=True, eq=False):
    convert: Callable[[str], Any] = str
    described: Schema = field(default_factory=lambda: {"type": SCALAR_TYPES})

    def read(self, node: Node, name: str) -> Any:
        template = Template(scalar(node, name), name, self.convert)
        return template if PLACEHOLDER.search(template.node.text) else template.fill({})

    def schema(self) -> Schema:
        if self.convert is str:
            return self.described
        return {"anyOf": [self.described, {"type": "string", "pattern": PLACEHOLDER.pattern}]}


def choice(*words: str) -> Value:
    def convert(text: str) -> str:
        if text.lower() not in words:
            raise ValueError(f"unknown value '{text}'. {suggest(text, words)}")
        return text.lower()

    return Value(convert, one_of(words))


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"'{text}' is neither true nor false.")
    return text.lower() in ("true", "yes", "on", "1")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or not 0 < float(text) < math.inf:
        raise ValueError(f"'{text}' is not a time. Write a number of seconds above 0, such as 60.")
    return float(text)


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,6}", text):
        raise ValueError(f"'{text}' is not a count. Write a whole number, such as 2.")
    return int(text)


TEXT = Value()
_SCALARS = {
    str: TEXT,
    bool: Value(_boolean, {"enum": [True, False, 0, 1, "yes", "no", "on", "off"]}),
    float: Value(_seconds, {"type": "number", "exclusiveMinimum": 0}),
    int: Value(count, {"type": "integer", "minimum": 0}),
}


def split_words(text: str) -> list[str]:
    """Split as a shell would, but keep backslashes: they are in Windows paths."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = ""
    try:
        return list(lexer)
    except ValueError:
        raise ValueError(f"a quote is not closed in: {text}") from None


def _flag_item(text: str) -> list[str]:
    """One argument, unless it is plainly several: `-O2 -g` or `--maxrregcount 32`."""
    first, *rest = text.split() or [""]
    takes_value = re.fullmatch(r"--?[\w-]+", first) and not re.match(r"-[DILU].", first)
    if rest and (takes_value or all(word.startswith("-") for word in rest)):
        return split_words(text)
    return [text] if first else []


class ListOf(Struct, frozen=True, eq=False):
    item: Shape = TEXT

    def read(self, node: Node, name: str) -> list[Any]:
        return [self.item.read(item, name) for item in items(node) if not is_null(item)]

    def schema(self) -> Schema:
        item = self.item.schema()
        return {"anyOf": [{"type": "array", "items": item}, item, {"type": "null"}]}


class Words(Struct, frozen=True, eq=False):
    """Arguments, as one string or as a list."""

    item: Shape = field(default_factory=lambda: Value(_flag_item))
    replaces: bool = False
    """Whether an override replaces it whole: one command appended to another is neither."""

    def read(self, node: Node, name: str) -> list[Any] | tuple[Any, ...]:
        shape = Value(split_words) if isinstance(node, Scalar) else self.item
        words = ListOf(shape).read(node, name)
        return tuple(words) if self.replaces else words

    def schema(self) -> Schema:
        return ListOf().schema()


class Named(Struct, frozen=True, eq=False):
    """A mapping whose keys the user chooses."""

    value: Shape
    key_pattern: str = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,59}"
    key_advice: str = "Use up to 60 letters, digits, dots, dashes and underscores."

    def read(self, node: Node, name: str) -> dict[str, Any]:
        found = entries(node, name)
        for key, _ in found.values():
            if not re.fullmatch(self.key_pattern, key.text):
                raise key.error(f"'{key.text}' cannot be a name in `{name}`. {self.key_advice}")
        return {key: self.value.read(value, key) for key, (_, value) in found.items()}

    def schema(self) -> Schema:
        return {
            "type": ["object", "null"],
            "propertyNames": {"pattern": f"^(?:{self.key_pattern})$"},
            "additionalProperties": self.value.schema(),
        }


class Section(Struct, frozen=True, eq=False):
    """A mapping with fixed keys, each with its shape and a line of help."""

    fields: dict[str, tuple[Shape, str]]
    lone: str | None = None
    """The key that a lone value, in place of the mapping, stands for."""

    def read(self, node: Node, name: str) -> dict[str, Any]:
        if self.lone and not isinstance(node, document.Mapping) and not is_null(node):
            return {self.lone: self.fields[self.lone][0].read(node, name)}
        values = {}
        for key, value in entries(node, name).values():
            if key.text not in self.fields:
                raise key.error(f"unknown key '{key.text}' in {name}. {self._advice(key.text)}")
            if not is_null(value):
                values[key.text] = self.fields[key.text][0].read(value, key.text)
        return values

    def _advice(self, key: str) -> str:
        for parent, (shape, _) in self.fields.items():
            if isinstance(shape, Section) and key in shape.fields:
                return f"Did you mean to indent it under `{parent}:`?"
        return suggest(key, self.fields)

    def schema(self) -> Schema:
        properties = {
            key: {"description": help_text, "anyOf": [shape.schema(), {"type": "null"}]}
            for key, (shape, help_text) in self.fields.items()
        }
        full = {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
        return {"anyOf": [full, self.fields[self.lone][0].schema()]} if self.lone else full


def section(settings: type[Struct]) -> Section:
    """Each field is annotated with its help, and before that with a shape if its type has none."""
    fields = {}
    hints = get_type_hints(settings, include_extras=True)
    for name in settings.__struct_fields__:
        declared, *shape, help_text = get_args(hints[name])
        fields[name] = shape[0] if shape else _shape_of(declared), help_text
    return Section(fields, getattr(settings, "lone_key", None))


def _shape_of(declared: Any) -> Shape:
    origin = get_origin(declared)
    arguments = get_args(declared)
    if NoneType in arguments:
        return _shape_of(arguments[0])
    if origin is Literal:
        return choice(*arguments)
    if origin is tuple:
        return ListOf(_shape_of(arguments[0]))
    if origin is dict:
        return Named(_shape_of(arguments[1]))
    return _SCALARS.get(declared) or section(declared)


def merge(base: Any, change: Any) -> Any:
    """Mappings merge, lists append, and anything else is replaced."""
    if isinstance(base, dict) and isinstance(change, dict):
        return base | {key: merge(base.get(key), value) for key, value in change.items()}
    if isinstance(base, list) and isinstance(change, list):
        return base + change
    return change


def fill(value: Any, axes: Mapping[str, str]) -> Any:
    """`value` with its templates read for one cell, and its lists made flat."""
    if isinstance(value, Template):
        return value.fill(axes)
    if isinstance(value, dict):
        return {key: fill(entry, axes) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        filled = [fill(item, axes) for item in value]
        return [leaf for item in filled for leaf in (item if isinstance(item, list) else [item])]
    return value
