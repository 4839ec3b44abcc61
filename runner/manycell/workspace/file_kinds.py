"""Telling sources, headers and build scripts by their names."""

import re

_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|cu|f\d*|s)$", re.IGNORECASE)
_INCLUDED = re.compile(r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc)$", re.IGNORECASE)
_SCRIPT = re.compile(
    r"(CMakeLists\.txt|\.cmake|meson\.build|[Mm]akefile(\.\w+)?|\.mk|\.sh|\.m4|configure(\.ac|\.in)?)$"
)


def is_source(name: str) -> bool:
    """Return whether a compiler reads such a file: C, C++, CUDA, Fortran, assembly or a header."""
    return is_header(name) or bool(_COMPILED.search(name))


def is_header(name: str) -> bool:
    """Return whether such a file is included by others, and not compiled by itself."""
    return bool(_INCLUDED.search(name))


def is_build_script(name: str) -> bool:
    """Return whether a file of that name tells a build what to do."""
    return bool(_SCRIPT.search(name))
