"""Rules, by which `exclude`, `include`, `when` and the command line's selectors describe cells."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from manycell.axes import Cell, list_matching_values


class Rule(Struct, frozen=True):
    """A condition on cells: each axis that the rule names must have one of the listed values."""

    values: Mapping[str, Sequence[str]]
    """The accepted values, by the name of the axis."""
    line: int = 0
    """The rule's line in the matrix file, or 0 for a rule from the command line."""

    def matches(self, cell: Cell) -> bool:
        """Return whether a cell meets the condition."""
        for axis_name, accepted_values in self.values.items():
            if list_matching_values(axis_name, cell).isdisjoint(accepted_values):
                return False
        return True


class CellIndex:
    """An index that matches many rules against many cells without trying each rule on each cell."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells = cells
        self._indexes_by_axis: dict[str, dict[str, set[int]]] = {}

    def find_positions(self, rule: Rule) -> set[int]:
        """Return the positions in the list of the cells that a rule matches."""
        positions_per_axis = [
            self._find_positions_on_axis(axis_name, values)
            for axis_name, values in rule.values.items()
        ]
        # An intersection is quickest when it starts with the smallest set.
        positions_per_axis.sort(key=len)
        return set.intersection(*positions_per_axis)

    def _find_positions_on_axis(self, axis_name: str, values: Sequence[str]) -> set[int]:
        """Return the positions of the cells that match one of some values of an axis.

        The set may be part of the index, so the caller must not change it.
        """
        if axis_name not in self._indexes_by_axis:
            self._indexes_by_axis[axis_name] = self._build_axis_index(axis_name)
        positions_by_value = self._indexes_by_axis[axis_name]

        if len(values) == 1:
            # A union would copy the set, which for each of many rules is as slow as no index.
            return positions_by_value[values[0]]
        positions: set[int] = set()
        for value in values:
            positions |= positions_by_value[value]
        return positions

    def _build_axis_index(self, axis_name: str) -> dict[str, set[int]]:
        """Return the positions of the cells that each value of an axis matches."""
        positions_by_value = defaultdict(set)
        for position, cell in enumerate(self._cells):
            for value in list_matching_values(axis_name, cell):
                positions_by_value[value].add(position)
        return positions_by_value
