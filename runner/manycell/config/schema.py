"""The JSON Schema of matrix.yaml, for editors. It comes from the shapes that read the file."""

from manycell.config.grid import AXIS_NAME
from manycell.config.project import PROJECT
from manycell.config.settings import SETTINGS
from manycell.config.shapes import SCALAR_TYPES, Schema, any_case
from manycell.platforms.axes import ARCHES, CPUS, FAMILIES, RESERVED, SYSTEMS, UNSET


def _one_or_many(value: Schema) -> Schema:
    return {"anyOf": [value, {"type": "array", "items": value}, {"type": "null"}]}


def _words(words: list[str]) -> Schema:
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": f"^({any_case(words)})$"}]}


def json_schema() -> Schema:
    anything = {"type": SCALAR_TYPES}
    values: dict[str, Schema] = {
        "os": _words(list(SYSTEMS)),
        "bits": {"anyOf": [{"enum": [32, 64]}, {"type": "string", "pattern": "^(32|64)"}]},
        "compiler": {"type": "string", "examples": [*FAMILIES, "gcc-13", "msvc-2022"]},
        "cuda": {**anything, "examples": ["none", "12.9", "13.0"]},
        "arch": _words(list(ARCHES)),
        "python": {**anything, "examples": ["3.12"]},
        "cpu": _words([*CPUS, UNSET, "native", "host", "none"]),
    }
    axes = {
        "type": "object",
        "properties": {axis: _one_or_many(value) for axis, value in values.items()},
        "propertyNames": {"pattern": f"^{AXIS_NAME}$", "not": {"enum": list(RESERVED)}},
        "additionalProperties": _one_or_many(anything),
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
    properties = {axis: _one_or_many(value) for axis, value in values.items()} | rules
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "manycell's matrix.yaml",
        "type": "object",
        "properties": {
            "matrix": {**axes, "type": ["object", "null"], "properties": properties},
            "overrides": _one_or_many(override),
            **references,
            **PROJECT.schema()["properties"],
        },
        "patternProperties": {r"^(x-|\.)": {}},
        "additionalProperties": False,
        "definitions": {"rule": {**axes, "minProperties": 1}, **settings},
    }
