"""Choosing cells on the command line: by id, by glob, or by `axis=value[,axis=value]`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from manycell.axes import Cell, parse_axis_value, resolve_cell
from manycell.config.file import Matrix
from manycell.config.grid import Grid
from manycell.config.rules import CellIndex, Rule
from manycell.system.errors import UsageError, suggest_choice

_MAX_IDS_TO_SUGGEST = 2000
"""Among how many ids a similar one is looked for. Comparing with all could take very long."""


def select_cells(matrix: Matrix, selectors: Sequence[str], *, pruned: bool = False) -> list[Cell]:
    """Return the cells that any of the selectors matches, in the matrix's order.

    Without selectors, all cells are chosen. Pruned cells count only if `pruned` is true. It is an
    error if a selector matches no cell that counts.
    """
    all_cells = matrix.all_cells
    if not selectors:
        return list(all_cells) if pruned else matrix.cells

    index = CellIndex(all_cells)
    positions_by_id = {cell.id.lower(): position for position, cell in enumerate(all_cells)}
    chosen: set[int] = set()
    for selector in selectors:
        if "=" in selector:
            matched = index.find_positions(_parse_rule(selector, matrix.grid))
        else:
            matched = _match_ids(selector.lower(), positions_by_id)

        usable = {position for position in matched if pruned or not all_cells[position].pruned}
        if not usable:
            first_pruned_match = all_cells[min(matched)] if matched else None
            raise _explain_no_match(selector, matrix, first_pruned_match)
        chosen |= usable
    return [all_cells[position] for position in sorted(chosen)]


def _match_ids(pattern: str, positions_by_id: dict[str, int]) -> set[int]:
    """Return the position of the cell with exactly this id, or else of all that match as a glob."""
    if pattern in positions_by_id:
        return {positions_by_id[pattern]}
    return {
        position for cell_id, position in positions_by_id.items() if fnmatchcase(cell_id, pattern)
    }


def _parse_rule(selector: str, grid: Grid) -> Rule:
    """Return the rule that a selector such as `os=linux,bits=32` stands for."""
    values_by_axis: dict[str, list[str]] = {}
    for part in selector.split(","):
        if "=" not in part:
            raise UsageError(f"'{part}' in '{selector}' is not axis=value. Repeat the axis's name.")
        axis_name, _, text = part.strip().partition("=")
        if axis_name not in grid.known_axes:
            advice = suggest_choice(axis_name, grid.known_axes)
            raise UsageError(f"'{selector}' names no axis '{axis_name}'. {advice}")
        try:
            value = parse_axis_value(axis_name, text, grid.named_compilers)
        except ValueError as error:
            raise UsageError(f"in '{selector}': {error}") from None
        values_by_axis.setdefault(axis_name, []).append(value)
    return Rule(values_by_axis)


def _explain_no_match(selector: str, matrix: Matrix, pruned_match: Cell | None) -> UsageError:
    """Return the error for a selector that matches no cell, or only pruned ones."""
    pruned_cell = pruned_match or _parse_impossible_id(selector, matrix)
    if pruned_cell:
        return UsageError(
            f"'{selector}' selects no cell that can run; "
            f"{pruned_cell.id} is pruned: {pruned_cell.pruned}. "
            "`manycell list` shows the cells."
        )
    cell_ids = [cell.id for cell in matrix.cells[:_MAX_IDS_TO_SUGGEST]]
    advice = suggest_choice(selector, cell_ids)
    return UsageError(f"'{selector}' matches no cell of {matrix.path.name}. {advice}")


def _parse_impossible_id(cell_id: str, matrix: Matrix) -> Cell | None:
    """Return the cell that an id such as `linux-64-msvc` spells, if no such cell can exist.

    The cell need not be in the matrix. Only the form `os-bits-compiler[-cudaX.Y]` is understood.
    """
    platform_part, _, cuda = cell_id.partition("-cuda")
    try:
        os_name, bits, compiler = platform_part.split("-", 2)
        given = {
            "os": parse_axis_value("os", os_name),
            "bits": parse_axis_value("bits", bits),
            "compiler": parse_axis_value("compiler", compiler),
            "cuda": parse_axis_value("cuda", cuda),
        }
    except ValueError:
        return None
    cell = resolve_cell(given, matrix.host, user_defaults={})
    return cell if cell.pruned else None
