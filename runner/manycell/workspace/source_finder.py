"""Which of the project's files a compiler or its debug information names."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from manycell.system import trees
from manycell.workspace import file_kinds
from manycell.workspace.folders import CellFolders


class SourceFinder:
    def __init__(self, folders: CellFolders) -> None:
        self._folders = folders

    def find(self, name: str) -> str:
        """Return a file's path relative to the matrix file, or nothing for other people's code."""
        file = next(filter(_is_code, self._list_candidates(Path(os.path.normpath(name)))), None)
        if file is None:
            return ""
        if self._folders.is_users_file(file):
            return self._folders.name_for_user(file)
        return Path(os.path.relpath(file, self._folders.users_project)).as_posix()

    def _list_candidates(self, path: Path) -> Iterator[Path]:
        folders = self._folders
        if path.is_absolute():
            path = path if path.is_relative_to(folders.work) else folders.find_copy(path)
            if path.is_relative_to(folders.copy) or path.is_relative_to(folders.tree):
                yield path
            return
        places = [Path(os.path.normpath(place / path)) for place in (folders.source, folders.tree)]
        yield from filter(folders.is_users_file, places)
        # A build names files from whatever folder it is in.
        ending = tuple(part for part in path.parts if part != "..")
        own = [folders.copy / name for name in folders.snapshot.by_base_name.get(path.name, ())]
        own.sort(key=lambda file: not file.is_relative_to(folders.source))
        yield from (file for file in own if file.parts[-len(ending) :] == ending)
        yield from (file for file in self._built[path.name] if file.parts[-len(ending) :] == ending)

    @cached_property
    def _built(self) -> dict[str, list[Path]]:
        """The files where the build works, by name. They include what Cython has generated."""
        named = defaultdict(list)
        for folder in (self._folders.source, self._folders.tree):
            for file in trees.walk(folder):
                named[file.name].append(file)
        return named


def _is_code(file: Path) -> bool:
    return (file_kinds.is_source(file.name) or file.suffix == ".pyx") and os.path.isfile(file)
