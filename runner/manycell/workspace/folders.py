"""A cell's folders, and the way from a path in its copy back to the user's."""

import os
import re
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from manycell.workspace.snapshot import FileList, Snapshot

_LONGEST_PATH = 200
"""On Windows and under Wine, no program starts in a folder whose path has 260 characters."""


class CellFolders(Struct, frozen=True, dict=True, eq=False):
    """The folders of one cell, and the user's folders that they stand for."""

    snapshot: Snapshot
    users_project: Path
    """The folder of the matrix file."""
    users_source: Path
    """The folder that `build: source` names."""
    work: Path
    """The cell's own folder, which holds all of the following."""

    @cached_property
    def copy_area(self) -> Path:
        """What stands for the top of the file system."""
        return self.work / "src"

    @cached_property
    def copy(self) -> Path:
        """The copy of the snapshot's top folder.

        It lies as deep as the original, so a path that goes up from it stays in `copy_area`.
        The folders above it have short names. It keeps its own name where there is room, since
        some projects include their headers by that.
        """
        top = Path(self.snapshot.top)
        above = self.copy_area.joinpath(*["_"] * len(top.parents[:-1]))
        has_room = len(str(above / top.name)) <= _LONGEST_PATH
        return above / (top.name if has_room else "_")

    @cached_property
    def project(self) -> Path:
        """The copy of the matrix file's folder. Tests start here."""
        return self.find_copy(self.users_project)

    @cached_property
    def source(self) -> Path:
        """The copy of the folder to build."""
        return self.find_copy(self.users_source)

    @cached_property
    def tree(self) -> Path:
        """The build system's own folder.

        It lies as deep as one in the source folder would, so that a path which goes up from it
        stays in the part of the cell's folder that is reset.
        """
        levels = len(self.source.relative_to(self.copy).parts) + 2
        return self.work.joinpath("build", *["_"] * levels)

    @cached_property
    def lib(self) -> Path:
        return self.work / "lib"

    @cached_property
    def tmp(self) -> Path:
        return self.work / "tmp"

    @cached_property
    def home(self) -> Path:
        """The tests' `HOME`."""
        return self.work / "home"

    @property
    def all_files(self) -> FileList:
        return self.snapshot.list_files(Path(self.snapshot.top))

    @property
    def project_files(self) -> FileList:
        """The files of the matrix file's folder, or of the folder to build if that lies outside."""
        is_inside = self.users_source.is_relative_to(self.users_project)
        return self.snapshot.list_files(self.users_project) if is_inside else self.source_files

    @property
    def source_files(self) -> FileList:
        """The files of the folder to build."""
        return self.snapshot.list_files(self.users_source)

    def find_copy(self, path: Path) -> Path:
        """Return the copy of one of the user's paths. A path outside the snapshot is its own."""
        top = self.snapshot.top
        return self.copy / path.relative_to(top) if path.is_relative_to(top) else path

    def find_original(self, path: Path) -> Path:
        """Return the user's path for one in the copy or above it. Any other is its own."""
        if not path.is_relative_to(self.copy_area):
            return path
        return Path(os.path.normpath(Path(self.snapshot.top, os.path.relpath(path, self.copy))))

    def is_users_file(self, path: Path) -> bool:
        """Return whether a path is the copy of a file of the user's, and not the build's work."""
        if not path.is_relative_to(self.copy):
            return False
        name = Path(os.path.relpath(path.resolve(), self.copy.resolve())).as_posix()
        return name in self.snapshot.files

    def name_for_user(self, path: Path) -> str:
        """Return a path relative to the matrix file, if it is the project's or the cell's."""
        if self.is_users_file(path):
            return Path(os.path.relpath(self.find_original(path), self.users_project)).as_posix()
        if path.is_relative_to(self.users_project):
            return path.relative_to(self.users_project).as_posix()
        return path.as_posix()

    def shown(self, name: str) -> str:
        """Return the name for the user of a file as a tool has named it."""
        for place in (self.source, self.tree, self.project):
            path = Path(os.path.normpath(place / name))
            if os.path.exists(path):
                return self.name_for_user(path)
        return self.name_for_user(Path(name))

    @cached_property
    def users_spellings(self) -> dict[str, str]:
        """The user's form of each way in which a program may spell the copy's path."""
        top = Path(self.snapshot.users_top or self.snapshot.top)
        folders = zip((self.copy, *self.copy.parents), (top, *top.parents[:-1]), strict=False)
        pairs = {
            copy.as_posix(): original.as_posix()
            for copy, original in folders
            if self.copy_area in copy.parents
        }
        # Meson names the sources relative to its own folder.
        pairs[Path(os.path.relpath(self.copy, self.tree)).as_posix()] = top.as_posix()
        return {
            copy.replace("/", separator): original.replace("/", separator)
            for copy, original in pairs.items()
            for separator in ("/", "\\", "\\\\")
        }

    @cached_property
    def _copy_pattern(self) -> re.Pattern[str]:
        spellings = sorted(self.users_spellings, key=len, reverse=True)
        return re.compile(rf"(?:{'|'.join(map(re.escape, spellings))})(?![\w-]|\.\w)")

    def with_users_paths(self, text: str) -> str:
        """Return a program's output with the user's paths in the place of the copy's."""
        return self._copy_pattern.sub(lambda found: self.users_spellings[found[0]], text)

    def with_copied_paths(self, text: str) -> str:
        """Return a line of the matrix file with the copy's path for each that the copy has."""
        for scanned in map(Path, self.snapshot.scanned):
            pattern = rf"(?<![\w.-]){re.escape(scanned.as_posix())}(?![\w.-]|/\.manycell/)"
            text = self.find_copy(scanned).as_posix().join(re.split(pattern, text))
        return text

    def describe_git_state(self) -> dict[str, str]:
        """Return what changes with a commit or a tag, if a build file speaks of git."""
        repositories = self.snapshot.repositories
        asks = repositories and self.all_files.scripts_mention(r"\bgit\b|GIT_EXECUTABLE|vcs_tag")
        return repositories if asks else {}
