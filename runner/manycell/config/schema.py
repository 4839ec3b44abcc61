"""The JSON Schema of matrix.yaml, for editors. It comes from the shapes that read the file."""

from manycell.axes import AXES, RESERVED
from manycell.axes.base import SCALAR_TYPES, Schema
from manycell.config.grid import AXIS_NAME
from manycell.config.settings import PROJECT, SETTINGS


def _one_or_many(value: Schema) -> Schema:
    return {"anyOf": [value, {"type": "array", "items": value}, {"type": "null"}]}


def json_schema() -> Schema:
    values = {name: _one_or_many(axis.schema) for name, axis in AXES.items()}
    unused = [name for name in RESERVED if name not in AXES]
    axes = {
        "type": "object",
        "properties": values,
        "propertyNames": {"pattern": f"^{AXIS_NAME}$", "not": {"enum": unused}},
        "additionalProperties": _one_or_many({"type": SCALAR_TYPES}),
    }
    rule = {"$ref": "#/definitions/rule"}
    settings = SETTINGS.schema()["properties"]
    references = {key: {"$ref": f"#/definitions/{key}"} for key in settings}
    rules = dict.fromkeys(("exclude", "include"), _one_or_many(rule))
    override = {
        "type": "object",
        "required": ["when"],
        "properties": {"when": rule, **references},
        "additionalProperties": False,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "manycell's matrix.yaml",
        "type": "object",
        "properties": {
            "matrix": {**axes, "type": ["object", "null"], "properties": values | rules},
            "overrides": _one_or_many(override),
            **references,
            **PROJECT.schema()["properties"],
        },
        "patternProperties": {r"^(x-|\.)": {}},
        "additionalProperties": False,
        "definitions": {"rule": {**axes, "minProperties": 1}, **settings},
    }
