"""Checking that a build's binaries come from the cell's compiler.

A project can get past that compiler by calling another one by its full path.
"""

from collections.abc import Iterable
from pathlib import Path

from manycell.artifacts import marks
from manycell.axes.compiler import Compiler
from manycell.builders.environment import BuildEnvironment
from manycell.workspace import file_kinds

_NO_MARK_FLAG = "-fno-ident"
_C_FAMILY_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".pyx")


def find_other_compilers(files: Iterable[Path], compiler: Compiler, build: BuildEnvironment) -> str:
    """Return the compilers that have left their marks in the binaries, if the cell's has not.

    The result is a text such as "gcc 12.2.0". It is empty if all is well, or if marks cannot tell.
    """
    if compiler.reported_family not in marks.PATTERNS_BY_FAMILY:
        return ""
    # Such a cell rightly uses the compilers of two families.
    if "fortran" in build.compilers.tools or build.compilers.are_mixed:
        return ""

    other_compilers = set()
    for file in files:
        for family, version in marks.read_compiler_marks(file):
            if family == compiler.reported_family and compiler.accepts_version(version):
                return ""
            other_compilers.add(f"{family} {version}")
    if not other_compilers or not _would_compiler_leave_mark(build):
        return ""
    return " and ".join(sorted(other_compilers))


def _would_compiler_leave_mark(build: BuildEnvironment) -> bool:
    """Return whether the project has C or C++ code, and nothing turns the compiler's mark off."""
    files = build.folders.project_files
    if files.suffixes.isdisjoint(_C_FAMILY_SUFFIXES):
        return False
    if _NO_MARK_FLAG in [*build.list_effective_cflags(), *build.settings.cxxflags]:
        return False
    possible_scripts = [name for name in files if not file_kinds.is_source(name)]
    return not any(_NO_MARK_FLAG in files.read_text(name) for name in possible_scripts)
