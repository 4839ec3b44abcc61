"""Which cells failed when they last ran, however many runs ago that was."""

from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.engine.plan import WORK
from manycell.model.results import Run
from manycell.system.files import write_atomic

FORMAT = 1


class _Failed(msgspec.Struct):
    format: int
    cells: set[str]


def _file(matrix_file: Path) -> Path:
    return matrix_file.parent / WORK / f"{matrix_file.name}.failed.json"


def read(matrix_file: Path) -> set[str]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_file(matrix_file).read_bytes(), type=_Failed).cells
    return set()


def update(matrix_file: Path, run: Run) -> None:
    """A run of only some tests clears no cell: it may have left out the one that failed."""
    whole = not (run.selection or run.build_only)
    cleared = {cell.id for cell in run.cells if whole and cell.finished}
    cells = read(matrix_file) - cleared | {cell.id for cell in run.cells if cell.status == "failed"}
    if any(finding.kind == "agreement" for finding in run.findings):
        # Alone, an outvoted cell would pass.
        cells |= {cell.id for cell in run.cells if any(test.agreements for test in cell.tests)}
    write_atomic(
        _file(matrix_file), msgspec.json.encode(_Failed(FORMAT, cells), order="deterministic")
    )
