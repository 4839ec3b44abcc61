"""The product of the axes, minus `exclude` and what cannot exist, plus `include`."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from manycell.axes import Cell, resolve, with_suffix
from manycell.config.grid import Grid
from manycell.config.rules import Index
from manycell.platforms.platform import Platform
from manycell.system.errors import MatrixError


def expand(grid: Grid, host: Platform, file: str) -> tuple[list[Cell], list[str]]:
    """Every cell in order, the pruned ones too, and the warnings."""
    only_includes = grid.include and not grid.axes
    product = [] if only_includes else list(_product(grid.axes, grid, host))
    warnings = []
    index = Index(product)
    for rule in grid.exclude:
        if not (positions := index.matching(rule)):
            warnings.append(f"{file}:{rule.line}: this `exclude` matches no cell.")
        for position in positions:
            if not (cell := product[position]).pruned:
                product[position] = Cell(cell.id, cell.axes, f"excluded on line {rule.line}")
    included = []
    for rule in grid.include:
        for cell in _product(rule.values, grid, host):
            if cell.pruned:
                raise MatrixError(
                    file, rule.line, f"{cell.id} cannot exist: {cell.pruned}. Change or remove it."
                )
            included.append(cell)
    return _distinct([*product, *included]), warnings


def _product(axes: Mapping[str, Sequence[str]], grid: Grid, host: Platform) -> Iterator[Cell]:
    defaults = {name: grid.axes[name][0] for name in grid.user_axes}
    for values in itertools.product(*axes.values()):
        yield resolve(dict(zip(axes, values, strict=True)), host, defaults)


def _distinct(cells: list[Cell]) -> list[Cell]:
    """One cell for each set of axes, and one id for each cell even where letter case is ignored."""
    by_axes: dict[tuple[str, ...], Cell] = {}
    for cell in cells:
        key = tuple(cell.axes.values())
        if cell.pruned:
            by_axes.setdefault((*key, cell.id), cell)
        elif key not in by_axes:
            by_axes.pop((*key, cell.id), None)
            by_axes[key] = cell
    uses = Counter(cell.id.lower() for cell in by_axes.values() if not cell.pruned)
    for key, cell in by_axes.items():
        if uses[cell.id.lower()] > 1:
            by_axes[key] = Cell(with_suffix(cell.id, cell.axes), cell.axes, cell.pruned)
    return list(by_axes.values())
