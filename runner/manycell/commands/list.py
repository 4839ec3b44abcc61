"""`manycell list` prints the cells of the matrix."""

import json

import msgspec
from msgspec import Struct

from manycell.axes import Cell
from manycell.commands.invocation import Invocation
from manycell.config.selectors import select_cells


class ListOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell list`."""

    selectors: tuple[str, ...]
    include_pruned: bool
    as_json: bool


def main(invocation: Invocation, options: ListOptions) -> None:
    """Print the selected cells, one on each line or as JSON."""
    matrix = invocation.load_matrix()
    cells = select_cells(matrix, options.selectors, pruned=options.include_pruned)
    if options.as_json:
        invocation.console.print_out(json.dumps(msgspec.to_builtins(cells)))
    elif cells:
        invocation.console.print_out("\n".join(_format_cell(cell) for cell in cells))


def _format_cell(cell: Cell) -> str:
    if cell.pruned:
        return f"{cell.id}  (pruned: {cell.pruned})"
    return cell.id
