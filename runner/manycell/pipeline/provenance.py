"""Finding the project's code that the cell's driver has not compiled, by its lack of a tag.

This needs nothing from the build's environment, and works for any compiler; see `driver.tags`.
"""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import magic
from manycell.artifacts.marks import CompilerMark, find_compiler_marks
from manycell.axes import COMPILER, SANITIZER
from manycell.driver import tags
from manycell.driver.command_line import C_AND_CXX_ENDINGS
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
        self._links = tags.read_log(self._folders.build_tree)

    @property
    def link_count(self) -> int:
        """How many links the driver has logged."""
        return len(self._links)

    def list_linked_code(self, first_link: int = 0) -> list[ForeignCode]:
        """Return the foreign code among the inputs of the driver's links, from one link on."""
        found: list[ForeignCode] = []
        for _, untagged_inputs in self._links[first_link:]:
            found += filter(None, map(self._judge_file, untagged_inputs))
        return found

    def find_code_in(self, binary: Path) -> ForeignCode | None:
        """Return the foreign code of a program or a library that the driver has had no part in."""
        if binary.name in self._linked_names or not magic.is_elf(binary) or _has_tag(binary):
            return None
        return self._judge_file(_describe_binary(binary))

    def name_other_compilers(self, binaries: Sequence[Path]) -> str:
        """Return what has made a build's binaries, if the driver has had no part in any of them.

        This finds stripped binaries too, and those of any format. It is empty if all is well.
        """
        if not binaries or self._links:
            return ""
        has_c_code = not self._folders.project_files.suffixes.isdisjoint(_C_FAMILY_SUFFIXES)
        if not has_c_code or any(map(_has_tag, binaries)):
            return ""
        elf_files = list(filter(magic.is_elf, binaries))
        if not elf_files:
            # In other formats, not every compiler leaves a mark.
            return UNKNOWN_COMPILER if needs_driver(self._provisioned) else ""
        comments = [comment for _, _, comment in map(_describe_binary, elf_files)]
        marks = find_compiler_marks("\0".join(comments))
        return "" if self._is_as_good_as_driver(marks) else _name_marks(marks)

    @cached_property
    def _linked_names(self) -> set[str]:
        return {output or "a.out" for output, _ in self._links}

    def _judge_file(self, untagged: tags.UntaggedFile) -> ForeignCode | None:
        path, sources, comment = untagged
        of_project = list(filter(self._is_projects_source, sources))
        # A ready-made library of other people may well have one source of the same name.
        if 2 * len(of_project) <= len(sources) or self._is_users_file(Path(path)):
            return None
        marks = find_compiler_marks(comment)
        if self._is_as_good_as_driver(marks):
            return None
        return ForeignCode(os.path.basename(path), of_project[0], _name_marks(marks))

    def _is_projects_source(self, name: str) -> bool:
        names = self._folders.snapshot.names_by_base_name
        # Assembly that the project keeps may still name the source that it was once made from.
        stem = os.path.splitext(name)[0]
        return name in names and not any(stem + ending in names for ending in _ASSEMBLY_ENDINGS)

    def _is_users_file(self, path: Path) -> bool:
        """Return whether a file is one that the project ships. Its path may be a resolved one."""
        real_copy = self._folders.copy.resolve()
        if path.is_relative_to(real_copy):
            path = self._folders.copy / path.relative_to(real_copy)
        return self._folders.is_users_file(path)

    def _is_as_good_as_driver(self, marks: Iterable[CompilerMark]) -> bool:
        """Return whether code is from the cell's own compiler, and the driver would add nothing."""
        compiler = self._provisioned.plan.cell[COMPILER]
        return not needs_driver(self._provisioned) and any(
            mark.family == compiler.reported_family and compiler.accepts_version(mark.version)
            for mark in marks
        )


def needs_driver(provisioned: Provisioned) -> bool:
    """Return whether a cell's code needs more than its compiler: flags, or other libraries."""
    build = provisioned.build
    has_flags = build.compilers.flags_key or provisioned.plan.cell[SANITIZER]
    return bool(has_flags) or build.needs_own_libraries


def _has_tag(binary: Path) -> bool:
    with map_file(binary) as data:
        return data.rfind(tags.TAG_SECTION) >= 0


def _describe_binary(binary: Path) -> tags.UntaggedFile:
    return tags.describe_untagged(str(binary), [binary.read_bytes()])


def _name_marks(marks: list[CompilerMark]) -> str:
    return " and ".join(map(str, marks)) or UNKNOWN_COMPILER
