"""Reading the `matrix:` section: its axes, its exclusions and its inclusions."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from manycell.axes import AXES, RESERVED_AXIS_NAMES, format_axis_variable, parse_axis_value
from manycell.config.nodes import Node, ScalarNode, expect_mapping, expect_scalar, flatten_items
from manycell.config.rules import Rule
from manycell.system.errors import suggest_choice

AXIS_NAME_PATTERN = r"[A-Za-z][A-Za-z0-9_-]*"
_MAX_CELLS = 200_000
_MAX_AXES = 32
_RULE_KEYS = ("exclude", "include")
"""The keys of the `matrix:` section that are not axes."""


class Grid(Struct):
    """The `matrix:` section as the user wrote it, before it is expanded into cells."""

    named_compilers: Collection[str] = ()
    """The names under `compilers:`, which are valid values of the axis `compiler`."""
    axes: dict[str, list[str]] = {}
    """The canonical values of each axis that the section sets."""
    exclude: list[Rule] = []
    include: list[Rule] = []

    @property
    def user_axes(self) -> list[str]:
        """The names of the axes that are not built in."""
        return [name for name in self.axes if name not in AXES]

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


def read_grid(node: Node, named_compilers: Collection[str]) -> Grid:
    """Return the grid that the node of the `matrix:` section describes."""
    grid = Grid(named_compilers)
    entries = expect_mapping(node, "matrix")

    # The axes are read first, because a rule may name a user axis that stands below it.
    for name, entry in entries.items():
        if name not in _RULE_KEYS:
            _add_axis(grid, entry.key, entry.value)
    if "exclude" in entries:
        grid.exclude = _read_rules(grid, entries["exclude"].value, "exclude")
    if "include" in entries:
        grid.include = _read_rules(grid, entries["include"].value, "include")

    _check_cell_count(grid, node)
    return grid


def _add_axis(grid: Grid, key: ScalarNode, values_node: Node) -> None:
    name = key.text
    if len(grid.axes) >= _MAX_AXES:
        raise key.build_error(f"a matrix has at most {_MAX_AXES} axes. Remove one.")
    if name not in AXES:
        _check_user_axis_name(key, grid.axes)

    values = grid.read_values(name, values_node)
    if values:
        grid.axes[name] = values
        return
    is_left_at_default = name in AXES and values_node.is_null
    if not is_left_at_default:
        raise key.build_error(f"the axis '{name}' has no values. Add one, or remove it.")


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
    """Refuse a name that is reserved, malformed, a likely typo, or too like an earlier axis's."""
    name = key.text
    if name.lower() in RESERVED_AXIS_NAMES:
        raise key.build_error(
            f"the axis name '{name}' is reserved. Choose another, such as 'my_{name}'."
        )
    if not re.fullmatch(AXIS_NAME_PATTERN, name):
        raise key.build_error(
            f"'{name}' cannot name an axis. Use a letter, then letters, digits, _ or -."
        )
    for known_key in (*AXES, *_RULE_KEYS):
        # A reserved name may be resembled: files may have an axis `lib` from before `libc` existed.
        if known_key not in RESERVED_AXIS_NAMES and _is_within_one_typo(name.lower(), known_key):
            raise key.build_error(
                f"unknown axis '{name}'. Did you mean '{known_key}'? "
                "An axis of your own needs a name that is less alike."
            )
    for other in earlier_axes:
        if format_axis_variable(other) == format_axis_variable(name):
            raise key.build_error(f"'{name}' and '{other}' would share a variable. Rename one.")


def _is_within_one_typo(typed: str, word: str) -> bool:
    """Return whether two words are equal but for one letter added, dropped, changed or swapped."""
    # Drop what both start with, so that a typo can only be at the front.
    while typed and word and typed[0] == word[0]:
        typed = typed[1:]
        word = word[1:]

    is_added = typed[1:] == word
    is_dropped = typed == word[1:]
    is_changed = typed[1:] == word[1:]
    is_swapped = typed[:2] == word[:2][::-1] and typed[2:] == word[2:]
    return is_added or is_dropped or is_changed or is_swapped
