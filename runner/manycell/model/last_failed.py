"""The file that remembers which cells failed when they last ran, however many runs ago that was."""

from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.model.results import CellResult, Run
from manycell.system.files import write_atomic

_FORMAT = 1


class _LastFailedFile(Struct):
    """The content of the file."""

    format: int
    """The version of this structure."""
    cells: set[str]
    """The ids of the cells that have failed, and have not been cleared since."""


def read_failed_cell_ids(file: Path) -> set[str]:
    """Return the ids of the failed cells. A file that is missing or damaged has none."""
    try:
        content = msgspec.json.decode(file.read_bytes(), type=_LastFailedFile)
    except (OSError, msgspec.DecodeError):
        return set()
    return content.cells


def update_failed_cell_ids(file: Path, run: Run) -> None:
    """Add the cells that have failed in a run, and remove the others that it has finished."""
    cell_ids = read_failed_cell_ids(file)

    # A run of only some tests clears no cell: it may have left out the test that failed.
    has_run_all_tests = not run.selection and not run.build_only
    if has_run_all_tests:
        cell_ids -= {result.id for result in run.cells if result.finished}
    cell_ids |= {result.id for result in run.cells if result.status == "failed"}

    # A cell that was outvoted in `cell.agree` would pass if it ran again without the others.
    if any(finding.kind == "agreement" for finding in run.findings):
        cell_ids |= {result.id for result in run.cells if _has_values_to_compare(result)}

    content = _LastFailedFile(format=_FORMAT, cells=cell_ids)
    write_atomic(file, msgspec.json.encode(content, order="deterministic"))


def _has_values_to_compare(result: CellResult) -> bool:
    return any(test.agreements for test in result.tests)
