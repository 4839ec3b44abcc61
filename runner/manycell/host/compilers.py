"""Asking a compiler what it is."""

import os
import re
from functools import cache
from pathlib import Path

from msgspec import Struct

from manycell.axes import arch
from manycell.host import answers
from manycell.system.process import probe


class CompilerInfo(Struct, frozen=True):
    path: Path
    family: str
    version: str
    machine: str
    """The triple that it builds for by default."""

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    def processor(self) -> tuple[str, int | None] | None:
        name = self.machine.partition("-")[0]
        return ("arm", 32) if name == "arm" else arch.SPELLINGS.get(name)

    def sibling(self, role: str) -> Path | None:
        """The C++ or Fortran compiler that is installed beside this C compiler."""
        names = {"gcc": "g++", "clang": "clang++", "cc": "c++"}
        if role == "fortran":
            names = {"gcc": "gfortran"}
        for path in (self.path, self.path.resolve()):
            if match := re.fullmatch(rf"(.*?)({'|'.join(names)})(?!.*cc)(.*)", path.name):
                other = path.with_name(match[1] + names[match[2]] + match[3])
                if other.exists():
                    return other
        return None


@cache
def identify(path: Path) -> CompilerInfo | None:
    """None if it is no working gcc or clang. The macros tell: Apple's `gcc` is a clang."""
    defined = answers.ask(path, "-dM", "-E", "-x", "c", os.devnull) or ""
    macros = dict(re.findall(r"#define (\w+) (\d+)", defined))
    if "__clang_major__" in macros:
        family = "clang"
        parts = ("__clang_major__", "__clang_minor__", "__clang_patchlevel__")
    elif "__GNUC__" in macros:
        family = "gcc"
        parts = ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")
    else:
        return None
    version = ".".join(macros.get(part, "0") for part in parts)
    return CompilerInfo(path, family, version, answers.ask(path, "-dumpmachine") or "")


@cache
def glibc_headers(path: Path) -> tuple[int, int] | None:
    """The version that this compiler sees. One with a sysroot of its own sees not the host's."""
    defined = probe([path, "-dM", "-E", "-include", "features.h", "-x", "c", os.devnull]) or ""
    minor = re.search(r"#define __GLIBC_MINOR__ (\d+)", defined)
    return (2, int(minor[1])) if minor else None
