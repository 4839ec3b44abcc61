"""The built-in axes, one module each, and what they say together."""

import re
from collections.abc import Collection
from functools import cache, lru_cache

from manycell.axes.arch import ARCH
from manycell.axes.base import Axis, Contribution, Texts
from manycell.axes.bits import BITS
from manycell.axes.cell import MAX_ID, Cell, axis_variable, with_suffix
from manycell.axes.compiler import COMPILER
from manycell.axes.cpu import CPU
from manycell.axes.cuda import CUDA
from manycell.axes.libc import LIBC
from manycell.axes.os import OS
from manycell.axes.python import PYTHON
from manycell.axes.sanitizer import SANITIZER
from manycell.platforms.platform import Platform

_IN_ORDER: list[Axis[object]] = [OS, BITS, COMPILER, CUDA, ARCH, PYTHON, CPU, LIBC, SANITIZER]
AXES = {axis.name: axis for axis in _IN_ORDER}
RESERVED = ("libc", "abi", "sanitizer", "gpu")
# Of several reasons why a cell cannot exist, the most basic is given.
_BY_REASON = list(dict.fromkeys([COMPILER, BITS, ARCH, CPU, *_IN_ORDER]))
_UNSAFE = re.compile(r"[^A-Za-z0-9_.+-]|\.$")


def parse(name: str, text: str, named_compilers: Collection[str] = ()) -> str:
    """A value of an axis of the user's own stays as it is."""
    if name == COMPILER.name:
        return COMPILER.parse(text.strip(), named_compilers)
    return AXES[name].parse(text.strip()) if name in AXES else text


def resolve(given: Texts, host: Platform, user_defaults: Texts) -> Cell:
    """The cell for the axes that the file sets."""
    base = _built_in(tuple(item for item in given.items() if item[0] in AXES), host)
    axes = base.axes | {name: given.get(name, usual) for name, usual in user_defaults.items()}
    labels = [
        AXES[name].label(text) if name in AXES else f"{name}_{text}"
        for name, text in given.items()
        if name in axes and not (name in AXES and AXES[name].always_in_id)
    ]
    name = _UNSAFE.sub("_", "-".join([base.id, *labels]))
    return Cell(name if len(name) <= MAX_ID else with_suffix(name, axes), axes, base.pruned)


@cache
def _built_in(items: tuple[tuple[str, str], ...], host: Platform) -> Cell:
    given = dict(items)
    texts = {axis: text for axis in _IN_ORDER if (text := axis.settle(given, host)) != axis.unset}
    labels = [axis.label(text) for axis, text in texts.items() if axis.always_in_id]
    cell = Cell("-".join(filter(None, labels)), {axis.name: text for axis, text in texts.items()})
    reasons = (axis.why_impossible(cell, given) for axis in _BY_REASON)
    return Cell(cell.id, cell.axes, next(filter(None, reasons), None))


def spellings(name: str, cell: Cell) -> set[str]:
    """Every value that matches the cell on one axis."""
    return set(AXES[name].spellings(cell)) if name in AXES else {cell.axes[name]}


def contribution(cell: Cell) -> Contribution:
    return _contribution(tuple(cell.axes.items()))


@lru_cache(maxsize=256)
def _contribution(axes: tuple[tuple[str, str], ...]) -> Contribution:
    cell = Cell("", dict(axes))
    parts = [axis.contribute(cell) for axis in _IN_ORDER]
    env = {axis_variable(name): text for name, text in cell.axes.items()}
    return Contribution(
        tuple(flag for part in parts for flag in part.flags),
        env | {name: text for part in parts for name, text in part.env.items()},
        tuple(word for part in parts for word in part.prefix),
        tuple(tool for part in parts for tool in part.tools),
        tuple(spec for part in parts for spec in part.constraints),
        tuple(flag for part in parts for flag in part.forced),
    )
