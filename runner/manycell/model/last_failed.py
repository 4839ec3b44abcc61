"""Which cells failed when they last ran, however many runs ago that was."""

from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.model.results import Run
from manycell.system.files import write_atomic

FORMAT = 1


class _Failed(msgspec.Struct):
    format: int
    cells: set[str]


def read(file: Path) -> set[str]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=_Failed).cells
    return set()


def update(file: Path, run: Run) -> None:
    """A run of only some tests clears no cell: it may have left out the one that failed."""
    whole = not (run.selection or run.build_only)
    cleared = {cell.id for cell in run.cells if whole and cell.finished}
    cells = read(file) - cleared | {cell.id for cell in run.cells if cell.status == "failed"}
    if any(finding.kind == "agreement" for finding in run.findings):
        # Alone, an outvoted cell would pass.
        cells |= {cell.id for cell in run.cells if any(test.agreements for test in cell.tests)}
    write_atomic(file, msgspec.json.encode(_Failed(FORMAT, cells), order="deterministic"))
