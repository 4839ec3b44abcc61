"""The JSON Schema of matrix.yaml, for editors. It comes from the shapes that read the file."""

from manycell.axes import AXES, RESERVED_AXIS_NAMES
from manycell.axes.base import SCALAR_TYPES, JsonSchema
from manycell.config.grid import AXIS_NAME_PATTERN
from manycell.config.settings import PROJECT_SHAPE, SETTINGS_SHAPE


def build_json_schema() -> JsonSchema:
    """Return the JSON Schema of a whole matrix file."""
    # A cell's settings can stand at the top level and in an override, so both refer to them.
    setting_schemas = SETTINGS_SHAPE.build_schema()["properties"]
    setting_references = {key: _build_reference(key) for key in setting_schemas}
    override_schema = {
        "type": "object",
        "required": ["when"],
        "properties": {"when": _build_reference("rule"), **setting_references},
        "additionalProperties": False,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "manycell's matrix.yaml",
        "type": "object",
        "properties": {
            "matrix": _build_grid_schema(),
            "overrides": _allow_list_or_null(override_schema),
            **setting_references,
            **PROJECT_SHAPE.build_schema()["properties"],
        },
        # Keys that start with "x-" or "." are ignored, as a place for anchors.
        "patternProperties": {r"^(x-|\.)": {}},
        "additionalProperties": False,
        "definitions": {"rule": _build_rule_schema(), **setting_schemas},
    }


def _build_grid_schema() -> JsonSchema:
    """Return the schema of the `matrix:` section."""
    schema = _build_axes_schema()
    schema["type"] = ["object", "null"]
    schema["properties"]["exclude"] = _allow_list_or_null(_build_reference("rule"))
    schema["properties"]["include"] = _allow_list_or_null(_build_reference("rule"))
    return schema


def _build_rule_schema() -> JsonSchema:
    """Return the schema of a `when`, or of one entry of `exclude` or `include`."""
    return {**_build_axes_schema(), "minProperties": 1}


def _build_axes_schema() -> JsonSchema:
    """Return the schema of a mapping that gives values to built-in axes and to user axes."""
    forbidden_names = [name for name in RESERVED_AXIS_NAMES if name not in AXES]
    return {
        "type": "object",
        "properties": {name: _allow_list_or_null(axis.schema) for name, axis in AXES.items()},
        "propertyNames": {"pattern": f"^{AXIS_NAME_PATTERN}$", "not": {"enum": forbidden_names}},
        "additionalProperties": _allow_list_or_null({"type": SCALAR_TYPES}),
    }


def _allow_list_or_null(item: JsonSchema) -> JsonSchema:
    """Return a schema that accepts one such item, a list of them, or nothing."""
    return {"anyOf": [item, {"type": "array", "items": item}, {"type": "null"}]}


def _build_reference(definition: str) -> JsonSchema:
    return {"$ref": f"#/definitions/{definition}"}
