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
from manycell.axes import COMPILER
from manycell.driver import link_log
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


class Provenance:
    """Says where the code in a cell's binaries is from, as of the links that are logged so far."""

    def __init__(self, provisioned: Provisioned) -> None:
        self._provisioned = provisioned
        self._folders = provisioned.build.folders
        self._log = link_log.read_log(self._folders.build_tree)
        self._outputs = {entry.output for entry in self._log}
        runtime = provisioned.build.runtime
        self._does_driver_change_code = does_driver_change_code(provisioned.plan, runtime)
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
        # A generator has that tag, and so has a binary into which the driver has linked a helper.
        if not magic.is_elf(binary) or _has_text(binary, HELPER_TAG):
            return None
        file = _describe_binary(binary)
        is_cells_own = self._is_own_mark(file.comment) and self._is_for_cell(binary)
        if is_cells_own or _has_text(binary, TAG):
            return self._find_unknown_source(file, self._list_sources_beside_objects(file))
        if not file.sources:
            return self._find_unknown_source(file, self._ownership.guess_sources(file))
        return next(iter(self._list_projects_code(file)), None)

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

    def _list_sources_beside_objects(self, file: link_log.UntaggedFile) -> list[str]:
        """Return a binary's sources, if another compiler may have linked the cell's objects."""
        sources = list(filter(self._ownership.is_users_source, file.sources))
        if not sources or not self._list_other_marks(file):
            return []
        # A helper that `configure` has made is in no log, and has none of those objects.
        return [] if self._sources_of_objects.isdisjoint(sources) else sources

    def _find_unknown_source(
        self, file: link_log.UntaggedFile, sources: list[str]
    ) -> ForeignCode | None:
        """Return the first of a binary's sources that no link of the driver accounts for.

        If there is none, the binary may be one of the driver's that the build has moved.
        """
        for source in sources:
            if source.partition(".")[0] in self._linked_stems or source in self._sources_of_objects:
                continue
            if self._ownership.is_ready_made(Path(file.path)):
                return None
            compiler = _name_compilers("\0".join(self._list_other_marks(file)))
            return ForeignCode(os.path.basename(file.path), source, compiler)
        return None

    def _list_other_marks(self, file: link_log.UntaggedFile) -> list[str]:
        marks = filter(find_compiler_marks, file.comment.split("\0"))
        return [mark for mark in marks if not self._is_own_mark(mark)]

    @cached_property
    def _linked_stems(self) -> set[str]:
        """The names of all that the driver has linked, without their endings."""
        names = []
        for entry in self._log:
            names += entry.input_names
            names += [source for file in entry.untagged_inputs for source in file.sources]
        return {name.partition(".")[0] for name in names}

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

    def _is_for_cell(self, binary: Path) -> bool:
        return is_binary_for(binary, self._provisioned.build.platform)


def needs_driver(provisioned: Provisioned) -> bool:
    """Return whether a cell's code needs more than its compiler, such as flags or a target."""
    build = provisioned.build
    return build.is_foreign or does_driver_change_code(provisioned.plan, build.runtime)


def _has_text(binary: Path, text: str) -> bool:
    with map_file(binary) as data:
        return data.rfind(text.encode()) >= 0


def _describe_binary(binary: Path) -> link_log.UntaggedFile:
    return link_log.describe_untagged(str(binary), [binary.read_bytes()])


def _name_compilers(comment: str) -> str:
    return " and ".join(map(str, find_compiler_marks(comment))) or UNKNOWN_COMPILER
