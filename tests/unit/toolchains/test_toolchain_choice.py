"""What a Linux host with no compilers of its own fetches for each cell."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from samples import LINUX, matrix

from manycell.axes import CUDA, LIBC
from manycell.host import machine
from manycell.system.errors import Unavailable
from manycell.toolchains import choice
from manycell.toolchains.cuda import ToolkitSource


@pytest.fixture(autouse=True)
def on_linux(monkeypatch):
    monkeypatch.setattr(machine, "detect_host", lambda: LINUX)


def list_bundle_names(axes, suffix=".c"):
    """Return what is fetched for a project whose sources have this suffix."""
    (cell,) = matrix(f"matrix: {{{axes}}}").cells
    toolchain = choice.choose_toolchain(
        cell,
        named={},
        root=Path(),
        fortran=suffix == ".f90",
        host_tools=False,
        toolkit=ToolkitSource(str(cell[CUDA])) if cell[CUDA] else None,
        libc=cell[LIBC],
        source=SimpleNamespace(suffixes={suffix}),
        windows_sdk=None,
        accepts_host_compiler=lambda request: True,
    )
    return [bundle.name for bundle in toolchain.list_bundles()]


@pytest.mark.parametrize(
    ("axes", "suffix", "names"),
    [
        ("os: linux", ".c", ["gcc 14"]),
        ("compiler: gcc-13", ".f90", ["gcc 13 with gfortran"]),
        ("cuda: '12.2'", ".c", ["gcc 12"]),
        ("bits: 32", ".c", ["gcc for i686"]),
        ("bits: 32, compiler: gcc-13", ".c", ["gcc 13", "Debian i386"]),
        ("bits: 32, compiler: gcc-12", ".f90", ["gcc-12 for i686"]),
        ("compiler: clang-18", ".f90", ["clang 18", "gcc 14 with gfortran"]),
        ("compiler: clang, arch: s390x", ".c", ["clang 19", "Debian s390x"]),
        ("os: windows, bits: 32", ".c", ["MinGW (32-bit)"]),
        ("os: windows, compiler: clang", ".c", ["clang 19", "MinGW (64-bit)"]),
        ("os: macos, compiler: clang-18", ".c", ["zig 0.13"]),
        ("libc: musl", ".c", ["gcc 14", "musl"]),
        ("libc: musl", ".cpp", ["gcc 14", "musl", "zig 0.15"]),
    ],
)
def test_a_cell_gets_its_compilers(axes, suffix, names):
    assert list_bundle_names(axes, suffix) == names


@pytest.mark.parametrize(
    ("axes", "suffix", "message"),
    [
        ("os: macos", ".f90", "Fortran for macOS needs a Mac"),
        ("os: macos, compiler: clang-7", ".c", "comes as 18, 19, 20, 21 and not as 7"),
        ("os: windows, compiler: msvc", ".c", "MSVC runs only on Windows"),
        ("libc: musl", ".f90", "no Fortran library for musl"),
        ("libc: musl, bits: 32", ".c", "only on the host's own processor and width"),
    ],
)
def test_what_cannot_be_built_here_is_refused(axes, suffix, message):
    with pytest.raises(Unavailable, match=message):
        list_bundle_names(axes, suffix)
