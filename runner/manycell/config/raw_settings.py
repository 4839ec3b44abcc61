"""Settings in the form that they have after reading, and before a cell is known.

They are nested dicts and lists with the keys of the matrix file. A value with `{axis}` in it is
still a `Template`. For each cell, the overrides are merged in and the templates are filled, and
the result is converted into a `Settings` object.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec import Struct

from manycell.config.nodes import ScalarNode

RawSettings = dict[str, Any]
"""The settings that one mapping of the matrix file gives, by their keys."""

# Matches "{os}" and "{my-axis}".
PLACEHOLDER = re.compile(r"\{([\w-]+)\}")


class Template(Struct, frozen=True, eq=False):
    """The text of a setting, which may have `{axis}` in it, and the function that parses it."""

    node: ScalarNode
    name: str
    """The setting's name in errors."""
    convert: Callable[[str], Any]

    def fill(self, axes: Mapping[str, str]) -> Any:
        """Return the setting's value in a cell with these axes. Other words in braces stay."""

        def substitute(placeholder: re.Match[str]) -> str:
            axis_name = placeholder[1]
            return axes.get(axis_name, placeholder[0])

        text = PLACEHOLDER.sub(substitute, self.node.text)
        try:
            return self.convert(text)
        except ValueError as error:
            raise self.node.build_error(f"`{self.name}`: {error}") from None


def merge_settings(base: Any, changes: Any) -> Any:
    """Return `base` with the changes of an override. Neither argument is modified.

    Dicts are merged and lists are joined. Anything else is replaced. A command is a tuple so that
    it is replaced too.
    """
    if isinstance(base, dict) and isinstance(changes, dict):
        merged = dict(base)
        for key, value in changes.items():
            merged[key] = merge_settings(base.get(key), value)
        return merged
    if isinstance(base, list) and isinstance(changes, list):
        return base + changes
    return changes


def fill_templates(value: Any, axes: Mapping[str, str], absent_axes: Collection[str] = ()) -> Any:
    """Return a raw value with its templates filled for a cell with these axes.

    Each of `absent_axes` stands for no text, and an item of a list that is only that is left out.
    """
    if isinstance(value, Template):
        return value.fill({**dict.fromkeys(absent_axes, ""), **axes})
    if isinstance(value, dict):
        return {key: fill_templates(item, axes, absent_axes) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [item for item in value if not _is_only_placeholder(item, absent_axes)]
        return _flatten([fill_templates(item, axes, absent_axes) for item in items])
    return value


def list_placeholders(value: Any) -> set[str]:
    """Return each word that stands in braces somewhere in a raw value."""
    if isinstance(value, Template):
        return set(PLACEHOLDER.findall(value.node.text))
    if isinstance(value, dict):
        return list_placeholders(list(value.values()))
    names: set[str] = set()
    if isinstance(value, list | tuple):
        for item in value:
            names |= list_placeholders(item)
    return names


def _is_only_placeholder(value: Any, axis_names: Collection[str]) -> bool:
    """Return whether a value is nothing but the name of one of these axes in braces."""
    if not isinstance(value, Template):
        return False
    placeholder = PLACEHOLDER.fullmatch(value.node.text)
    return placeholder is not None and placeholder[1] in axis_names


def _flatten(items: list[Any]) -> list[Any]:
    """Flatten a list by one level, since the one item `-O2 -g` is parsed into two arguments."""
    flat_items = []
    for item in items:
        if isinstance(item, list):
            flat_items += item
        else:
            flat_items.append(item)
    return flat_items
