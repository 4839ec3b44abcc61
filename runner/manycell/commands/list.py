"""`manycell list`."""

import json
from collections.abc import Sequence

import msgspec

from manycell.commands.invocation import Invocation
from manycell.config.selectors import select_cells


def main(call: Invocation, selectors: Sequence[str], pruned: bool, as_json: bool) -> None:
    cells = select_cells(call.matrix(), selectors, pruned=pruned)
    if as_json:
        call.console.print_out(json.dumps(msgspec.to_builtins(cells)))
    elif cells:
        notes = (f"  (pruned: {cell.pruned})" if cell.pruned else "" for cell in cells)
        call.console.print_out(
            "\n".join(cell.id + note for cell, note in zip(cells, notes, strict=True))
        )
