"""Partial matches on axes, as `exclude`, `when` and selectors make them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from manycell.axes import Cell, spellings


class Rule(Struct, frozen=True):
    """Every axis that it names must have one of the listed values."""

    values: Mapping[str, Sequence[str]]
    line: int = 0

    def matches(self, cell: Cell) -> bool:
        return all(spellings(axis, cell).intersection(self.values[axis]) for axis in self.values)


class Index:
    """Answers many rules over many cells without trying each rule on each cell."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells = cells
        self._axes: dict[str, dict[str, set[int]]] = {}

    def _positions(self, axis: str) -> dict[str, set[int]]:
        if axis not in self._axes:
            positions = self._axes[axis] = defaultdict(set)
            for position, cell in enumerate(self._cells):
                for name in spellings(axis, cell):
                    positions[name].add(position)
        return self._axes[axis]

    def matching(self, rule: Rule) -> set[int]:
        """The positions of the cells that the rule matches."""
        groups = []
        for axis, values in rule.values.items():
            sets = [self._positions(axis)[value] for value in values]
            groups.append(sets[0] if len(sets) == 1 else set().union(*sets))
        return set.intersection(*sorted(groups, key=len))
