"""The same cells on hosts that are not the one that manycell was written on."""

import os

import pytest
from harness import Project
from other_host import OtherHost

from manycell.runtimes import namespaces

FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(demo C CXX)
        enable_testing()
        add_library(demo SHARED demo.cc)
        add_executable(greet greet.c)
        if(WIN32)
          target_sources(greet PRIVATE greet.rc)
        endif()
        add_test(NAME from_a_script COMMAND sh -c "./greet | grep hello")
    """,
    "demo.cc": '#include <string>\nextern "C" int answer() { return std::stoi(std::string("42")); }\n',
    "greet.c": '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n',
    "greet.rc": '#pragma code_page(65001)\nSTRINGTABLE { 1, "grüß" }\n',
    "tests/test_demo.py": """
        import os, subprocess

        def test_library(cell):
            assert cell.load("demo").answer() == 42

        def test_program_in_a_folder_with_an_accent(tmp_path):
            (folder := tmp_path / "é").mkdir()
            greet = os.path.join(os.environ["MANYCELL_LIB_DIR"], "greet")
            ran = subprocess.run([greet], cwd=folder, capture_output=True)
            assert (ran.stdout.strip(), ran.stderr) == (b"hello", b"")

        def test_not_root():
            assert os.name == "nt" or os.getuid() == 1000
    """,
}
MATRIX = """
matrix:
  bits: [32]
  include: [{arch: s390x, bits: 64}, {os: windows, bits: 64}]
suites: {native: {kind: ctest}, tests: {path: tests}}
"""


@pytest.mark.bits32
@pytest.mark.qemu
@pytest.mark.wine
@pytest.mark.parametrize("release", os.environ.get("OTHER_HOSTS", "bullseye").split())
def test_a_host_without_compilers_or_apt_runs_the_same_cells(tmp_path, release):
    host = OtherHost(release, tmp_path / "host")
    project = Project(tmp_path / "demo", MATRIX, FILES)
    for has_namespaces in (True, False):
        command = host.command(project, namespaces=has_namespaces)
        ran = project.finish(project.start("run", program=command))
        assert list(ran.statuses.values()) == ["passed"] * 3, ran
        assert {
            name: (cell["tools"]["compiler"][:6], cell["tools"].get("emulator"))
            for name, cell in ran.cells.items()
        } == {
            "linux-32-gcc": ("gcc 12", None),
            "linux-64-gcc-s390x": ("gcc 12", "QEMU 7.2 (Debian)"),
            "windows-64-mingw": ("gcc 12", "Wine 8.0 (Debian)"),
        }
        way = ran.cells["linux-64-gcc-s390x"]["tools"]["programs start through"]
        has_binfmt = has_namespaces and not namespaces.explain_missing_binfmt()
        assert way.startswith(
            "a private binfmt_misc" if has_binfmt else "launchers, since the kernel refuses"
        )
