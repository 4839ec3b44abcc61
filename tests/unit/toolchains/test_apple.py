"""On a Mac, with a stand-in for Apple's clang."""

import subprocess

import pytest
from samples import write

from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.errors import Unavailable
from manycell.system.process import Launcher
from manycell.toolchains import apple, installed
from manycell.toolchains.base import CompilerRequest

CLANG = """#!/bin/sh
case $1 in
  -dM) echo '#define __clang_major__ 17' ;;
  -dumpmachine) echo arm64-apple-darwin24.1.0 ;;
  *) echo "$@" ;;
esac
"""


def test_apples_clang_builds_for_the_other_processor(tmp_path, monkeypatch):
    for name in ("clang", "clang++"):
        (tmp_path / name).write_text(CLANG)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MANYCELL_HOST_TOOLS", "1")
    monkeypatch.setattr(machine, "detect_host", lambda: PLATFORMS["macos", "arm", 64])
    toolchain = apple.choose_macos_toolchain(
        CompilerRequest(PLATFORMS["macos", "x86", 64], "clang", "17")
    )
    compilers = toolchain.prepare(Provisioner(Store(tmp_path / "cache"), Launcher()))
    assert subprocess.check_output([compilers.c, "a.c"], text=True) == "-arch x86_64 a.c\n"
    assert (toolchain.list_bundles(), compilers.cmake) == (
        [],
        {"CMAKE_OSX_ARCHITECTURES": "x86_64"},
    )


def gnu(processor):
    return (
        CLANG.replace("__clang_major__", "__GNUC__")
        .replace("arm64", processor)
        .replace('"$@"', '"$0" "$@"')
    )


@pytest.fixture
def on_mac(tmp_path, monkeypatch):
    def choose(arch, family, programs):
        write(tmp_path, {"usr/clang": CLANG, "usr/clang++": CLANG} | programs)
        for file in tmp_path.glob("*/*"):
            file.chmod(0o755)
        return apple.choose_macos_toolchain(
            CompilerRequest(PLATFORMS["macos", arch, 64], family, fortran=True)
        )

    monkeypatch.setenv("PATH", f"{tmp_path}/brew:{tmp_path}/intel:{tmp_path}/usr")
    monkeypatch.setenv("MANYCELL_HOST_TOOLS", "1")
    monkeypatch.setattr(machine, "detect_host", lambda: PLATFORMS["macos", "arm", 64])
    yield choose
    installed.find_host_compiler.cache_clear()


@pytest.mark.parametrize(
    ("arch", "names", "chosen"),
    [
        ("arm", "gfortran gfortran-15", "brew/gfortran"),
        ("arm", "gfortran-9 gfortran-14 gfortran.txt", "brew/gfortran-14"),
        ("x86", "gfortran", "intel/gfortran"),
    ],
)
def test_clang_gets_a_gfortran_for_the_cells_processor(on_mac, tmp_path, arch, names, chosen):
    programs = {f"brew/{name}": gnu("aarch64") for name in names.split()}
    toolchain = on_mac(arch, "clang", programs | {"intel/gfortran": gnu("x86_64")})
    compilers = toolchain.prepare(Provisioner(Store(tmp_path / "cache"), Launcher()))
    started = subprocess.check_output([compilers.tools["fortran"], "a.f90"], text=True)
    assert started == f"{tmp_path / chosen} a.f90\n"


@pytest.mark.parametrize(
    ("family", "words"), [("clang", "no gfortran for macos-x86_64"), ("gcc", "gcc cannot build")]
)
def test_gnu_compilers_do_not_serve_the_other_processor(on_mac, family, words):
    programs = {f"brew/{name}-14": gnu("aarch64") for name in ("gcc", "g++", "gfortran")}
    with pytest.raises(Unavailable, match=words):
        on_mac("x86", family, programs)
