"""The mark that a cell's binaries leave when they start. See `instruments.run_marker`."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from manycell.artifacts.headers import walk_loadable_binaries
from manycell.model.results import Conclusion
from manycell.system.files import map_file
from manycell.workspace.folders import CellFolders

VARIABLE = "MANYCELL_RAN"
"""The variable that tells the binaries where to leave the mark."""
_BUILD_SYSTEMS_OWN_FOLDER = "CMakeFiles"


def get_mark(folders: CellFolders) -> Path:
    """Return the mark's path. The build's own mark is restored before each suite."""
    return folders.build_tree / "manycell-ran"


def take_mark(folders: CellFolders) -> bool:
    """Remove the mark, and return whether it was there."""
    try:
        get_mark(folders).rmdir()
    except FileNotFoundError:
        return False
    return True


def may_have_run_code(folders: CellFolders, env: Mapping[str, str]) -> bool:
    """Return whether there is a mark, or its absence says nothing."""
    return VARIABLE not in env or get_mark(folders).exists() or has_unmarked_binary(folders)


def has_unmarked_binary(folders: CellFolders) -> bool:
    """Return whether the cell has made a binary that leaves no mark, as one that `ld` links."""
    return any(not _has_marker(file) for file in _walk_built_binaries(folders))


def conclude_without_code(commands: str) -> Conclusion:
    """Return the status of a suite whose commands have passed, and have tested nothing."""
    return Conclusion(
        "partial",
        f"neither {commands} nor the build ran or loaded the cell's code; "
        "name the target that runs the tests in `args`",
    )


def _walk_built_binaries(folders: CellFolders) -> Iterator[Path]:
    for file in walk_loadable_binaries([folders.copy_area, folders.build_tree]):
        if _BUILD_SYSTEMS_OWN_FOLDER not in file.parts and not folders.is_users_file(file):
            yield file


def _has_marker(file: Path) -> bool:
    with map_file(file) as data:
        return any(data.find(VARIABLE.encode(encoding)) >= 0 for encoding in ("ascii", "utf-16-le"))
