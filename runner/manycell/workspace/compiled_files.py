"""The user's compiled files in a cell's copy, none of which may decide a verdict unnoticed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from manycell.system import trees
from manycell.system.words import some
from manycell.workspace.folders import CellFolders

_VENDORED = (
    "the cells use {} as you have compiled it. Without git, nothing tells a vendored library from "
    "a leftover. Name it in `build: include` or in `build: exclude`."
)
_NAMESAKES = (
    "the project has a compiled {}, and the cell builds one of that name elsewhere. A test that "
    "uses the project's does not test the cell. Take it out of git, or out of `build: include`."
)


def drop_leftover_libraries(folders: CellFolders, built: Sequence[Path]) -> None:
    """Delete each library that looked vendored, if the cell has built one of its name elsewhere."""
    stems = {file.name.partition(".")[0] for file in built}
    for file in _list_vendored(folders, built):
        if file.name.partition(".")[0] in stems:
            file.unlink()


def list_warnings(folders: CellFolders, built: Sequence[Path]) -> Iterator[str]:
    """Yield warnings of the user's compiled files that a test could take for the cell's."""
    vendored = _list_vendored(folders, built)
    if vendored:
        yield _VENDORED.format(some(list(map(folders.name_for_user, vendored)), 3))
    by_base_name = folders.snapshot.by_base_name
    namesakes = [folders.copy / name for file in built for name in by_base_name.get(file.name, ())]
    namesakes = [file for file in namesakes if file not in built and trees.is_compiled(file)]
    if namesakes:
        yield _NAMESAKES.format(some(list(map(folders.name_for_user, namesakes)), 3))


def _list_vendored(folders: CellFolders, built: Sequence[Path]) -> list[Path]:
    files = (folders.copy / name for name in folders.snapshot.vendored)
    return [file for file in files if file not in built and file.is_file()]
