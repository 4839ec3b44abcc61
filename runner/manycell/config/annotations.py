"""Deriving the shapes of the settings from the type annotations of their classes."""

from collections.abc import Sequence
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from msgspec import Struct

from manycell.axes.base import build_choice_schema
from manycell.config.converters import parse_boolean, parse_count, parse_seconds
from manycell.config.shapes import (
    TEXT,
    DictShape,
    ListShape,
    ScalarShape,
    SectionField,
    SectionShape,
    Shape,
)
from manycell.system.errors import suggest_choice

# Among the settings, every float is a time and every int is a count.
_SCALAR_SHAPES = {
    str: TEXT,
    bool: ScalarShape(parse_boolean, {"enum": [True, False, 0, 1, "yes", "no", "on", "off"]}),
    float: ScalarShape(parse_seconds, {"type": "number", "exclusiveMinimum": 0}),
    int: ScalarShape(parse_count, {"type": "integer", "minimum": 0}),
}


def derive_section_shape(settings_class: type[Struct]) -> SectionShape:
    """Return the shape of the section that a class of settings describes.

    Each field must be `Annotated[type, help]`, or `Annotated[type, shape, help]` if its type does
    not imply its shape. The class may also have a `shorthand_key`.
    """
    annotations = get_type_hints(settings_class, include_extras=True)
    fields = {}
    for name in settings_class.__struct_fields__:
        field_type, *explicit_shapes, help_text = get_args(annotations[name])
        shape = explicit_shapes[0] if explicit_shapes else _derive_shape(field_type)
        fields[name] = SectionField(shape, help_text)
    return SectionShape(fields, shorthand_key=getattr(settings_class, "shorthand_key", None))


def _derive_shape(field_type: Any) -> Shape:
    """Return the shape that a type implies."""
    origin = get_origin(field_type)
    arguments = get_args(field_type)
    if NoneType in arguments:
        # `X | None` is written like `X`. None is only ever the default.
        return _derive_shape(arguments[0])
    if origin is Literal:
        return _build_choice_shape(arguments)
    if origin is tuple:
        item_type, _ellipsis = arguments
        return ListShape(_derive_shape(item_type))
    if origin is dict:
        _key_type, value_type = arguments
        return DictShape(_derive_shape(value_type))
    if field_type in _SCALAR_SHAPES:
        return _SCALAR_SHAPES[field_type]
    return derive_section_shape(field_type)


def _build_choice_shape(choices: Sequence[str]) -> ScalarShape:
    """Return the shape of a setting that takes one of some words, in any letter case."""

    def parse_choice(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"unknown value '{text}'. {suggest_choice(text, choices)}")
        return text.lower()

    return ScalarShape(parse_choice, build_choice_schema(choices))
