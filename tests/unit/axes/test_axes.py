"""The built-in axes: their spellings, their part in an id, and the cells that cannot exist."""

import pytest
from samples import LINUX

from manycell import axes
from manycell.axes import BITS, COMPILER, CPU, CUDA, OS, PYTHON


def resolve_typed(**typed_values):
    """Return the cell on a Linux host for values as a user would type them."""
    given = {name: axes.parse_axis_value(name, text) for name, text in typed_values.items()}
    return axes.resolve_cell(given, LINUX, {})


def test_values_have_types_and_what_is_unset_is_none():
    cell = resolve_typed(os="Win", compiler="GCC 13", arch="i386", python="py3.12")
    assert cell.id == "windows-32-mingw-13-i386-py3.12"
    assert cell.platform.triple == "i686-w64-mingw32"
    assert cell[OS].exe_suffix == ".exe"
    assert cell[BITS] == 32
    assert cell[COMPILER] == ("mingw", "13")
    assert cell[PYTHON] == "3.12"
    assert cell[CUDA] is None
    assert cell[CPU] is None


def test_an_unset_axis_adds_nothing_to_a_cell_or_its_id():
    default_cell = resolve_typed()
    assert resolve_typed(python="default", cpu="host", cuda="off") == default_cell
    assert resolve_typed(sanitizer="none", libc="glibc") == default_cell


@pytest.mark.parametrize(
    ("given", "ending"),
    [
        ({"sanitizer": "address"}, "asan"),
        ({"sanitizer": "Undefined, address"}, "asan-ubsan"),
        ({"sanitizer": "thread"}, "tsan"),
        ({"libc": "glibc 2.17"}, "glibc2.17"),
        ({"libc": "musl"}, "musl"),
        ({"arch": "riscv64"}, "riscv64"),
        ({"python": "3.14t"}, "py3.14t"),
        ({"cuda": "12.9", "sanitizer": "memcheck"}, "cuda12.9-memcheck"),
        ({"cuda": "12.9", "gpu": "Emulated", "sanitizer": "tsan"}, "cuda12.9-emulated-tsan"),
        ({"cuda": "12.9", "gpu": "device"}, "cuda12.9"),
    ],
)
def test_an_id_ends_with_the_canonical_labels(given, ending):
    cell = resolve_typed(**given)
    assert cell.id == f"linux-64-gcc-{ending}"
    assert cell.pruned is None


@pytest.mark.parametrize(
    ("axis", "text", "advice"),
    [
        ("sanitizer", "asan+tsan", "Give each its own"),
        ("libc", "muls", "musl"),
        ("python", "3.12t", "3.13"),
    ],
)
def test_a_wrong_value_gets_advice(axis, text, advice):
    with pytest.raises(ValueError, match=advice):
        axes.parse_axis_value(axis, text)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"os": "macos", "compiler": "msvc", "bits": "32"}, "MSVC builds only for Windows"),
        ({"os": "macos", "bits": "32"}, "macOS runs no 32-bit programs"),
        ({"arch": "aarch64", "bits": "32"}, "aarch64 is a 64-bit processor"),
        ({"arch": "s390x", "bits": "32"}, "s390x is a 64-bit processor"),
        ({"arch": "s390x", "os": "windows"}, "s390x runs only Linux"),
        ({"arch": "arm", "cpu": "nehalem"}, "Nehalem is an x86 processor"),
        ({"arch": "s390x", "cuda": "12.9"}, "there is no CUDA for s390x"),
        ({"os": "windows", "cuda": "12.9"}, "CUDA on Windows needs MSVC or clang-cl"),
        ({"compiler": "gcc-14", "cuda": "12.5"}, "CUDA 12.5 accepts no gcc newer than 13"),
        ({"compiler": "gcc-14", "cuda": "12.7"}, None),
        ({"os": "windows", "sanitizer": "asan"}, "MinGW has no sanitizer libraries"),
        ({"bits": "32", "sanitizer": "tsan"}, "tsan does not run in linux-i686 cells"),
        ({"arch": "s390x", "sanitizer": "asan"}, "asan does not run in linux-s390x cells"),
        ({"sanitizer": "racecheck"}, "racecheck is for cells with CUDA"),
        ({"libc": "musl", "sanitizer": "asan"}, "there is no asan for musl"),
        ({"libc": "musl", "os": "windows"}, "musl is a C library for Linux"),
    ],
)
def test_a_cell_that_cannot_exist_is_pruned_with_its_reason(given, reason):
    assert resolve_typed(**given).pruned == reason


def test_axes_give_variables_and_cuda_pins_native_deps():
    cell = axes.resolve_cell({"cuda": "12.9"}, LINUX, {"my-opt": "O2"})
    contribution = axes.combine_contributions(cell)
    assert contribution.env["MANYCELL_AXIS_MY_OPT"] == "O2"
    assert contribution.env["MANYCELL_AXIS_BITS"] == "64"
    assert contribution.constraints == ("cuda-version=12.9",)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({}, "for cells with CUDA"),
        ({"cuda": "11.8"}, "CUDA 12.0 or later"),
        ({"cuda": "12.9", "arch": "aarch64"}, "64-bit x86 Linux"),
        ({"cuda": "12.9", "os": "windows", "compiler": "msvc"}, "64-bit x86 Linux"),
        ({"cuda": "12.9", "sanitizer": "racecheck"}, "use asan or tsan"),
    ],
)
def test_an_emulated_gpu_exists_only_in_some_cells(given, reason):
    assert reason in resolve_typed(gpu="emulated", **given).pruned
