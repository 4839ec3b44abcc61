"""The files in a cell's copy that may be leftovers. None may decide a verdict unnoticed."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from manycell.artifacts import magic
from manycell.system.words import some
from manycell.workspace.folders import CellFolders

_VENDORED = (
    "the cells use {} as you have compiled it. Without git, nothing tells a vendored library from "
    "a leftover. Name it in `build: include` or in `build: exclude`."
)
_MENTIONED = (
    "the cells get your {}, which git ignores, because the matrix file has its path. If a build "
    "or a test makes it, name it in `build: exclude`, and otherwise in `build: include`."
)
_NAMESAKES = (
    "the project has a compiled {}, and the cell builds one of that name elsewhere. A test that "
    "uses the project's does not test the cell. Name it in `build: exclude`."
)


def drop_leftover_libraries(folders: CellFolders, built: Sequence[Path]) -> None:
    """Delete each library that looked vendored, if the cell has built one of its name elsewhere."""
    stems = {file.name.partition(".")[0] for file in built}
    for file in _list_vendored(folders, built):
        if file.name.partition(".")[0] in stems:
            file.unlink()


def list_warnings(folders: CellFolders, built: Sequence[Path]) -> Iterator[str]:
    """Yield warnings of the user's files that a test could take for the cell's own work."""
    top = folders.snapshot.top
    mentioned = [Path(top, name) for name in folders.snapshot.mentioned]
    if mentioned:
        names = [os.path.relpath(path, folders.users_project) for path in mentioned]
        yield _MENTIONED.format(some(names, 3))
    vendored = _list_vendored(folders, built)
    if vendored:
        yield _VENDORED.format(some(list(map(folders.name_for_user, vendored)), 3))
    by_base_name = folders.snapshot.by_base_name
    namesakes = [folders.copy / name for file in built for name in by_base_name.get(file.name, ())]
    namesakes = [file for file in namesakes if file not in built and magic.is_compiled(file)]
    if namesakes:
        yield _NAMESAKES.format(some(list(map(folders.name_for_user, namesakes)), 3))


def _list_vendored(folders: CellFolders, built: Sequence[Path]) -> list[Path]:
    files = (folders.copy / name for name in folders.snapshot.vendored)
    return [file for file in files if file not in built and file.is_file()]
