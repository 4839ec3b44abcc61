"""Identifying a gcc or a clang that is installed on the host."""

import os
import re
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import arch
from manycell.host import answers, machine
from manycell.system.process import query_program

# The names of the compilers for other languages, by the name of the C compiler.
_CXX_NAMES = {"gcc": "g++", "clang": "clang++", "cc": "c++"}
_FORTRAN_NAMES = {"gcc": "gfortran"}

_CLANG_VERSION_MACROS = ("__clang_major__", "__clang_minor__", "__clang_patchlevel__")
_GCC_VERSION_MACROS = ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")
_GLIBC_MAJOR = 2


class CompilerInfo(Struct, frozen=True):
    """What an installed C compiler says about itself."""

    path: Path
    family: str
    """Either `gcc` or `clang`."""
    version: str
    triple: str
    """The target triple that the compiler builds for by default."""

    @property
    def major(self) -> int:
        """The major version."""
        return int(self.version.partition(".")[0])

    @property
    def arch_and_bits(self) -> tuple[str, int | None] | None:
        """The processor family and the pointer width of the default target, if they are known."""
        processor_name = self.triple.partition("-")[0]
        # On the `arch` axis `arm` leaves the width open, but in a triple it means 32 bits.
        if processor_name == "arm":
            return ("arm", 32)
        return arch.SPELLINGS.get(processor_name)

    def find_sibling(self, role: str) -> Path | None:
        """Return the compiler for `cxx` or `fortran` that is installed beside this C compiler."""
        sibling_names = _FORTRAN_NAMES if role == "fortran" else _CXX_NAMES
        c_names = "|".join(sibling_names)
        # This splits `x86_64-linux-gnu-gcc-13` into `x86_64-linux-gnu-`, `gcc` and `-13`. The
        # lookahead passes over a `cc` in the prefix.
        pattern = rf"(?P<prefix>.*?)(?P<c_name>{c_names})(?!.*cc)(?P<suffix>.*)"
        for c_compiler in (self.path, self.path.resolve()):
            match = re.fullmatch(pattern, c_compiler.name)
            if match is None:
                continue
            sibling_name = match["prefix"] + sibling_names[match["c_name"]] + match["suffix"]
            candidate = c_compiler.with_name(sibling_name)
            if candidate.exists():
                return candidate
        return None


@cache
def identify_compiler(path: Path) -> CompilerInfo | None:
    """Return a compiler's family, version and target, or None if it is no working gcc or clang.

    The predefined macros decide, and not the program's name: Apple's `gcc` is a clang.
    """
    definitions = answers.probe_with_cache(path, "-dM", "-E", "-x", "c", os.devnull) or ""
    macros = dict(re.findall(r"#define (\w+) (\d+)", definitions))
    # clang defines gcc's macros too, so it is looked for first.
    if "__clang_major__" in macros:
        family = "clang"
        version_macros = _CLANG_VERSION_MACROS
    elif "__GNUC__" in macros:
        family = "gcc"
        version_macros = _GCC_VERSION_MACROS
    else:
        return None
    version = ".".join(macros.get(name, "0") for name in version_macros)
    triple = answers.probe_with_cache(path, "-dumpmachine") or ""
    return CompilerInfo(path, family, version, triple)


def is_same_compiler(one: Path, other: Path) -> bool:
    """Return whether two programs are one version of gcc or clang, for one target."""
    first = identify_compiler(one)
    second = identify_compiler(other)
    return first is not None and second is not None and first == replace(second, path=one)


def is_installed(family: str, version: str, mark: str, triple: str) -> bool:
    """Return whether PATH has the gcc or the clang that leaves a mark, for the host or a target."""
    # The mark has the text of `--version`, but for the name of a gcc that has no vendor.
    banner = mark.removeprefix("GCC: ").replace("(GNU)", "(GCC)")
    major = version.partition(".")[0]
    for name in (family, f"{family}-{major}", "cc", f"{triple}-{family}"):
        path = machine.find_host_program(name)
        if path and banner in (answers.probe_with_cache(path, "--version") or ""):
            return True
    return False


@cache
def detect_glibc_header_version(path: Path) -> tuple[int, int] | None:
    """Return the version of glibc whose headers a compiler uses, or None if it uses no glibc.

    This need not be the host's version, since a compiler can have a sysroot of its own.
    """
    definitions = (
        query_program([path, "-dM", "-E", "-include", "features.h", "-x", "c", os.devnull]) or ""
    )
    match = re.search(r"#define __GLIBC_MINOR__ (\d+)", definitions)
    if match is None:
        return None
    return (_GLIBC_MAJOR, int(match[1]))
