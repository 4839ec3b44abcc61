"""Reading the version strings, or "marks", that compilers leave in ELF files.

In other formats, not every compiler leaves one. The C library's start-up code has GCC's mark too,
so only the absence of a mark says anything.
"""

import re
from pathlib import Path
from typing import NamedTuple

from manycell.artifacts import magic
from manycell.system.files import map_file

PATTERNS_BY_FAMILY = {
    # As in "GCC: (Debian 12.2.0-14) 12.2.0".
    "gcc": rb"GCC: \([^\0]*?\) (\d[\d.]*)",
    # As in "Debian clang version 19.1.7 (3)".
    "clang": rb"clang version (\d[\d.]*)",
}
"""The pattern of each compiler family's mark, whose group is the compiler's version."""


class CompilerMark(NamedTuple):
    """A compiler that has made a part of a binary."""

    family: str
    version: str


def read_compiler_marks(file: Path) -> list[CompilerMark]:
    """Return the marks in an ELF file or a launcher. A file in any other format has none."""
    if not magic.read_start(file).startswith((magic.ELF, magic.LAUNCHER)):
        return []
    marks = []
    with map_file(file) as data:
        for family, pattern in PATTERNS_BY_FAMILY.items():
            for version in re.findall(pattern, data):
                marks.append(CompilerMark(family, version.decode()))
    return marks
