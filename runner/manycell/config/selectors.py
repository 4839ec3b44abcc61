"""Choosing cells on the command line: by id, by glob, or by `axis=value[,axis=value]`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from manycell.axes import AXES, Cell, parse, resolve
from manycell.config.file import Matrix
from manycell.config.rules import Index, Rule
from manycell.system.errors import UsageError, suggest


def select(matrix: Matrix, selectors: Sequence[str], *, pruned: bool = False) -> list[Cell]:
    """The union of the selectors, in the matrix's order. None selects everything."""
    cells = matrix.all_cells
    chosen = set() if selectors else set(range(len(cells)))
    index = Index(cells)
    by_id = {cell.id.lower(): n for n, cell in enumerate(cells)} if selectors else {}
    for selector in selectors:
        if "=" in selector:
            found = index.matching(_rule(selector, matrix))
        elif selector.lower() in by_id:
            found = {by_id[selector.lower()]}
        else:
            found = {n for name, n in by_id.items() if fnmatchcase(name, selector.lower())}
        if not any(pruned or not cells[n].pruned for n in found):
            raise _no_match(selector, matrix, [cells[n] for n in sorted(found)])
        chosen |= found
    return [cells[n] for n in sorted(chosen) if pruned or not cells[n].pruned]


def _rule(selector: str, matrix: Matrix) -> Rule:
    known = [*AXES, *matrix.grid.user_axes]
    values: dict[str, list[str]] = {}
    for part in selector.split(","):
        axis, equals, value = part.strip().partition("=")
        if not equals:
            raise UsageError(f"'{part}' in '{selector}' is not axis=value. Repeat the axis's name.")
        if axis not in known:
            raise UsageError(f"'{selector}' names no axis '{axis}'. {suggest(axis, known)}")
        try:
            values.setdefault(axis, []).append(parse(axis, value, matrix.grid.compilers))
        except ValueError as error:
            raise UsageError(f"in '{selector}': {error}") from None
    return Rule(values)


def _no_match(selector: str, matrix: Matrix, pruned: list[Cell]) -> UsageError:
    if cell := pruned[0] if pruned else _impossible(selector, matrix):
        return UsageError(
            f"'{selector}' selects no cell that can run; {cell.id} is pruned: {cell.pruned}. "
            "`manycell list` shows the cells."
        )
    advice = suggest(selector, [cell.id for cell in matrix.cells[:2000]])
    return UsageError(f"'{selector}' matches no cell of {matrix.path.name}. {advice}")


def _impossible(name: str, matrix: Matrix) -> Cell | None:
    """The cell that an id outside the matrix spells, if no such cell can exist."""
    start, _, cuda = name.partition("-cuda")
    try:
        parts = zip(("os", "bits", "compiler"), start.split("-", 2), strict=True)
        given = {axis: parse(axis, value) for axis, value in [*parts, ("cuda", cuda)]}
    except ValueError:
        return None
    cell = resolve(given, matrix.host, {})
    return cell if cell.pruned else None
