"""Recognising sources, headers and build scripts by their file names."""

import re

# `f\d*` is Fortran (.f, .f90), and `s` is assembly.
_TRANSLATION_UNIT_SUFFIX = re.compile(r"\.(c|cc|cpp|cxx|cu|f\d*|s)$", re.IGNORECASE)
_HEADER_SUFFIX = re.compile(r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc)$", re.IGNORECASE)
_BUILD_SCRIPT_NAME = re.compile(
    r"""
    (
        CMakeLists\.txt | \.cmake
        | meson\.build
        | [Mm]akefile(\.\w+)? | \.mk
        | configure(\.ac|\.in)? | \.m4
        | \.sh
    )$
    """,
    re.VERBOSE,
)
# Matches Google Benchmark's "BENCHMARK(f)" and "BENCHMARK_F(", and Catch2's 'BENCHMARK("name")'.
_BENCHMARK_DEFINITION = re.compile(
    r"(?m)(^|[{;])[ \t]*(CATCH_)?BENCHMARK(_[A-Z0-9_]+)?\s*\(|\bbenchmark::RegisterBenchmark\s*\("
    r'|"MANYCELL_BENCHMARKS"'
)


def is_source(name: str) -> bool:
    """Return whether a file is code for a compiler: C, C++, CUDA, Fortran, assembly or a header."""
    return is_header(name) or is_translation_unit(name)


def is_translation_unit(name: str) -> bool:
    """Return whether a file is a source that is compiled by itself, and so is no header."""
    return bool(_TRANSLATION_UNIT_SUFFIX.search(name))


def is_header(name: str) -> bool:
    """Return whether a file is a source that other sources include."""
    return bool(_HEADER_SUFFIX.search(name))


def is_build_script(name: str) -> bool:
    """Return whether a file tells a build what to do, as a Makefile or a shell script does."""
    return bool(_BUILD_SCRIPT_NAME.search(name))


def defines_benchmarks(source_text: str) -> bool:
    """Return whether a source has benchmarks for Google Benchmark, Catch2 or manycell."""
    return bool(_BENCHMARK_DEFINITION.search(source_text))
