"""A cell's folders, and the translation between paths in its copy and the user's paths."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from manycell.workspace.snapshot import FileList, Snapshot

_MAX_COPY_PATH_LENGTH = 200
"""The longest path for the copy. On Windows and Wine, no program starts in a path of 260."""
_PADDING_FOLDER = "_"
"""The name of a folder that exists only to add a level of depth."""
_PATH_SEPARATORS = ("/", "\\", "\\\\")
"""The separators in a program's output. A backslash is doubled in a quoted string."""
_MENTIONS_GIT = r"\bgit\b|GIT_EXECUTABLE|vcs_tag"


class CellFolders(Struct, frozen=True, dict=True, eq=False):
    """The folders of one cell, and the user's folders that they stand for."""

    snapshot: Snapshot
    users_project: Path
    """The folder of the matrix file."""
    users_source: Path
    """The folder that `build: source` names."""
    work: Path
    """The cell's own folder, which holds all of the folders below."""

    @cached_property
    def copy_area(self) -> Path:
        """The folder that stands for the root of the file system, and holds the copy."""
        return self.work / "src"

    @cached_property
    def copy(self) -> Path:
        """The copy of the snapshot's top folder.

        The copy lies as deep as the original, so a path that goes up from it stays in `copy_area`.
        The folders above it have short names. It keeps its own name where there is room, since
        some projects include their headers by that name.
        """
        top = Path(self.snapshot.top)
        parent = _add_padding(self.copy_area, levels=len(top.parents[:-1]))
        if len(str(parent / top.name)) > _MAX_COPY_PATH_LENGTH:
            return parent / _PADDING_FOLDER
        return parent / top.name

    @cached_property
    def project(self) -> Path:
        """The copy of the matrix file's folder, in which the tests start."""
        return self.find_copy(self.users_project)

    @cached_property
    def source(self) -> Path:
        """The copy of the folder to build."""
        return self.find_copy(self.users_source)

    @cached_property
    def build_tree(self) -> Path:
        """The build folder, which belongs to the build system.

        It lies as deep as a build folder inside the sources would, so that a path which goes up
        from it stays in the part of the cell's folder that is reset.
        """
        source_depth = len(self.source.relative_to(self.copy).parts)
        # One more level stands for the top folder, and one for the build folder itself.
        return _add_padding(self.work / "build", levels=source_depth + 2)

    @cached_property
    def lib(self) -> Path:
        """The folder in which the tests find the libraries that the cell has built."""
        return self.work / "lib"

    @cached_property
    def tmp(self) -> Path:
        """The cell's folder for temporary files."""
        return self.work / "tmp"

    @cached_property
    def home(self) -> Path:
        """The tests' home folder."""
        return self.work / "home"

    @property
    def all_files(self) -> FileList:
        """All files of the snapshot."""
        return self.snapshot.list_files(Path(self.snapshot.top))

    @property
    def project_files(self) -> FileList:
        """The files of the matrix file's folder, or of the folder to build if that lies outside."""
        if self.users_source.is_relative_to(self.users_project):
            return self.snapshot.list_files(self.users_project)
        return self.source_files

    @property
    def source_files(self) -> FileList:
        """The files of the folder to build."""
        return self.snapshot.list_files(self.users_source)

    def find_copy(self, path: Path) -> Path:
        """Return the copy of one of the user's paths. A path outside the snapshot is unchanged."""
        if not path.is_relative_to(self.snapshot.top):
            return path
        return self.copy / path.relative_to(self.snapshot.top)

    def find_original(self, path: Path) -> Path:
        """Return the user's path for a path in `copy_area`. Any other path is unchanged."""
        if not path.is_relative_to(self.copy_area):
            return path
        relative_path = os.path.relpath(path, self.copy)
        return Path(os.path.normpath(Path(self.snapshot.top, relative_path)))

    def is_users_file(self, path: Path) -> bool:
        """Return whether a path is the copy of one of the user's files, and not a build's work."""
        if not path.is_relative_to(self.copy):
            return False
        name = format_relative_path(path.resolve(), self.copy.resolve())
        return name in self.snapshot.files

    def find_creation_time(self) -> int:
        """Return when the copy and the build folder were first made, in nanoseconds."""
        # These two lie above the folders that a build writes in, and so keep their times.
        return min(top.stat().st_mtime_ns for top in (self.copy_area, self.work / "build"))

    def walk_generated_files(self) -> Iterator[Path]:
        """Yield the files that the build or the tests have made, outside `.git` and `home`."""
        for top in (self.copy_area, self.build_tree, self.lib, self.tmp):
            for folder, subfolders, names in os.walk(top):
                subfolders[:] = sorted(set(subfolders) - {".git"})
                place = format_relative_path(Path(folder), self.copy)
                prefix = "" if place == "." else f"{place}/"
                for name in sorted(names):
                    if prefix + name not in self.snapshot.files:
                        yield Path(folder, name)

    def format_path_for_user(self, path: Path) -> str:
        """Return a path as messages show it.

        The copy of one of the user's files is shown as the original. That, and any other path in
        the matrix file's folder, is shown relative to that folder.
        """
        if self.is_users_file(path):
            return format_relative_path(self.find_original(path), self.users_project)
        if path.is_relative_to(self.users_project):
            return path.relative_to(self.users_project).as_posix()
        return path.as_posix()

    def format_reported_path(self, name: str) -> str:
        """Return a file name from a tool's output as messages show it.

        The name may be relative to any of the folders in which tools run.
        """
        for folder in (self.source, self.build_tree, self.project):
            path = Path(os.path.normpath(folder / name))
            if os.path.exists(path):
                return self.format_path_for_user(path)
        return self.format_path_for_user(Path(name))

    @cached_property
    def users_spellings(self) -> dict[str, str]:
        """The user's path for each way in which a program may spell the copy or a parent of it."""
        users_top = Path(self.snapshot.users_top or self.snapshot.top)
        copied_folders = (self.copy, *self.copy.parents)
        users_folders = (users_top, *users_top.parents[:-1])

        posix_spellings = {}
        for copied_folder, users_folder in zip(copied_folders, users_folders, strict=False):
            if self.copy_area in copied_folder.parents:
                posix_spellings[copied_folder.as_posix()] = users_folder.as_posix()
        # Meson names the sources relative to the build folder.
        posix_spellings[format_relative_path(self.copy, self.build_tree)] = users_top.as_posix()

        spellings = {}
        for copied_path, users_path in posix_spellings.items():
            for separator in _PATH_SEPARATORS:
                spellings[copied_path.replace("/", separator)] = users_path.replace("/", separator)
        return spellings

    @cached_property
    def _copied_path_regex(self) -> re.Pattern[str]:
        longest_first = sorted(self.users_spellings, key=len, reverse=True)
        alternatives = "|".join(re.escape(spelling) for spelling in longest_first)
        # The lookahead keeps `/demo` from matching in `/demo-2` or `/demo.c`.
        return re.compile(rf"(?:{alternatives})(?![\w-]|\.\w)")

    def translate_to_users_paths(self, text: str) -> str:
        """Return a program's output with the user's paths in the place of the copy's."""
        return self._copied_path_regex.sub(lambda match: self.users_spellings[match[0]], text)

    def translate_to_copied_paths(self, text: str) -> str:
        """Return text from the matrix file with the copy's paths in the place of the user's."""
        for scanned in self.snapshot.scanned:
            users_path = Path(scanned)
            text = _replace_path(text, users_path, self.find_copy(users_path))
        return text

    def describe_git_state(self) -> dict[str, str]:
        """Return the signatures of the repositories if a build script uses git, or else nothing.

        The signatures change with each commit or tag, on which such a build's version may depend.
        """
        repositories = self.snapshot.repositories
        if repositories and self.all_files.has_script_matching(_MENTIONS_GIT):
            return repositories
        return {}


def format_relative_path(path: Path, folder: Path) -> str:
    """Return a path relative to a folder, with forward slashes. It may start with `..`."""
    return Path(os.path.relpath(path, folder)).as_posix()


def _add_padding(folder: Path, levels: int) -> Path:
    """Return a path that lies this many levels below a folder."""
    for _ in range(levels):
        folder = folder / _PADDING_FOLDER
    return folder


def _replace_path(text: str, old_path: Path, new_path: Path) -> str:
    """Replace a path in a text, except in a longer name or where it leads on into `.manycell`."""
    pattern = rf"(?<![\w.-]){re.escape(old_path.as_posix())}(?![\w.-]|/\.manycell/)"
    return re.sub(pattern, lambda match: new_path.as_posix(), text)
