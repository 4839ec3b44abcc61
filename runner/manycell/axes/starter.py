"""The cells that `manycell init` puts into a first matrix file.

There is one cell for each kind of bug that is cheap to look for.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manycell.platforms.platform import DEBIAN_13_PYTHON, DEFAULT_PYTHON

_FREE_THREADED_VERSIONS = ("3.13", "3.14")
"""The versions of Python of which conda-forge is known to have a free-threaded build."""
CELLS_WITH_CONDA_PACKAGES = {"os": "linux", "bits": "64", "arch": "x86", "libc": "default"}
"""A rule for those of the cells that conda-forge's C++ libraries fit."""


class StarterCell(NamedTuple):
    """An entry of `include:` in a first matrix file."""

    axes: dict[str, str]
    purpose: str
    """What the cell catches. It becomes a comment in the file."""


def choose_starter_cells(
    newest_gcc: int, pythons: Sequence[str], *, has_cuda: bool, needs_new_numpy: bool
) -> Iterator[StarterCell]:
    """Yield the cells of a first matrix file.

    `pythons` are the versions that the project supports, oldest first. It is empty for a project
    without Python.
    """
    # A cell names a Python only if the default one will not do.
    python_axis = {}
    if pythons and DEFAULT_PYTHON not in pythons:
        python_axis = {"python": pythons[0]}

    # The cells for other processors take their Python from Debian, which has only two versions.
    debian_python_axis = {}
    if (python_axis or needs_new_numpy) and DEBIAN_13_PYTHON in pythons:
        debian_python_axis = {"python": DEBIAN_13_PYTHON}

    yield from _list_platform_cells(python_axis, debian_python_axis)
    yield from _list_toolchain_cells(newest_gcc, python_axis)
    if pythons:
        yield from _list_python_cells(pythons)
    else:
        # With Python, this cell would first have to build one.
        yield StarterCell(
            {"os": "linux", "libc": "musl"},
            "what only glibc has; small stacks for threads",
        )
    if has_cuda:
        yield StarterCell(
            {"os": "linux", "cuda": "12.9", **python_axis},
            "the CUDA sources; the other cells have no nvcc",
        )
        emulated = {"os": "linux", "cuda": "12.9", "gpu": "emulated", **python_axis}
        yield StarterCell(emulated, "runs the kernels without a GPU")


def _list_platform_cells(
    python_axis: dict[str, str], debian_python_axis: dict[str, str]
) -> list[StarterCell]:
    """Return the cells that vary the operating system and the processor."""
    return [
        StarterCell(
            {"os": "linux", **python_axis},
            "the usual platform, to compare the others with",
        ),
        StarterCell(
            {"os": "linux", "bits": "32", **debian_python_axis},
            "32-bit size_t, long and pointers; x87 floating point",
        ),
        StarterCell(
            {"os": "windows", **python_axis},
            "a 32-bit long beside 64-bit pointers; DLL exports; no POSIX",
        ),
        StarterCell(
            {"os": "windows", "compiler": "clang-cl", **python_axis},
            "MSVC's macros, flags and ABI; Microsoft's C runtime",
        ),
        # This cell names no Python, because the newer one needs Debian 13, whose s390x is untried.
        StarterCell(
            {"os": "linux", "arch": "s390x"},
            "big-endian byte order",
        ),
        StarterCell(
            {"os": "linux", "arch": "aarch64", **debian_python_axis},
            "unsigned char; x86 intrinsics; fused multiply-add",
        ),
        StarterCell(
            {"os": "linux", "arch": "armhf", **debian_python_axis},
            "pointers that are not aligned for their type",
        ),
        StarterCell(
            {"os": "linux", "cpu": "Nehalem", **python_axis},
            "AVX and other instructions that an old CPU lacks",
        ),
    ]


def _list_toolchain_cells(newest_gcc: int, python_axis: dict[str, str]) -> list[StarterCell]:
    """Return the cells that vary the compiler and its checks."""
    return [
        StarterCell(
            {"os": "linux", "compiler": "clang", **python_axis},
            "gcc's extensions; other warnings and optimisations",
        ),
        StarterCell(
            {"os": "linux", "compiler": f"gcc-{newest_gcc}", **python_axis},
            "the newest gcc's language standard and errors",
        ),
        StarterCell(
            {"os": "linux", "sanitizer": "asan+ubsan", **python_axis},
            "memory errors, leaks and undefined behaviour",
        ),
    ]


def _list_python_cells(pythons: Sequence[str]) -> Iterator[StarterCell]:
    """Yield the cells for the newest, the free-threaded and the oldest supported Python."""
    yield StarterCell(
        {"os": "linux", "python": pythons[-1]},
        "what the newest Python has removed from its C API",
    )

    free_threaded = [version for version in pythons if version in _FREE_THREADED_VERSIONS]
    if free_threaded:
        yield StarterCell(
            {"os": "linux", "python": f"{free_threaded[-1]}t"},
            "what depends on the GIL",
        )

    # If the project does not support the default Python, the other cells have the oldest already.
    if DEFAULT_PYTHON in pythons and pythons[0] != DEFAULT_PYTHON:
        yield StarterCell(
            {"os": "linux", "python": pythons[0]},
            "what the oldest supported Python lacks",
        )
