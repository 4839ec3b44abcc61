"""Finding the project's code that the cell's driver has not compiled, by its lack of a tag.

This needs nothing from the build's environment, and works for any compiler; see `driver.tags`.
"""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import elf, magic
from manycell.artifacts.headers import is_binary_for
from manycell.artifacts.marks import find_compiler_marks
from manycell.axes import COMPILER
from manycell.driver import fingerprints, link_log
from manycell.driver.command_line import C_AND_CXX_ENDINGS
from manycell.driver.tags import HELPER_TAG, TAG
from manycell.pipeline.cell_driver import does_driver_change_code
from manycell.pipeline.ownership import Ownership
from manycell.pipeline.products import Provisioned
from manycell.system.files import map_file

UNKNOWN_COMPILER = "another compiler"
_C_FAMILY_SUFFIXES = (*C_AND_CXX_ENDINGS, ".pyx")


class ForeignCode(Struct, frozen=True):
    """A file with code of the project that lacks the cell's compiler or its flags."""

    file: str
    """The file's name."""
    source: str
    compiler: str
    """The path or the version of what has compiled it, as far as that is known."""


class UnknownCode(Struct, frozen=True):
    """A binary that was linked past the driver, and does not show what has compiled its code."""

    file: str
    """The file's name."""


class Provenance:
    """Says where the code in a cell's binaries is from, as of the links that are logged so far."""

    def __init__(self, provisioned: Provisioned) -> None:
        self._provisioned = provisioned
        self._folders = provisioned.build.folders
        self._log = link_log.read_log(self._folders.build_tree)
        self._outputs = {entry.output for entry in self._log}
        self._fingerprints = fingerprints.read_log(self._folders.build_tree)
        runtime = provisioned.build.runtime
        self._does_driver_change_code = does_driver_change_code(provisioned.plan, runtime)
        assembly_sources = {name for entry in self._log for name in entry.assembly_sources}
        toolset = provisioned.build.compilers.toolset
        # gfortran's mark is that of gcc, so only a tag tells whether it is the cell's.
        tags_fortran = self._does_driver_change_code and bool(toolset and toolset.has_gfortran)
        self._ownership = Ownership(provisioned.build, assembly_sources, tags_fortran)

    @property
    def log_length(self) -> int:
        """How many entries the log of links has."""
        return len(self._log)

    def list_linked_code(self, first_entry: int = 0) -> list[ForeignCode]:
        """Return the foreign code among the inputs of the driver's links, from one entry on."""
        found = []
        for entry in self._log[first_entry:]:
            for file in entry.untagged_inputs:
                if file.path not in self._outputs and not self._is_own_mark(file.comment):
                    found += self._list_projects_code(file)
        return found

    def find_code_in(self, binary: Path) -> ForeignCode | UnknownCode | None:
        """Return what is amiss with a program or a library that the driver has not linked."""
        fingerprint = fingerprints.take_fingerprint(binary)
        if fingerprint is None or fingerprint in self._fingerprints:
            return None
        # A generator has that tag, and so has a binary into which the driver has linked a helper.
        if _has_text(binary, HELPER_TAG) or self._ownership.is_ready_made(binary):
            return None
        file = _describe_binary(binary)
        is_for_cell = is_binary_for(binary, self._provisioned.build.platform)
        has_cells_code = (is_for_cell and self._is_own_mark(file.comment)) or _has_text(binary, TAG)
        if has_cells_code and self._has_only_cells_code(file, fingerprint):
            return None
        return self._judge(file, has_cells_code)

    def name_other_compilers(self, binaries: Sequence[Path]) -> str:
        """Return what has made a build's binaries, if the driver has had no part in any of them.

        This finds stripped binaries too, and those of any format. It is empty if all is well.
        """
        has_c_code = not self._folders.project_files.suffixes.isdisjoint(_C_FAMILY_SUFFIXES)
        if self._log or not binaries or not has_c_code:
            return ""
        # The members of a static library are judged when they are linked.
        if any(magic.is_archive(file) or _has_text(file, TAG) for file in binaries):
            return ""
        files = [_describe_binary(binary) for binary in binaries if magic.is_elf(binary)]
        if not files:
            # In other formats, not every compiler leaves a mark.
            return UNKNOWN_COMPILER if needs_driver(self._provisioned) else ""
        if any(self._is_own_mark(file.comment) for file in files):
            return ""
        return _name_compilers("\0".join(file.comment for file in files))

    def _list_projects_code(self, file: link_log.UntaggedFile) -> list[ForeignCode]:
        """Return a file as foreign code if it is made of the project's sources."""
        sources = self._ownership.list_projects_sources(file)
        name = os.path.basename(file.path)
        return [ForeignCode(name, sources[0], _name_compilers(file.comment))] if sources else []

    def _has_only_cells_code(self, file: link_log.UntaggedFile, fingerprint: str) -> bool:
        # An object may have any name, such as SCons's `.os`.
        if elf.is_object(magic.read_start(file.path, elf.HEADER_SIZE)):
            return True
        if not self._list_other_marks(file):
            return True
        # A build may write a version or a checksum into a binary that the driver has linked.
        linked_code = map(fingerprints.get_code_part, self._fingerprints)
        return fingerprints.get_code_part(fingerprint) in linked_code

    def _judge(
        self, file: link_log.UntaggedFile, has_cells_code: bool
    ) -> ForeignCode | UnknownCode | None:
        """Judge a binary in which another compiler has had a part."""
        binary = Path(file.path)
        if not file.sources:
            is_unknown = self._ownership.is_from_hosts_compilers(file) and _is_stripped(binary)
            return UnknownCode(binary.name) if is_unknown else None
        if not magic.is_elf(binary):
            # Most of its sources are those of MinGW's start-up code, whoever has made the rest.
            has_users_source = any(map(self._ownership.is_users_source, file.sources))
            return UnknownCode(binary.name) if has_users_source else None
        if has_cells_code:
            return self._judge_mixed(file)
        return next(iter(self._list_projects_code(file)), None)

    def _judge_mixed(self, file: link_log.UntaggedFile) -> ForeignCode | UnknownCode | None:
        """Judge a binary that has both the cell's code and the mark of another compiler."""
        sources = list(filter(self._ownership.is_users_source, file.sources))
        if not sources:
            return None
        name = os.path.basename(file.path)
        without_object = [source for source in sources if source not in self._sources_of_objects]
        # If all sources lack an object, the build has not kept the cell's objects either.
        if not without_object or without_object == sources:
            return UnknownCode(name)
        compiler = _name_compilers("\0".join(self._list_other_marks(file)))
        return ForeignCode(name, without_object[0], compiler)

    def _list_other_marks(self, file: link_log.UntaggedFile) -> list[str]:
        marks = filter(find_compiler_marks, file.comment.split("\0"))
        return [mark for mark in marks if not self._is_own_mark(mark)]

    @cached_property
    def _sources_of_objects(self) -> set[str]:
        """The sources of the cell's own code in the build's objects and static libraries."""
        names = set()
        for path in self._folders.walk_generated_files():
            if path.is_file() and (magic.is_archive(path) or path.suffix == ".o"):
                for content in link_log.read_objects(str(path)):
                    file = link_log.describe_untagged(str(path), [content])
                    if TAG.encode() in content or self._is_own_mark(file.comment):
                        names.update(file.sources)
        return names

    def _is_own_mark(self, comment: str) -> bool:
        """Return whether code is from the cell's own compiler, and the driver would add nothing."""
        compiler = self._provisioned.plan.cell[COMPILER]
        return not self._does_driver_change_code and any(
            mark.family == compiler.reported_family and compiler.accepts_version(mark.version)
            for mark in find_compiler_marks(comment)
        )


def needs_driver(provisioned: Provisioned) -> bool:
    """Return whether a cell's code needs more than its compiler, such as flags or a target."""
    build = provisioned.build
    return build.is_foreign or does_driver_change_code(provisioned.plan, build.runtime)


def _has_text(binary: Path, text: str) -> bool:
    with map_file(binary) as data:
        return data.rfind(text.encode()) >= 0


def _is_stripped(binary: Path) -> bool:
    """Return whether a binary without sources lacks even the names of its start-up files."""
    return not magic.is_elf(binary) or not elf.list_source_names(binary.read_bytes())


def _describe_binary(binary: Path) -> link_log.UntaggedFile:
    return link_log.describe_untagged(str(binary), [binary.read_bytes()])


def _name_compilers(comment: str) -> str:
    return " and ".join(map(str, find_compiler_marks(comment))) or UNKNOWN_COMPILER
