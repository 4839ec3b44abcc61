"""The built-in axes, one module each, and the functions that combine them into a cell.

A matrix file can also define axes of its own. These "user axes" have no `Axis` object, and their
values are plain text.
"""

import re
from collections.abc import Collection
from functools import cache

from manycell.axes.arch import ARCH
from manycell.axes.base import Axis, AxisValues, Contribution
from manycell.axes.bits import BITS
from manycell.axes.cell import MAX_ID_LENGTH, Cell, append_axes_hash, format_axis_variable
from manycell.axes.compiler import COMPILER
from manycell.axes.cpu import CPU
from manycell.axes.cuda import CUDA
from manycell.axes.gpu import GPU
from manycell.axes.libc import LIBC
from manycell.axes.os import OS
from manycell.axes.python import PYTHON
from manycell.axes.sanitizer import SANITIZER
from manycell.platforms.platform import Platform

_IN_ORDER: list[Axis[object]] = [OS, BITS, COMPILER, CUDA, ARCH, PYTHON, CPU, LIBC, GPU, SANITIZER]
AXES = {axis.name: axis for axis in _IN_ORDER}
"""The built-in axes by name, in the order in which a cell lists their values."""
RESERVED_AXIS_NAMES = ("libc", "abi", "sanitizer", "gpu")
"""The names that were set aside for later built-in axes, and that no user axis may have."""

_BASIC_AXES: list[Axis[object]] = [COMPILER, BITS, ARCH, CPU]
"""The axes that are asked first why a cell cannot exist, because their reasons are most basic."""
# Matches what is not safe in a folder's name: an unusual character, or a dot at the end.
_UNSAFE_IN_ID = re.compile(r"[^A-Za-z0-9_.+-]|\.$")


def parse_axis_value(axis_name: str, text: str, named_compilers: Collection[str] = ()) -> str:
    """Return the canonical spelling of a value that the user typed, or raise ValueError.

    The value of a user axis stays as it is. `named_compilers` are the names under `compilers:`.
    """
    if axis_name not in AXES:
        return text
    if axis_name == COMPILER.name:
        return COMPILER.parse(text.strip(), named_compilers)
    return AXES[axis_name].parse(text.strip())


def resolve_cell(given: AxisValues, host: Platform, user_defaults: AxisValues) -> Cell:
    """Return the cell that has the given values, and the default on every other axis.

    `user_defaults` has the default of each user axis that the cell is to have. If the cell cannot
    exist, its `pruned` says why.
    """
    built_in_items = tuple((name, text) for name, text in given.items() if name in AXES)
    base_cell = _resolve_built_in_axes(built_in_items, host)

    values = dict(base_cell.axes)
    for name, default in user_defaults.items():
        values[name] = given.get(name, default)

    # After its fixed start, an id names the other axes that are given, in the order given.
    labels = [base_cell.id]
    for name, text in given.items():
        if name not in values:
            continue
        if name not in AXES:
            labels.append(f"{name}_{text}")
        elif not AXES[name].always_in_id:
            labels.append(AXES[name].format_label(text))

    cell_id = _UNSAFE_IN_ID.sub("_", "-".join(labels))
    if len(cell_id) > MAX_ID_LENGTH:
        cell_id = append_axes_hash(cell_id, values)
    return Cell(cell_id, values, base_cell.pruned)


@cache
def _resolve_built_in_axes(given_items: tuple[tuple[str, str], ...], host: Platform) -> Cell:
    """Return a cell without user axes, whose id names only the axes that are always in an id.

    The result is cached, because the cells of a huge matrix differ mostly in their user axes.
    """
    given = dict(given_items)
    values = {}
    labels = []
    for axis in AXES.values():
        text = axis.resolve(given, host)
        if text == axis.unset_text:
            continue
        values[axis.name] = text
        label = axis.format_label(text)
        if axis.always_in_id and label:
            labels.append(label)

    cell = Cell("-".join(labels), values)
    return Cell(cell.id, cell.axes, pruned=_explain_impossible(cell, given))


def _explain_impossible(cell: Cell, given: AxisValues) -> str | None:
    """Return the most basic reason why no machine can have a cell, or None if there is none."""
    other_axes = [axis for axis in AXES.values() if axis not in _BASIC_AXES]
    for axis in _BASIC_AXES + other_axes:
        reason = axis.explain_impossible(cell, given)
        if reason:
            return reason
    return None


def list_matching_values(axis_name: str, cell: Cell) -> set[str]:
    """Return every value of one axis by which a rule or a selector can match a cell."""
    if axis_name in AXES:
        return set(AXES[axis_name].list_matching_values(cell))
    if axis_name in cell.axes:
        return {cell.axes[axis_name]}
    return set()


def combine_contributions(cell: Cell) -> Contribution:
    """Return what all axes together add to a cell, including a variable with each one's value."""
    total = Contribution(env={format_axis_variable(name): text for name, text in cell.axes.items()})
    for axis in AXES.values():
        total = total.combine(axis.contribute(cell))
    return total
