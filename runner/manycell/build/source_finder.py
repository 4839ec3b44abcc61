"""Which of the project's files a compiler or its debug information names."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from manycell.build.environment import CellFolders
from manycell.system import trees
from manycell.system.files import survey


class SourceFinder:
    def __init__(self, folders: CellFolders) -> None:
        self._folders = folders

    @cached_property
    def _sources(self) -> dict[str, list[Path]]:
        """By name. What the build has generated, as Cython does, comes last."""
        folders, named = self._folders, defaultdict(list)
        tops = dict.fromkeys([folders.source, folders.root])
        own = [file for top in tops for file in trees.walk(top)]
        for file in [*own, *(folders.tree / name for name in survey(folders.tree))]:
            if trees.is_source(file.name) or file.suffix == ".pyx":
                named[file.name].append(file)
        return named

    def find(self, name: str) -> str:
        """Relative to the matrix file. Empty for any other code."""
        folders, path = self._folders, Path(os.path.normpath(name))
        homes = folders.root, folders.source, folders.work
        if path.is_absolute() and not any(map(path.is_relative_to, homes)):
            return ""
        # Builds work in a copy, and name files from whatever folder they are in.
        ending, named = tuple(part for part in path.parts if part != ".."), self._sources[path.name]
        copy = Path(os.path.normpath(folders.tree / path))
        in_copy = (file for file in named if self._is_copied_to(file, copy))
        fitting = (file for file in named if file.parts[-len(ending) :] == ending)
        file = next(in_copy, None) or next(fitting, None)
        return Path(os.path.relpath(file, folders.root)).as_posix() if file else ""

    def _is_copied_to(self, file: Path, copy: Path) -> bool:
        """The longest such name wins, so that src/util.c is not taken for util.c."""
        top, work = self._folders.to_copy, self._folders.work
        if (
            not copy.is_relative_to(work)
            or file.is_relative_to(work)
            or not file.is_relative_to(top)
        ):
            return False
        endings = (Path(*copy.parts[start:]) for start in range(len(work.parts), len(copy.parts)))
        return next((top / end for end in endings if (top / end).is_file()), None) == file
