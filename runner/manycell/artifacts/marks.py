"""Reading the version strings, or "marks", that compilers leave in their code."""

import re
from typing import NamedTuple

_PATTERNS_BY_FAMILY = {
    # As in "Debian clang version 19.1.7 (3)".
    "clang": r"clang version (\d[\d.]*)",
    # As in "GCC: (Debian 12.2.0-14) 12.2.0".
    "gcc": r"GCC: \([^\0]*?\) (\d[\d.]*)",
}
"""The pattern of each compiler family's mark, whose group is the compiler's version."""


class CompilerMark(NamedTuple):
    """A compiler that has made a part of a binary."""

    family: str
    version: str

    def __str__(self) -> str:
        return f"{self.family} {self.version}"


def find_compiler_marks(comment: str) -> list[CompilerMark]:
    """Return the marks in the text of a section `.comment`.

    Beside clang's, those of GCC are left out, since the C library's start-up code has them too.
    """
    for family, pattern in _PATTERNS_BY_FAMILY.items():
        versions = sorted(set(re.findall(pattern, comment)))
        if versions:
            return [CompilerMark(family, version) for version in versions]
    return []


def search_marks(content: bytes) -> list[bytes]:
    """Return the marks in a file that has no section `.comment`, each up to the end of its text."""
    marks = set()
    for pattern in _PATTERNS_BY_FAMILY.values():
        marks |= {match[0] for match in re.finditer(rf"{pattern}[^\0]*".encode(), content)}
    return sorted(marks)


def spell_part_of_mark(family: str, version: str | None) -> bytes:
    """Return a text that is in the mark of such a compiler, or nothing for an unknown family."""
    if family == "clang":
        return f"clang version {version or ''}".encode()
    if family == "gcc":
        return f") {version}".encode() if version else b"GCC: ("
    return b""
