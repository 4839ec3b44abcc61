"""Partial matches on axes, as `exclude`, `when` and selectors make them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from manycell.config.cells import Cell
from manycell.platforms.axes import ARCHES, UNSET, split_compiler


@dataclass(frozen=True)
class Rule:
    """Every axis that it names must have one of the listed values."""

    values: Mapping[str, Sequence[str]]
    line: int = 0

    def matches(self, axes: Mapping[str, str]) -> bool:
        return all(
            not _names(axis, axes).isdisjoint(values) for axis, values in self.values.items()
        )


def _names(axis: str, axes: Mapping[str, str]) -> frozenset[str]:
    """Every value that matches this cell on one axis."""
    if axis == "compiler":
        return _compiler_names(axes[axis])
    if axis == "arch":
        return _arch_names(axes[axis], axes["bits"])
    return frozenset([axes.get(axis, UNSET)])


@cache
def _compiler_names(compiler: str) -> frozenset[str]:
    family, version = split_compiler(compiler)
    parts = version.split(".") if version else []
    endings = ["", *("-" + ".".join(parts[: n + 1]) for n in range(len(parts)))]
    families = ("mingw", "gcc") if family == "mingw" else (family,)
    return frozenset(name + ending for name in families for ending in endings)


@cache
def _arch_names(arch: str, bits: str) -> frozenset[str]:
    return frozenset(name for name, it in ARCHES.items() if it in ((arch, None), (arch, bits)))


class Index:
    """Answers many rules over many cells without trying each rule on each cell."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells = cells
        self._axes: dict[str, dict[str, set[int]]] = {}

    def _positions(self, axis: str) -> dict[str, set[int]]:
        if axis not in self._axes:
            positions = self._axes[axis] = defaultdict(set)
            for position, cell in enumerate(self._cells):
                for name in _names(axis, cell.axes):
                    positions[name].add(position)
        return self._axes[axis]

    def matching(self, rule: Rule) -> set[int]:
        """The positions of the cells that the rule matches."""
        groups = []
        for axis, values in rule.values.items():
            sets = [self._positions(axis)[value] for value in values]
            groups.append(sets[0] if len(sets) == 1 else set().union(*sets))
        return set.intersection(*sorted(groups, key=len))
