"""Telling whether a cell's build has compiled a file, or has only copied or unpacked it."""

import filecmp
import os
from functools import cached_property
from pathlib import Path

from manycell.artifacts.marks import find_compiler_marks
from manycell.builders.environment import BuildEnvironment
from manycell.driver.command_line import C_AND_CXX_ENDINGS, FORTRAN_ENDINGS
from manycell.driver.fingerprints import take_fingerprint
from manycell.driver.link_log import UntaggedFile
from manycell.host.compilers import is_installed

_ASSEMBLY_ENDINGS = (".s", ".S")


class Ownership:
    """Knows the project's code from the ready-made binaries that a build may use."""

    def __init__(
        self, build: BuildEnvironment, assembly_sources: set[str], tags_fortran: bool
    ) -> None:
        """`assembly_sources` are those that have been compiled to assembly, and so have no tag.

        Fortran sources count only with `tags_fortran`.
        """
        self._build = build
        self._folders = build.folders
        self._assembly_sources = assembly_sources
        self._ignored_endings = () if tags_fortran else FORTRAN_ENDINGS

    def list_projects_sources(self, file: UntaggedFile) -> list[str]:
        """Return those of a file's sources that the build has compiled, if they are most of all."""
        names = [name for name in file.sources if not name.endswith(self._ignored_endings)]
        sources = list(filter(self.is_users_source, names))
        # A package of other people may bring both binaries and sources.
        if len(sources) < len(names) and self.is_from_hosts_compilers(file):
            sources += filter(self._is_generated_source, names)
        # A ready-made library of other people may well have some sources of the same names.
        if len(sources) <= len(names) / 2 or self.is_ready_made(Path(file.path)):
            return []
        return sources

    def is_from_hosts_compilers(self, file: UntaggedFile) -> bool:
        """Return whether a file has the mark of a compiler on PATH, with its vendor's revision."""
        return any(
            is_installed(mark.family, mark.version, text, self._build.platform.triple)
            for text in file.comment.split("\0")
            for mark in find_compiler_marks(text)
        )

    def is_users_source(self, name: str) -> bool:
        """Return whether the project has a source of this base name, and compiles it directly."""
        names = self._folders.snapshot.names_by_base_name
        if (
            name not in names
            or name in self._assembly_sources
            or name.endswith(self._ignored_endings)
        ):
            return False
        # Assembly that the project keeps may still name the source that it was once made from.
        stem = os.path.splitext(name)[0]
        return not any(stem + ending in names for ending in _ASSEMBLY_ENDINGS)

    def is_ready_made(self, path: Path) -> bool:
        """Return whether the project or a tool brings a file, or it is older than the cell."""
        library_folders = [*self._build.compilers.libraries, *self._build.deps.libraries]
        if any(_is_copy(path, folder / path.name) for folder in library_folders):
            return True
        if not path.exists():
            # The build has deleted its copy again.
            return path.name in self._folders.snapshot.names_by_base_name
        status = path.stat()
        if status.st_mtime_ns < self._folders.find_creation_time():
            return True
        for name, file in self._folders.snapshot.files.items():
            is_similar = file.size == status.st_size or os.path.basename(name) == path.name
            if is_similar and not file.may_be_stale and _is_copy(path, self._folders.copy / name):
                return True
        return False

    def _is_generated_source(self, name: str) -> bool:
        if name in self._folders.snapshot.names_by_base_name or name in self._assembly_sources:
            return False
        return name in self._generated_sources

    @cached_property
    def _generated_sources(self) -> set[str]:
        names = (file.name for file in self._folders.walk_generated_files())
        return {name for name in names if name.endswith(C_AND_CXX_ENDINGS)}


def _is_copy(path: Path, original: Path) -> bool:
    """Return whether two files are equal, or are binaries with the same code."""
    if not path.is_file() or not original.is_file():
        return False
    if filecmp.cmp(path, original, shallow=False):
        return True
    fingerprint = take_fingerprint(original)
    return fingerprint is not None and fingerprint == take_fingerprint(path)
