"""Finding the project's code that the cell's driver has not compiled, by its lack of a tag.

This needs nothing from the build's environment, and works for any compiler; see `driver.tags`.
"""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import magic
from manycell.artifacts.headers import is_binary_for
from manycell.artifacts.marks import find_compiler_marks
from manycell.axes import COMPILER, SANITIZER
from manycell.driver import link_log
from manycell.driver.command_line import C_AND_CXX_ENDINGS
from manycell.driver.tags import HELPER_TAG, TAG
from manycell.pipeline.ownership import Ownership
from manycell.pipeline.products import Provisioned
from manycell.system.files import map_file

UNKNOWN_COMPILER = "another compiler"
_C_FAMILY_SUFFIXES = (*C_AND_CXX_ENDINGS, ".pyx")
# A distribution's binaries have the first section, and those that the driver strips the second.
_SECTIONS_OF_OTHER_ORIGINS = (".gnu_debuglink", ".debug_line")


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
        self._sources_by_output: dict[Path, list[str]] = {}
        assembly_sources = {name for entry in self._log for name in entry.assembly_sources}
        self._ownership = Ownership(self._folders, assembly_sources)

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

    def find_code_in(self, binary: Path) -> ForeignCode | None:
        """Return the foreign code of a program or a library that the driver has not linked."""
        if os.path.realpath(binary) in self._outputs:
            return None
        if not magic.is_elf(binary) or _has_text(binary, HELPER_TAG):
            return None
        file = _describe_binary(binary)
        is_cells_own = self._is_own_mark(file.comment) and self._is_for_cell(binary)
        if is_cells_own or _has_text(binary, TAG):
            return self._find_mixed_code(file)
        if file.sources:
            return next(iter(self._list_projects_code(file)), None)
        return self._find_stripped_code(file)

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
        return [_make_foreign_code(file, sources[0])] if sources else []

    def _find_stripped_code(self, file: link_log.UntaggedFile) -> ForeignCode | None:
        if any(_has_text(Path(file.path), name) for name in _SECTIONS_OF_OTHER_ORIGINS):
            return None
        return _make_foreign_code(file, "code") if self._ownership.is_compiled_here(file) else None

    def _find_mixed_code(self, file: link_log.UntaggedFile) -> ForeignCode | None:
        """Return the source that another compiler has added as it linked the cell's objects."""
        other_marks = [
            text
            for text in file.comment.split("\0")
            if find_compiler_marks(text) and not self._is_own_mark(text)
        ]
        sources = list(filter(self._ownership.is_users_source, file.sources))
        if not other_marks or not sources or self._may_be_copy_of_output(file):
            return None
        # A helper that `configure` has made is not in the log either, and has none of the objects.
        added = [name for name in sources if name not in self._sources_of_objects]
        if added in ([], sources) or self._ownership.is_ready_made(Path(file.path)):
            return None
        compiler = _name_compilers("\0".join(other_marks))
        return ForeignCode(os.path.basename(file.path), added[0], compiler)

    def _may_be_copy_of_output(self, file: link_log.UntaggedFile) -> bool:
        """Return whether the build may have copied or moved a binary that the driver has linked."""
        path = Path(os.path.realpath(file.path))
        # One of the same name is the likeliest, and each must be read whole.
        for output in sorted(map(Path, self._outputs), key=lambda other: other.name != path.name):
            sources = self._list_sources(output)
            if sources == file.sources:
                return True
            # It has been moved or stripped since.
            if not sources and (output.parent == path.parent or output.name == path.name):
                return True
        return False

    def _list_sources(self, output: Path) -> list[str]:
        if output not in self._sources_by_output:
            is_readable = output.is_file() and magic.is_elf(output)
            sources = _describe_binary(output).sources if is_readable else []
            self._sources_by_output[output] = sources
        return self._sources_by_output[output]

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
        return not _does_driver_change_code(self._provisioned) and any(
            mark.family == compiler.reported_family and compiler.accepts_version(mark.version)
            for mark in find_compiler_marks(comment)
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


def _has_text(binary: Path, text: str) -> bool:
    with map_file(binary) as data:
        return data.rfind(text.encode()) >= 0


def _make_foreign_code(file: link_log.UntaggedFile, source: str) -> ForeignCode:
    return ForeignCode(os.path.basename(file.path), source, _name_compilers(file.comment))


def _describe_binary(binary: Path) -> link_log.UntaggedFile:
    return link_log.describe_untagged(str(binary), [binary.read_bytes()])


def _name_compilers(comment: str) -> str:
    return " and ".join(map(str, find_compiler_marks(comment))) or UNKNOWN_COMPILER
