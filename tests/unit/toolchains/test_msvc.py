"""On Windows, with a stand-in for vswhere and the folders of two Visual Studios."""

from pathlib import Path

import pytest
from samples import matrix, write

from manycell.axes import CUDA
from manycell.axes.libc import Libc
from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.system.errors import Unavailable
from manycell.toolchains import choice
from manycell.toolchains.cuda import ToolkitSource

WINDOWS = PLATFORMS["windows", "x86", 64]
VSWHERE = """#!/bin/sh
case "$*" in
  *'[17.0'*) years=2022 ;;
  *'[18.0'*) years=2026 ;;
  *-version*) years= ;;
  *-latest*) years=2026 ;;
  *) years='2026 2022' ;;
esac
for year in $years; do
  if [ -d "${0%/*}/$year" ]; then echo "${0%/*}/$year"; fi
done
"""
TOOLSETS = {"2022": ["14.29.30133", "14.44.35207"], "2026": ["14.50.35717"]}
ONLY_2026 = {"2026": ["14.29.30133", "14.44.35207", "14.51.36231"]}


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """Return a function that installs toolsets, and returns a cell's studio and toolset."""
    (write(tmp_path, {"vswhere": VSWHERE}) / "vswhere").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(machine, "detect_host", lambda: WINDOWS)

    def choose(toolsets, compiler, cuda):
        for year, names in toolsets.items():
            compilers = {f"{name}/bin/Hostx64/x64/cl.exe": "" for name in names}
            write(tmp_path / year / "VC/Tools/MSVC", compilers)
        (cell,) = matrix(f"matrix: {{os: windows, compiler: {compiler}, cuda: {cuda}}}").cells
        toolkit = cell[CUDA] and ToolkitSource(cuda, None)
        found = choice.choose_toolchain(
            cell, {}, Path(), False, True, toolkit, Libc(), Path(), None, lambda request: True
        )
        return found.installation.name, found.toolset

    return choose


@pytest.mark.parametrize(
    ("compiler", "cuda", "studio", "toolset"),
    [
        ("msvc", "none", "2026", ""),
        ("msvc", "13.2", "2026", "14.50.35717"),
        ("msvc", "12.9", "2022", "14.44.35207"),
        ("msvc", "12.2", "2022", "14.29.30133"),
        ("msvc-2022", "none", "2022", ""),
        ("msvc-2022", "13.2", "2022", "14.44.35207"),
        ("msvc-2022", "12.2", "2022", ""),
        ("msvc-2026", "12.9", "2026", ""),
    ],
)
def test_the_newest_that_cuda_accepts(choose, compiler, cuda, studio, toolset):
    assert choose(TOOLSETS, compiler, cuda) == (studio, toolset)


@pytest.mark.parametrize(
    ("compiler", "cuda", "toolset"),
    [
        ("msvc-2022", "none", "14.44.35207"),
        ("msvc-2022", "13.2", "14.44.35207"),
        ("msvc-2022", "12.2", "14.44.35207"),
        ("msvc-2019", "none", "14.29.30133"),
        ("msvc-2026", "none", ""),
    ],
)
def test_a_years_toolset_is_found_in_a_later_studio(choose, compiler, cuda, toolset):
    assert choose(ONLY_2026, compiler, cuda) == ("2026", toolset)


def test_another_years_toolset_never_stands_in(choose):
    with pytest.raises(Unavailable, match="no Visual Studio 2017, nor its toolset"):
        choose(ONLY_2026, "msvc-2017", "none")
