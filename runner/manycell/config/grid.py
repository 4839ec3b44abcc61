"""The `matrix:` section as written: its axes, exclusions and inclusions."""

import math
import re
from collections.abc import Collection

from msgspec import Struct

from manycell.axes import AXES, RESERVED, axis_variable, parse
from manycell.config.document import Node, Scalar, is_null
from manycell.config.rules import Rule
from manycell.config.shapes import entries, items, scalar
from manycell.system.errors import suggest

MAX_CELLS = 200_000
MAX_AXES = 32
AXIS_NAME = r"[A-Za-z][A-Za-z0-9_-]*"
_KEYWORDS = ("exclude", "include")


class Grid(Struct):
    compilers: Collection[str] = ()
    axes: dict[str, list[str]] = {}
    exclude: list[Rule] = []
    include: list[Rule] = []

    @property
    def user_axes(self) -> list[str]:
        return [name for name in self.axes if name not in AXES]

    def read_values(self, axis: str, node: Node) -> list[str]:
        nodes = [node] if is_null(node) and axis == "cuda" else items(node)
        values = []
        for item in nodes:
            try:
                values.append(parse(axis, scalar(item, axis).text, self.compilers))
            except ValueError as error:
                raise item.error(str(error)) from None
        return list(dict.fromkeys(values))

    def read_rule(self, node: Node, name: str) -> Rule:
        known = [*AXES, *self.user_axes]
        values = {}
        for key, value in entries(node, name).values():
            if key.text not in known:
                raise key.error(f"`{name}` names no axis '{key.text}'. {suggest(key.text, known)}")
            values[key.text] = self.read_values(key.text, value)
            if not values[key.text]:
                raise key.error(
                    f"`{name}` gives '{key.text}' no value. Add one, or remove the key."
                )
        if not values:
            raise node.error(f"this `{name}` names no axis. Write one, such as {{os: windows}}.")
        return Rule(values, node.line)


def read_grid(node: Node, compilers: Collection[str]) -> Grid:
    grid = Grid(compilers)
    section = entries(node, "matrix")
    for key, value in section.values():
        if key.text not in _KEYWORDS:
            _check_axis_name(key, grid.axes)
            if values := grid.read_values(key.text, value):
                grid.axes[key.text] = values
            elif not is_null(value) or key.text not in AXES:
                raise key.error(f"the axis '{key.text}' has no values. Add one, or remove it.")
    for name, rules in (("exclude", grid.exclude), ("include", grid.include)):
        if name in section:
            rules.extend(grid.read_rule(item, name) for item in items(section[name][1]))
    products = [grid.axes, *(rule.values for rule in grid.include)]
    size = sum(math.prod(map(len, axes.values())) for axes in products)
    if size > MAX_CELLS:
        raise node.error(
            f"the matrix has {size:,} cells, and the limit is {MAX_CELLS:,}. "
            "Remove an axis or some values, or split the file."
        )
    return grid


def _check_axis_name(key: Scalar, earlier: Collection[str]) -> None:
    name = key.text
    if len(earlier) >= MAX_AXES:
        raise key.error(f"a matrix has at most {MAX_AXES} axes. Remove one.")
    if name in AXES:
        return
    if name.lower() in RESERVED:
        raise key.error(f"the axis name '{name}' is reserved. Choose another, such as 'my_{name}'.")
    if not re.fullmatch(AXIS_NAME, name):
        raise key.error(
            f"'{name}' cannot name an axis. Use a letter, then letters, digits, _ or -."
        )
    for word in (*AXES, *_KEYWORDS):
        # Files may have an axis `lib` from before `libc` had a meaning.
        if word not in RESERVED and _within_one_typo(name.lower(), word):
            raise key.error(
                f"unknown axis '{name}'. Did you mean '{word}'? "
                "An axis of your own needs a name that is less alike."
            )
    for other in earlier:
        if axis_variable(other) == axis_variable(name):
            raise key.error(f"'{name}' and '{other}' would share a variable. Rename one.")


def _within_one_typo(a: str, b: str) -> bool:
    """Equal but for one letter added, dropped, changed, or swapped with its neighbour."""
    while a and b and a[0] == b[0]:
        a = a[1:]
        b = b[1:]
    swapped = a[:2] == b[1::-1] and a[2:] == b[2:]
    return swapped or a[1:] == b[1:] or a[1:] == b or a == b[1:]
