"""The host's side of the forwarder, started as forward.c starts it."""

import json
import os
import subprocess
import sys

import pytest
from samples import write

from manycell.runtimes.wine import forwarder
from manycell.runtimes.wine.forwarder import forward

CELL_FLAGS = {"CFLAGS": ["-DC"], "CXXFLAGS": ["-DCXX"], "FFLAGS": ["-DF"], "LDFLAGS": ["-lcell"]}
PRINT_ARGUMENTS = '#!/bin/sh\nprintf "%s\\n" "$@"\necho a warning >&2\nexit 3\n'


def spell_for_wine(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.mark.parametrize(
    ("given", "translated"),
    [
        ("Z:\\nowhere\\a.c", "/nowhere/a.c"),
        ("z:/nowhere/a.c", "/nowhere/a.c"),
        ("build\\temp\\a.o", "build/temp/a.o"),
        ("-IZ:\\nowhere", "-I/nowhere"),
        ("-isystemZ:\\nowhere", "-isystem/nowhere"),
        ("--sysroot=Z:\\nowhere", "--sysroot=/nowhere"),
        ("-Wl,-L,Z:\\a,-L,Z:\\b", "-Wl,-L,/a,-L,/b"),
        ("@Z:\\nowhere\\a.rsp", "@/nowhere/a.rsp"),
        ("C:\\users\\a.c", "/prefix/dosdevices/c:/users/a.c"),
        ('-DROOT="Z:\\a"', '-DROOT="Z:\\a"'),
        ("https://example.invalid/a", "https://example.invalid/a"),
    ],
)
def test_windows_paths_are_translated(monkeypatch, given, translated):
    monkeypatch.setenv("WINEPREFIX", "/prefix")
    assert forward.translate_paths(given) == translated


@pytest.mark.parametrize(
    ("given", "on_disk"),
    [
        ("Include/python.h", "include/Python.h"),
        ("INCLUDE/New.o", "include/New.o"),
        ("lib/New.o", "lib/New.o"),
        ("Lib/New.o", "Lib/New.o"),
    ],
)
def test_a_path_gets_the_letter_case_on_disk(tmp_path, given, on_disk):
    write(tmp_path, {"include/Python.h": "", "lib/a": "", "Lib/a": ""})
    assert (
        forward.translate_paths(f"-I{spell_for_wine(tmp_path / given)}")
        == f"-I{tmp_path / on_disk}"
    )


@pytest.fixture
def run_tool(tmp_path):
    """A function that forwards a command to a stand-in tool, and returns what that was given."""

    def run(tool, arguments):
        write(tmp_path, {tool: PRINT_ARGUMENTS, "out": "", "err": ""})
        (tmp_path / tool).chmod(0o755)
        env = {
            "PATH": f"{tmp_path}:{os.defpath}",
            **forwarder.make_forwarder_variables(CELL_FLAGS, tmp_path),
        }
        files = [spell_for_wine(tmp_path / name) for name in ("out", "err", f"{tool}.exe")]
        command = [sys.executable, "-IS", env["MANYCELL_FORWARD_SCRIPT"], *files]
        finished = subprocess.run([*command, *arguments.split()], env=env, cwd=tmp_path)
        assert (tmp_path / "err").read_text() == "a warning\n"
        assert finished.returncode == 3
        return (tmp_path / "out").read_text().splitlines()

    return run


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("gcc", "-O -c a.c -o a.o -O1", "-O -DC -c a.c -o a.o -O1"),
        ("gcc", "-c a.cpp -o a.o", "-DCXX -c a.cpp -o a.o"),
        ("gcc", "-E a.c", "-E a.c -DC"),
        ("g++", "a.o -o a.pyd", "a.o -o a.pyd -DCXX -lcell"),
        ("gfortran", "-S a.f90 -o a.s", "-S a.f90 -o a.s -DF"),
        ("gcc", "--version", "--version"),
        ("windres", "a.rc -o a.o", "a.rc -o a.o"),
    ],
)
def test_the_cells_flags_come_after_setuptools_own_and_before_the_projects(
    run_tool, tool, arguments, expected
):
    assert run_tool(tool, arguments) == expected.split()


def test_response_files_are_expanded(run_tool, tmp_path):
    write(tmp_path, {"outer.rsp": '"Z:\\my dir\\a.o" @inner.rsp', "inner.rsp": "sub\\\\b.o"})
    assert run_tool("ar", "@outer.rsp @missing") == ["/my dir/a.o", "sub/b.o", "@missing"]


def test_msvcs_flags_are_translated_and_the_dropped_ones_are_noted(run_tool, tmp_path):
    assert forwarder.read_dropped_flags(tmp_path) == []
    assert run_tool("gcc", "/O2 /MD /IZ:\\nowhere") == ["-O2", "-I/nowhere"]
    run_tool("gcc", "/MD /GL")
    assert forwarder.read_dropped_flags(tmp_path) == ["/MD", "/GL"]


@pytest.mark.parametrize(
    ("given", "translated"),
    [
        ("/O2", "/O2"),
        ("-IZ:\\nowhere", "-I/nowhere"),
        ("/Fobuild\\a.obj", "/Fobuild/a.obj"),
        ("/TcZ:\\nowhere\\a.c", "/Tc/nowhere/a.c"),
        ("/LIBPATH:Z:\\nowhere", "/LIBPATH:/nowhere"),
        ("/IMPLIB:Z:\\nowhere\\a.lib", "/IMPLIB:/nowhere/a.lib"),
        ('/DROOT="Z:\\a"', '/DROOT="Z:\\a"'),
        ("Z:\\nowhere\\a.obj", "/nowhere/a.obj"),
    ],
)
def test_paths_in_msvcs_options_are_translated(given, translated):
    assert forward.translate_msvc_paths(given) == translated


@pytest.mark.parametrize(
    ("tool", "given", "adapted"),
    [
        ("cl", "/O2 /Tca.c /Od", "/O2 -DC /Tca.c /Od"),
        ("cl", "/O2 /Tpa.cc", "/O2 -DCXX /Tpa.cc"),
        ("link", "/DLL a.obj", "/DLL a.obj -lcell"),
        ("lib", "a.obj", "a.obj"),
        ("llvm-rc", "a.rc", "/I/prefix/dosdevices a.rc"),
    ],
)
def test_the_cells_flags_stand_between_setuptools_and_the_projects(
    monkeypatch, tool, given, adapted
):
    monkeypatch.setenv("WINEPREFIX", "/prefix")
    monkeypatch.setenv("MANYCELL_FORWARD_FLAGS", json.dumps(CELL_FLAGS))
    assert forward.adapt_msvc_arguments(tool, given.split()) == adapted.split()
