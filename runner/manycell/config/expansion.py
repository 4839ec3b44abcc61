"""Expanding the `matrix:` section into cells.

The cells are the product of the axes, minus `exclude` and what cannot exist, plus `include`.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from manycell.axes import Cell, append_axes_hash, resolve_cell
from manycell.config.grid import Grid
from manycell.config.rules import CellIndex, Rule
from manycell.platforms.platform import Platform
from manycell.system.errors import MatrixError


class GridExpansion(NamedTuple):
    """The result of expanding a grid."""

    cells: list[Cell]
    """Every cell in order, including the pruned ones."""
    warnings: list[str]


class _CellKey(NamedTuple):
    """What two cells have in common if one is a duplicate of the other."""

    values: tuple[tuple[str, str], ...]
    pruned_id: str | None
    """The id of a pruned cell, which is listed under each of its ids. None for a cell that runs."""


def expand_grid(grid: Grid, host: Platform, file: str) -> GridExpansion:
    """Return the cells of a grid. Errors and warnings call the matrix file `file`."""
    # The product of no axes is one default cell. A file that only lists its cells does not want it.
    has_only_includes = bool(grid.include) and not grid.axes
    product = [] if has_only_includes else list(_generate_cells(grid.axes, grid, host))

    warnings = []
    index = CellIndex(product)
    for rule in grid.exclude:
        positions = index.find_positions(rule)
        if not positions:
            warnings.append(f"{file}:{rule.line}: this `exclude` matches no cell.")
        for position in positions:
            product[position] = _mark_excluded(product[position], rule)

    included = _list_included_cells(grid, host, file)
    cells = _make_ids_unique(_drop_duplicates(product + included))
    return GridExpansion(cells, warnings)


def _generate_cells(
    axes: Mapping[str, Sequence[str]], grid: Grid, host: Platform
) -> Iterator[Cell]:
    """Yield a cell for each combination of the values of `axes`.

    A user axis of the grid that `axes` lacks has its first value. If only `include` names it, the
    cells do not have it.
    """
    user_defaults = {}
    for name in grid.user_axes:
        possible_values = grid.axes.get(name) or axes.get(name)
        if possible_values:
            user_defaults[name] = possible_values[0]
    for values in itertools.product(*axes.values()):
        given = dict(zip(axes, values, strict=True))
        yield resolve_cell(given, host, user_defaults)


def _mark_excluded(cell: Cell, rule: Rule) -> Cell:
    """Return a cell as pruned by an `exclude` rule, unless it has an earlier reason."""
    if cell.pruned:
        return cell
    return Cell(cell.id, cell.axes, pruned=f"excluded on line {rule.line}")


def _list_included_cells(grid: Grid, host: Platform, file: str) -> list[Cell]:
    """Return the cells of `include`. It is an error to include one that cannot exist."""
    cells = []
    for rule in grid.include:
        for cell in _generate_cells(rule.values, grid, host):
            if cell.pruned:
                message = f"{cell.id} cannot exist: {cell.pruned}. Change or remove it."
                raise MatrixError(file, rule.line, message)
            cells.append(cell)
    return cells


def _drop_duplicates(cells: list[Cell]) -> list[Cell]:
    """Return the cells without those that repeat the values of an earlier one."""
    cells_by_key: dict[_CellKey, Cell] = {}
    for cell in cells:
        values = tuple(cell.axes.items())
        key_if_pruned = _CellKey(values, pruned_id=cell.id)
        key_if_run = _CellKey(values, pruned_id=None)
        if cell.pruned:
            cells_by_key.setdefault(key_if_pruned, cell)
        elif key_if_run not in cells_by_key:
            # A cell that was excluded and is now included is no longer listed as pruned.
            cells_by_key.pop(key_if_pruned, None)
            cells_by_key[key_if_run] = cell
    return list(cells_by_key.values())


def _make_ids_unique(cells: list[Cell]) -> list[Cell]:
    """Append a hash to each id that several running cells share, if letter case is ignored."""
    id_counts = Counter(cell.id.lower() for cell in cells if not cell.pruned)
    unique_cells = []
    for cell in cells:
        if id_counts[cell.id.lower()] > 1:
            unique_cells.append(Cell(append_axes_hash(cell.id, cell.axes), cell.axes, cell.pruned))
        else:
            unique_cells.append(cell)
    return unique_cells
