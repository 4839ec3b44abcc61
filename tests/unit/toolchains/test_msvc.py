"""On Windows, with a stand-in for vswhere and the folders of two Visual Studios."""

from pathlib import Path

import pytest
from samples import matrix, write

from manycell.axes import CUDA
from manycell.axes.libc import Libc
from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.toolchains import choice
from manycell.toolchains.cuda import ToolkitSource

WINDOWS = PLATFORMS["windows", "x86", 64]
VSWHERE = """#!/bin/sh
case "$*" in
  *'[17.0'*) echo "${0%/*}/2022" ;;
  *'[18.0'* | *-latest*) echo "${0%/*}/2026" ;;
  *) echo "${0%/*}/2026"; echo "${0%/*}/2022" ;;
esac
"""
TOOLSETS = {"2022": ["14.29.30133", "14.44.35207"], "2026": ["14.50.35717"]}


@pytest.mark.parametrize(
    ("compiler", "cuda", "studio", "toolset"),
    [
        ("msvc", "none", "2026", ""),
        ("msvc", "13.2", "2026", "14.50.35717"),
        ("msvc", "12.9", "2022", "14.44.35207"),
        ("msvc", "12.2", "2022", "14.29.30133"),
        ("msvc-2022", "13.2", "2022", "14.44.35207"),
        ("msvc-2022", "12.2", "2022", ""),
        ("msvc-2026", "12.9", "2026", ""),
    ],
)
def test_the_newest_that_cuda_accepts(tmp_path, monkeypatch, compiler, cuda, studio, toolset):
    for year, names in TOOLSETS.items():
        write(
            tmp_path / year / "VC/Tools/MSVC",
            {f"{name}/bin/Hostx64/x64/cl.exe": "" for name in names},
        )
    (write(tmp_path, {"vswhere": VSWHERE}) / "vswhere").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(machine, "detect_host", lambda: WINDOWS)
    (cell,) = matrix(f"matrix: {{os: windows, compiler: {compiler}, cuda: {cuda}}}").cells
    toolkit = cell[CUDA] and ToolkitSource(cuda, None)
    found = choice.choose_toolchain(
        cell, {}, Path(), False, True, toolkit, Libc(), Path(), lambda request: True
    )
    assert (found.installation.name, found.toolset) == (studio, toolset)
