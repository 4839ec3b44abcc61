"""Which compiler made a build's binaries. A project can name one by its path, past the cell's."""

from collections.abc import Iterable
from pathlib import Path

from manycell.artifacts import marks
from manycell.axes.compiler import Compiler
from manycell.builders.environment import BuildEnvironment
from manycell.workspace import file_kinds


def find_other_compilers(files: Iterable[Path], compiler: Compiler, build: BuildEnvironment) -> str:
    """The compilers whose marks the binaries have, if none of them has the cell's."""
    if (
        compiler.reported_family not in marks.PATTERNS_BY_FAMILY
        or "fortran" in build.compilers.tools
    ):
        return ""
    if build.compilers.are_mixed:
        return ""
    seen = set[str]()
    for file in files:
        for family, version in marks.read_compiler_marks(file):
            if family == compiler.reported_family and compiler.accepts_version(version):
                return ""
            seen.add(f"{family} {version}")
    return " and ".join(sorted(seen)) if seen and _would_be_marked(build) else ""


def _would_be_marked(build: BuildEnvironment) -> bool:
    files = build.folders.project_files
    if any(
        "-fno-ident" in files.read_text(name) for name in files if not file_kinds.is_source(name)
    ):
        return False
    has_c = not files.suffixes.isdisjoint((".c", ".cc", ".cpp", ".cxx", ".pyx"))
    return has_c and not any("-fno-ident" in flags for flags in build.flags().values())
