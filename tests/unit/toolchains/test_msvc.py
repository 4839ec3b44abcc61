"""On Windows, with a stand-in for vswhere and the folders of two Visual Studios."""

import shutil
from pathlib import Path

import pytest
from samples import matrix, write

from manycell.axes import CUDA
from manycell.axes.libc import Libc
from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.system.errors import Unavailable
from manycell.system.process import Launcher
from manycell.toolchains import choice
from manycell.toolchains.base import CompilerRequest, Compilers
from manycell.toolchains.clang_cl.toolchain import choose_clang_cl
from manycell.toolchains.cuda import ToolkitSource
from manycell.toolchains.msvc import Msvc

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


def test_clang_cl_comes_from_visual_studio_and_can_be_started_as_cl(choose, tmp_path, monkeypatch):
    choose(TOOLSETS, "msvc", "none")
    request = CompilerRequest(PLATFORMS["windows", "x86", 32], "clang-cl")
    with pytest.raises(Unavailable, match=r"add the C\+\+ Clang tools"):
        choose_clang_cl(request, None, has_cxx=True)

    folder = write(tmp_path / "2026/VC/Tools/Llvm/x64/bin", {"clang-cl.exe": "#!/bin/sh\necho own"})
    program = folder / "clang-cl.exe"
    program.chmod(0o755)
    toolchain = choose_clang_cl(request, None, has_cxx=True)
    of_msvc = Compilers(tools={}, origin="host", env={"INCLUDE": "from vcvarsall", "PATH": "vc"})
    monkeypatch.setattr(Msvc, "prepare", lambda *_: of_msvc)
    compilers = toolchain.prepare(Provisioner(Store(tmp_path / "cache"), Launcher()))
    assert (compilers.c, toolchain.list_bundles()) == (program, [])
    assert compilers.env["INCLUDE"] == "from vcvarsall"
    assert compilers.env["CL"] == "--target=i686-pc-windows-msvc -resource-dir=own"
    assert (
        Path(shutil.which("cl.exe", path=compilers.env["PATH"])).read_text() == program.read_text()
    )
