"""Finding the project's code that the cell's driver has not compiled, by its lack of a tag.

This needs nothing from the build's environment, and works for any compiler; see `driver.tags`.
"""

import filecmp
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import magic
from manycell.artifacts.headers import is_binary_for
from manycell.artifacts.marks import find_compiler_marks
from manycell.axes import COMPILER, SANITIZER
from manycell.driver import link_log
from manycell.driver.command_line import C_AND_CXX_ENDINGS
from manycell.driver.tags import TAG_SECTION
from manycell.pipeline.products import Provisioned
from manycell.system.files import map_file

UNKNOWN_COMPILER = "another compiler"
_C_FAMILY_SUFFIXES = (*C_AND_CXX_ENDINGS, ".pyx")
_ASSEMBLY_ENDINGS = (".s", ".S")


class ForeignCode(Struct, frozen=True):
    """A file with code of the project that lacks the cell's compiler or its flags."""

    file: str
    """The file's name."""
    source: str
    compiler: str
    """The path or the version of what has compiled it, as far as that is known."""


class Provenance:
    """Says where the code in a cell's binaries is from, as of the links that are logged so far."""

    def __init__(self, provisioned: Provisioned) -> None:
        self._provisioned = provisioned
        self._folders = provisioned.build.folders
        self._log = link_log.read_log(self._folders.build_tree)
        self._outputs = {entry.output for entry in self._log}
        self._assembly_sources = {name for entry in self._log for name in entry.assembly_sources}

    @property
    def log_length(self) -> int:
        """How many entries the log of links has."""
        return len(self._log)

    def list_linked_code(self, first_entry: int = 0) -> list[ForeignCode]:
        """Return the foreign code among the inputs of the driver's links, from one entry on."""
        found = []
        for entry in self._log[first_entry:]:
            for file in entry.untagged_inputs:
                if file.path not in self._outputs and not self._is_as_good_as_driver(file):
                    found += self._list_projects_code(file)
        return found

    def find_code_in(self, binary: Path) -> ForeignCode | None:
        """Return the foreign code of a program or a library that the driver has had no part in."""
        if os.path.realpath(binary) in self._outputs:
            return None
        if not magic.is_elf(binary) or _has_tag(binary):
            return None
        file = _describe_binary(binary)
        if self._is_as_good_as_driver(file) and self._is_for_cell(binary):
            return None
        return next(iter(self._list_projects_code(file)), None)

    def name_other_compilers(self, binaries: Sequence[Path]) -> str:
        """Return what has made a build's binaries, if the driver has had no part in any of them.

        This finds stripped binaries too, and those of any format. It is empty if all is well.
        """
        has_c_code = not self._folders.project_files.suffixes.isdisjoint(_C_FAMILY_SUFFIXES)
        if self._log or not binaries or not has_c_code:
            return ""
        # The members of a static library are judged when they are linked.
        if any(magic.is_archive(file) or _has_tag(file) for file in binaries):
            return ""
        files = [_describe_binary(binary) for binary in binaries if magic.is_elf(binary)]
        if not files:
            # In other formats, not every compiler leaves a mark.
            return UNKNOWN_COMPILER if needs_driver(self._provisioned) else ""
        if any(map(self._is_as_good_as_driver, files)):
            return ""
        return _name_compilers("\0".join(file.comment for file in files))

    def _list_projects_code(self, file: link_log.UntaggedFile) -> list[ForeignCode]:
        """Return a file as foreign code if it is made of the project's sources."""
        of_project = list(filter(self._is_projects_source, file.sources))
        # A ready-made library of other people may well have some sources of the same names.
        is_mostly_projects = len(of_project) > len(file.sources) / 2
        if not is_mostly_projects or self._is_copy_of_users_file(Path(file.path)):
            return []
        name = os.path.basename(file.path)
        return [ForeignCode(name, of_project[0], _name_compilers(file.comment))]

    def _is_projects_source(self, name: str) -> bool:
        names = self._folders.snapshot.names_by_base_name
        if name not in names or name in self._assembly_sources:
            return False
        # Assembly that the project keeps may still name the source that it was once made from.
        stem = os.path.splitext(name)[0]
        return not any(stem + ending in names for ending in _ASSEMBLY_ENDINGS)

    def _is_copy_of_users_file(self, path: Path) -> bool:
        """Return whether a file is one that the project ships, in its own place or in another."""
        if not path.exists():
            # The build has deleted its copy again.
            return path.name in self._folders.snapshot.names_by_base_name
        size = path.stat().st_size
        for name, file in self._folders.snapshot.files.items():
            shipped = self._folders.copy / name
            if file.size != size or file.may_be_stale or not shipped.exists():
                continue
            if filecmp.cmp(path, shipped, shallow=False):
                return True
        return False

    def _is_as_good_as_driver(self, file: link_log.UntaggedFile) -> bool:
        """Return whether code is from the cell's own compiler, and the driver would add nothing."""
        compiler = self._provisioned.plan.cell[COMPILER]
        return not _does_driver_change_code(self._provisioned) and any(
            mark.family == compiler.reported_family and compiler.accepts_version(mark.version)
            for mark in find_compiler_marks(file.comment)
        )

    def _is_for_cell(self, binary: Path) -> bool:
        return is_binary_for(binary, self._provisioned.build.platform)


def needs_driver(provisioned: Provisioned) -> bool:
    """Return whether a cell's code needs more than its compiler, such as flags or a target."""
    return _does_driver_change_code(provisioned) or provisioned.build.is_foreign


def _does_driver_change_code(provisioned: Provisioned) -> bool:
    build = provisioned.build
    has_other_libc = build.runtime and build.runtime.libc
    return bool(build.compilers.flags_key or provisioned.plan.cell[SANITIZER] or has_other_libc)


def _has_tag(binary: Path) -> bool:
    with map_file(binary) as data:
        return data.rfind(TAG_SECTION) >= 0


def _describe_binary(binary: Path) -> link_log.UntaggedFile:
    return link_log.describe_untagged(str(binary), [binary.read_bytes()])


def _name_compilers(comment: str) -> str:
    return " and ".join(map(str, find_compiler_marks(comment))) or UNKNOWN_COMPILER
