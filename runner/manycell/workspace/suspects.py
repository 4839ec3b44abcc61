"""The files in a cell's copy that may be left over from a build on the host.

A test that uses such a file does not test the cell's own build. So each is either deleted, or the
user is warned about it.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from manycell.artifacts import magic
from manycell.system.words import abbreviate_list
from manycell.workspace.folders import CellFolders

_MAX_NAMES_SHOWN = 3


def drop_leftover_libraries(folders: CellFolders, built: Sequence[Path]) -> None:
    """Delete each library that looked vendored, if the cell has built one of the same name.

    `built` are the files that the cell's build has produced.
    """
    built_stems = {_strip_suffixes(file) for file in built}
    for library in _list_vendored_libraries(folders, built):
        if _strip_suffixes(library) in built_stems:
            library.unlink()


def list_leftover_warnings(folders: CellFolders, built: Sequence[Path]) -> Iterator[str]:
    """Yield warnings about the user's files that a test could take for the cell's own work.

    `built` are the files that the cell's build has produced.
    """
    mentioned = [Path(folders.snapshot.top, name) for name in folders.snapshot.mentioned]
    if mentioned:
        names = [os.path.relpath(path, folders.users_project) for path in mentioned]
        yield (
            f"the cells get your {abbreviate_list(names, _MAX_NAMES_SHOWN)}, which git ignores, "
            "because the matrix file has its path. If a build or a test makes it, name it in "
            "`build: exclude`, and otherwise in `build: include`."
        )

    vendored = _list_vendored_libraries(folders, built)
    if vendored:
        yield (
            f"the cells use {_format_files(folders, vendored)} as you have compiled it. Without "
            "git, nothing tells a vendored library from a leftover. Name it in `build: include` "
            "or in `build: exclude`."
        )

    namesakes = _list_compiled_namesakes(folders, built)
    if namesakes:
        yield (
            f"the project has a compiled {_format_files(folders, namesakes)}, and the cell builds "
            "one of that name elsewhere. A test that uses the project's does not test the cell. "
            "Name it in `build: exclude`."
        )


def _list_vendored_libraries(folders: CellFolders, built: Sequence[Path]) -> list[Path]:
    """Return the libraries that looked vendored and that the build has not replaced or deleted."""
    libraries = [folders.copy / name for name in folders.snapshot.vendored]
    return [library for library in libraries if library not in built and library.is_file()]


def _list_compiled_namesakes(folders: CellFolders, built: Sequence[Path]) -> list[Path]:
    """Return the user's binaries that have the same base name as one of the built files."""
    namesakes = []
    for built_file in built:
        for name in folders.snapshot.names_by_base_name.get(built_file.name, []):
            users_file = folders.copy / name
            if users_file not in built and magic.is_compiled(users_file):
                namesakes.append(users_file)
    return namesakes


def _strip_suffixes(file: Path) -> str:
    """Return a file's name up to the first dot, such as `libz` for `libz.so.1`."""
    return file.name.partition(".")[0]


def _format_files(folders: CellFolders, files: list[Path]) -> str:
    names = [folders.format_path_for_user(file) for file in files]
    return abbreviate_list(names, _MAX_NAMES_SHOWN)
