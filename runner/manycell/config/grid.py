"""Reading the `matrix:` section: its axes, its exclusions and its inclusions."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from manycell.axes import AXES, RESERVED_AXIS_NAMES, format_axis_variable, parse_axis_value
from manycell.config import axis_names
from manycell.config.nodes import (
    MappingNode,
    Node,
    ScalarNode,
    expect_mapping,
    expect_scalar,
    flatten_items,
)
from manycell.config.rules import Rule
from manycell.config.settings import BuildSettings, Settings
from manycell.system.errors import suggest_choice

AXIS_NAME_PATTERN = r"[A-Za-z][A-Za-z0-9_-]*"
_MAX_CELLS = 200_000
_MAX_AXES = 32
_SETTING_NAMES = (*Settings.__struct_fields__, *BuildSettings.__struct_fields__)
_RULE_KEYS = ("exclude", "include")
"""The keys of the `matrix:` section that are not axes."""


class Grid(Struct):
    """The `matrix:` section as the user wrote it, before it is expanded into cells."""

    named_compilers: Collection[str] = ()
    """The names under `compilers:`, which are valid values of the axis `compiler`."""
    placeholders: Collection[str] = ()
    """The names that the settings have in braces. Such a name of an axis is no typo."""
    axes: dict[str, list[str]] = {}
    """The canonical values of each axis that the section sets."""
    include_only_axes: list[str] = []
    """The user axes that only `include` names. A cell has one only if its entry gives it."""
    exclude: list[Rule] = []
    include: list[Rule] = []

    @property
    def user_axes(self) -> list[str]:
        """The names of the axes that are not built in."""
        return [name for name in self.axes if name not in AXES] + self.include_only_axes

    @property
    def known_axes(self) -> list[str]:
        """The names of all the axes that a rule or a selector may use."""
        return [*AXES, *self.user_axes]

    def read_values(self, axis_name: str, node: Node) -> list[str]:
        """Return the distinct canonical values that a node gives an axis."""
        # Elsewhere null is an empty list, but `cuda: null` means `cuda: none`.
        is_no_cuda = axis_name == "cuda" and node.is_null
        items = [node] if is_no_cuda else flatten_items(node)

        values = []
        for item in items:
            text = expect_scalar(item, axis_name).text
            try:
                values.append(parse_axis_value(axis_name, text, self.named_compilers))
            except ValueError as error:
                raise item.build_error(str(error)) from None
        return list(dict.fromkeys(values))

    def read_rule(self, node: Node, keyword: str) -> Rule:
        """Return the rule in a node. `keyword` is the `exclude`, `include` or `when` above it."""
        values_by_axis = {}
        for axis_name, entry in expect_mapping(node, keyword).items():
            if axis_name not in self.known_axes:
                advice = suggest_choice(axis_name, self.known_axes)
                raise entry.key.build_error(f"`{keyword}` names no axis '{axis_name}'. {advice}")
            values = self.read_values(axis_name, entry.value)
            if not values:
                raise entry.key.build_error(
                    f"`{keyword}` gives '{axis_name}' no value. Add one, or remove the key."
                )
            values_by_axis[axis_name] = values

        if not values_by_axis:
            raise node.build_error(
                f"this `{keyword}` names no axis. Write one, such as {{os: windows}}."
            )
        return Rule(values_by_axis, node.line)


def read_grid(node: Node, named_compilers: Collection[str], placeholders: Collection[str]) -> Grid:
    """Return the grid that the node of the `matrix:` section describes."""
    grid = Grid(named_compilers, placeholders)
    entries = expect_mapping(node, "matrix")

    # The axes are read first, because a rule may name a user axis that stands below it.
    for name, entry in entries.items():
        if name not in _RULE_KEYS:
            _add_axis(grid, entry.key, entry.value)
    if "include" in entries:
        _add_include_only_axes(grid, entries["include"].value)
    if "exclude" in entries:
        grid.exclude = _read_rules(grid, entries["exclude"].value, "exclude")
    if "include" in entries:
        grid.include = _read_rules(grid, entries["include"].value, "include")

    _check_cell_count(grid, node)
    return grid


def _add_axis(grid: Grid, key: ScalarNode, values_node: Node) -> None:
    name = key.text
    _check_axis_count(grid, key)
    if name not in AXES:
        _refuse_misspelled_key(grid, key, values_node)
        _check_user_axis_name(key, grid.axes)

    values = grid.read_values(name, values_node)
    if values:
        grid.axes[name] = values
        return
    is_left_at_default = name in AXES and values_node.is_null
    if not is_left_at_default:
        raise key.build_error(f"the axis '{name}' has no values. Add one, or remove it.")


def _add_include_only_axes(grid: Grid, include_node: Node) -> None:
    for rule_node in flatten_items(include_node):
        for name, entry in expect_mapping(rule_node, "include").items():
            if name not in grid.known_axes:
                _check_axis_count(grid, entry.key)
                _refuse_misspelled_include_key(grid, entry.key, entry.value)
                _check_user_axis_name(entry.key, grid.user_axes)
                grid.include_only_axes.append(name)


def _check_axis_count(grid: Grid, new_key: ScalarNode) -> None:
    if len(grid.axes) + len(grid.include_only_axes) >= _MAX_AXES:
        raise new_key.build_error(f"a matrix has at most {_MAX_AXES} axes. Remove one.")


def _read_rules(grid: Grid, node: Node, keyword: str) -> list[Rule]:
    return [grid.read_rule(item, keyword) for item in flatten_items(node)]


def _check_cell_count(grid: Grid, node: Node) -> None:
    """Refuse a grid that would expand into too many cells."""
    cell_count = _count_combinations(grid.axes)
    for rule in grid.include:
        cell_count += _count_combinations(rule.values)
    if cell_count > _MAX_CELLS:
        raise node.build_error(
            f"the matrix has {cell_count:,} cells, and the limit is {_MAX_CELLS:,}. "
            "Remove an axis or some values, or split the file."
        )


def _count_combinations(axes: Mapping[str, Sequence[str]]) -> int:
    return math.prod(len(values) for values in axes.values())


def _check_user_axis_name(key: ScalarNode, earlier_axes: Collection[str]) -> None:
    """Refuse a name that is reserved, malformed, or too like an earlier axis's."""
    name = key.text
    if name.lower() in RESERVED_AXIS_NAMES or name in _RULE_KEYS:
        raise key.build_error(
            f"the axis name '{name}' is reserved. Choose another, such as 'my_{name}'."
        )
    if not re.fullmatch(AXIS_NAME_PATTERN, name):
        raise key.build_error(
            f"'{name}' cannot name an axis. Use a letter, then letters, digits, _ or -."
        )
    for other in earlier_axes:
        if format_axis_variable(other) == format_axis_variable(name):
            raise key.build_error(f"'{name}' and '{other}' would share a variable. Rename one.")


def _refuse_misspelled_key(grid: Grid, key: ScalarNode, values_node: Node) -> None:
    """Refuse a key of `matrix:` that stands for a built-in axis, `exclude` or `include`."""
    name = key.text
    items = flatten_items(values_node)
    has_rules = any(isinstance(item, MappingNode) for item in items)
    for rule_key in _RULE_KEYS:
        is_similar = axis_names.is_within_one_typo(name, rule_key)
        if axis_names.is_surely_typo(name, rule_key) or (is_similar and has_rules):
            raise key.build_error(f"unknown axis '{name}'. Did you mean '{rule_key}'?")
    if name in grid.placeholders and name.lower() not in AXES:
        return

    # A reserved name may be resembled: files may have an axis `lib` from before `libc` existed.
    candidates = [axis_name for axis_name in AXES if axis_name not in RESERVED_AXIS_NAMES]
    values = [item.text for item in items if isinstance(item, ScalarNode)]
    meant = axis_names.find_misspelled_axis(name, values, candidates, grid.named_compilers)
    if meant:
        raise key.build_error(
            f"unknown axis '{name}'. Did you mean '{meant}'? "
            f"If it is an axis of your own, use {{{name}}} in a setting, or rename it."
        )


def _refuse_misspelled_include_key(grid: Grid, key: ScalarNode, values_node: Node) -> None:
    """Refuse a new key in an entry of `include` that stands for an axis which exists already."""
    name = key.text
    if name in grid.placeholders and name.lower() not in AXES:
        return
    if name in _SETTING_NAMES:
        raise key.build_error(
            f"'{name}' is a setting, and an entry of `include` has only axes. Set it under "
            f"`overrides`. If it is an axis of your own, use {{{name}}} in a setting, or rename it."
        )
    values = grid.read_values(name, values_node)
    meant = axis_names.find_misspelled_axis(name, values, AXES, grid.named_compilers)
    if not meant:
        meant = axis_names.find_renamed_axis(name, values, grid.named_compilers)
    for user_axis in grid.user_axes:
        if axis_names.is_within_one_typo(name, user_axis):
            meant = user_axis
    if meant:
        raise key.build_error(
            f"`include` names no axis '{name}'. Did you mean '{meant}'? "
            f"If it is an axis of your own, use {{{name}}} in a setting, or rename it."
        )
