"""The mark that a cell's binaries leave when they start. See `instruments.run_marker`."""

from pathlib import Path

from manycell.driver.installation import is_driver_available
from manycell.model.results import Conclusion
from manycell.workspace.folders import CellFolders


def get_mark(folders: CellFolders) -> Path:
    """Return the mark's path. The build's own mark is restored before each suite."""
    return folders.build_tree / "manycell-ran"


def take_mark(folders: CellFolders) -> bool:
    """Remove the mark, and return whether it was there. Without a driver, make's word counts."""
    try:
        get_mark(folders).rmdir()
    except FileNotFoundError:
        return not is_driver_available()
    return True


def conclude_without_code(commands: str) -> Conclusion:
    """Return the status of a suite whose commands have passed, and have left no mark."""
    return Conclusion(
        "partial",
        f"neither {commands} nor the build was seen to run or load the cell's code; "
        "name the target that runs the tests in `args`, or use a `command` suite",
    )
