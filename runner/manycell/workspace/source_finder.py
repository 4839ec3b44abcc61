"""Finding the source file that a compiler's message or a binary's debug information names."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from manycell.system import trees
from manycell.workspace import file_kinds
from manycell.workspace.folders import CellFolders, format_relative_path


class SourceFinder:
    """A search among one cell's sources: the user's, and those that the build has generated."""

    def __init__(self, folders: CellFolders) -> None:
        self._folders = folders

    def find(self, name: str) -> str:
        """Return the path of the source with this name, relative to the matrix file.

        Return an empty string if the file is not the project's, as for a system header.
        """
        path = Path(os.path.normpath(name))
        for candidate in self._list_candidates(path):
            if not _is_source_file(candidate):
                continue
            if self._folders.is_users_file(candidate):
                return self._folders.format_path_for_user(candidate)
            return format_relative_path(candidate, self._folders.users_project)
        return ""

    def _list_candidates(self, path: Path) -> Iterator[Path]:
        """Yield the files in the cell that a path may stand for, the likeliest first."""
        if path.is_absolute():
            return self._list_candidates_for_absolute(path)
        return self._list_candidates_for_relative(path)

    def _list_candidates_for_absolute(self, path: Path) -> Iterator[Path]:
        folders = self._folders
        path_in_cell = path if path.is_relative_to(folders.work) else folders.find_copy(path)
        if path_in_cell.is_relative_to(folders.copy) or path_in_cell.is_relative_to(
            folders.build_tree
        ):
            yield path_in_cell

    def _list_candidates_for_relative(self, path: Path) -> Iterator[Path]:
        folders = self._folders
        for working_folder in (folders.source, folders.build_tree):
            candidate = Path(os.path.normpath(working_folder / path))
            if folders.is_users_file(candidate):
                yield candidate

        # The compiler may have run in any folder, so any file whose path ends alike may be meant.
        last_parts = tuple(part for part in path.parts if part != "..")
        for candidate in self._list_files_named(path.name):
            if candidate.parts[-len(last_parts) :] == last_parts:
                yield candidate

    def _list_files_named(self, base_name: str) -> Iterator[Path]:
        """Yield the user's files with this base name, and then any others that the build has."""
        folders = self._folders
        names = folders.snapshot.names_by_base_name.get(base_name, [])
        users_files = [folders.copy / name for name in names]
        yield from (file for file in users_files if file.is_relative_to(folders.source))
        yield from (file for file in users_files if not file.is_relative_to(folders.source))
        yield from self._build_files_by_base_name[base_name]

    @cached_property
    def _build_files_by_base_name(self) -> dict[str, list[Path]]:
        """All files in the source and build folders, including those that Cython has generated."""
        files_by_base_name = defaultdict(list)
        for folder in (self._folders.source, self._folders.build_tree):
            for file in trees.walk_files(folder):
                files_by_base_name[file.name].append(file)
        return files_by_base_name


def _is_source_file(file: Path) -> bool:
    has_source_suffix = file_kinds.is_source(file.name) or file.suffix == ".pyx"
    return has_source_suffix and os.path.isfile(file)
