"""On a Mac, with a stand-in for Apple's clang."""

import subprocess

from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.process import Launcher
from manycell.toolchains import apple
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
    monkeypatch.setattr(machine, "host", lambda: PLATFORMS["macos", "arm", 64])
    toolchain = apple.choose(CompilerRequest(PLATFORMS["macos", "x86", 64], "clang", "17"))
    compilers = toolchain.prepare(Provisioner(Store(tmp_path / "cache"), Launcher()))
    assert subprocess.check_output([compilers.c, "a.c"], text=True) == "-arch x86_64 a.c\n"
    assert (toolchain.bundles(), compilers.cmake) == ([], {"CMAKE_OSX_ARCHITECTURES": "x86_64"})
