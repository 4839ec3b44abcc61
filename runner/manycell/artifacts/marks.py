"""The marks that compilers leave in ELF files. In the other formats, not every compiler does."""

import mmap
import re
from pathlib import Path

from manycell.artifacts import magic

# The C library's start-up code has GCC's mark too, so only a mark's absence says anything.
PATTERNS = {"gcc": rb"GCC: \([^\0]*?\) (\d[\d.]*)", "clang": rb"clang version (\d[\d.]*)"}


def read(file: Path) -> list[tuple[str, str]]:
    """Each family and version."""
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        families = PATTERNS if data[:32].startswith((magic.ELF, magic.LAUNCHER)) else {}
        return [
            (name, found.decode())
            for name in families
            for found in re.findall(PATTERNS[name], data)
        ]
