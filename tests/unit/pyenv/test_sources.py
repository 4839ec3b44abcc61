"""Choosing where a cell's Python comes from."""

import sys
from pathlib import Path

import pytest
from samples import plan_in, write

from manycell.axes.libc import Libc
from manycell.config.settings import InterpreterSettings
from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.pyenv import headers, sources
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import write_atomic

HOST = machine.detect_host()
WINDOWS = PLATFORMS["windows", "x86", 64]
OWN_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
SHA256 = "0" * 64


def choose(platform, version=None, libc=None):
    return sources.choose_default_python(platform, version, host_tools=False, libc=libc or Libc())


def test_a_matrix_without_an_interpreter_gives_no_source(tmp_path):
    assert sources.find_configured_python(None, tmp_path) is None
    assert sources.find_configured_python(InterpreterSettings(), tmp_path) is None


def test_a_given_path_is_looked_for_in_the_project_and_then_on_path(tmp_path, monkeypatch):
    for file in ("project/both", "bin/both", "bin/on-path"):
        write_atomic(tmp_path / file, "", executable=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    root = tmp_path / "project"
    assert sources.find_configured_python(InterpreterSettings("both"), root).path == root / "both"
    assert (
        sources.find_configured_python(InterpreterSettings("on-path"), root).path
        == tmp_path / "bin/on-path"
    )


def test_a_given_path_that_is_absent_fails_only_when_it_is_needed(tmp_path, provisioner):
    source = sources.find_configured_python(InterpreterSettings("absent/python"), tmp_path)
    assert not source.is_at_hand([])
    with pytest.raises(StageError, match=r"there is no .*absent/python\. Correct `interpreter:`"):
        source.locate(provisioner)


def test_an_archive_needs_a_hash(tmp_path):
    with pytest.raises(StageError, match="needs a `sha256`"):
        sources.find_configured_python(InterpreterSettings(archive="python.zip"), tmp_path)


def test_with_an_archive_the_path_names_the_executable_inside(tmp_path):
    source = sources.find_configured_python(
        InterpreterSettings("bin/pypy", "python.zip", SHA256), tmp_path
    )
    assert source.bundle.specs == ((tmp_path / "python.zip").as_uri(),)
    assert source.globs == ("bin/pypy",)
    assert source.is_at_hand([source.bundle])
    assert not source.is_at_hand([])


@pytest.mark.parametrize("version", [None, OWN_VERSION])
def test_the_host_takes_the_python_that_runs_manycell(version):
    source = choose(HOST, version)
    assert source.path == Path(sys._base_executable).resolve()
    assert source.list_bundles() == []


@pytest.mark.parametrize("version", [None, OWN_VERSION])
def test_a_python_without_headers_gives_way_to_a_fetched_one_of_its_version(monkeypatch, version):
    monkeypatch.setattr(headers, "has_headers", lambda *arguments: False)
    sources._discover_python.cache_clear()
    source = sources.choose_default_python(HOST, version, host_tools=True, libc=Libc())
    sources._discover_python.cache_clear()
    assert source.bundle.specs == (f"python={OWN_VERSION}",)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CMakeLists.txt", "find_package(Python3 COMPONENTS\n Development.Module)", True),
        ("CMakeLists.txt", "add_subdirectory(third)\npybind11_add_module(a a.cpp)", True),
        ("CMakeLists.txt", "find_package(Python3 COMPONENTS Interpreter)", False),
        ("meson.build", "py.extension_module('a', 'a.c')", True),
        ("configure.ac", "AX_PYTHON_DEVEL", True),
        ("Makefile", "a.c:\n\tpython3 generate.py", False),
    ],
)
def test_only_a_build_of_an_extension_misses_the_headers(
    tmp_path, monkeypatch, name, text, expected
):
    write(tmp_path, {name: text})
    files = plan_in(tmp_path).folders.source_files
    monkeypatch.setattr(headers, "has_headers", lambda *arguments: False)
    assert headers.would_miss_headers(files, for_fetched_compiler=False) == expected
    monkeypatch.setattr(headers, "has_headers", lambda *arguments: True)
    assert not headers.would_miss_headers(files, for_fetched_compiler=False)


def test_a_fetched_compiler_cannot_use_headers_that_are_split_as_debians_are(tmp_path):
    folder = str(tmp_path / "python3.11")
    assert not headers.has_headers(folder, for_fetched_compiler=False)
    write(tmp_path, {"python3.11/Python.h": "", "python3.11/pyconfig.h": ""})
    assert headers.has_headers(folder, for_fetched_compiler=True)
    write(tmp_path, {"x86_64-linux-gnu/python3.11/pyconfig.h": ""})
    assert headers.has_headers(folder, for_fetched_compiler=False)
    assert not headers.has_headers(folder, for_fetched_compiler=True)


def test_another_processor_takes_the_python_of_its_sysroot():
    source = choose(PLATFORMS["linux", "s390x", 64])
    assert source.bundle.name == "Debian s390x"
    assert source.globs == ("usr/bin/python3",)


@pytest.mark.parametrize(
    ("platform", "version", "libc", "specs", "program"),
    [
        (HOST, "3.9", Libc(), ("python=3.9",), "bin/python3.9"),
        (HOST, "3.99t", Libc(), ("python=3.99.*=*_cp399t",), "bin/python3.99t"),
        (HOST, None, Libc("glibc", "2.17"), ("python=3.11", "__glibc=2.17"), "bin/python3.11"),
        (WINDOWS, None, Libc(), ("python=3.11",), "bin/python3.11"),
    ],
)
def test_other_pythons_come_from_conda_forge(platform, version, libc, specs, program):
    source = choose(platform, version, libc)
    assert source.bundle.registry == "conda"
    assert source.bundle.platform == platform.conda
    assert source.bundle.specs == specs
    assert source.globs == ("python.exe", program)


@pytest.mark.parametrize(("version", "built"), [(None, "3.11"), ("3.13", "3.13")])
def test_the_python_for_32_bit_windows_is_built_from_source(version, built):
    source = choose(PLATFORMS["windows", "x86", 32], version)
    assert f"Python {built}'s source" in [bundle.name for bundle in source.list_bundles()]


def test_another_python_for_32_bit_windows_needs_an_interpreter():
    with pytest.raises(Unavailable, match=r"is 3.11 or 3.13, and not 3.12; give one with `interp"):
        choose(PLATFORMS["windows", "x86", 32], "3.12")


@pytest.mark.parametrize(("version", "free_threaded"), [(None, False), ("3.13t", True)])
def test_the_python_for_musl_is_built_from_source(version, free_threaded):
    source = choose(HOST, version, Libc("musl"))
    names = [bundle.name for bundle in source.list_bundles()]
    assert names[:2] == ["Python 3.13's source", "Python's libraries"]
    assert names[-2:] == ["musl", "make"]
    assert source.free_threaded == free_threaded


def test_musl_has_only_one_version_of_python():
    with pytest.raises(Unavailable, match=r"the Python for musl is 3\.13 and not 3\.9"):
        choose(HOST, "3.9", Libc("musl"))
