"""The `python3` that is the host's during a build, and the cell's during a suite."""

import subprocess
from pathlib import Path

import pytest
from samples import LINUX, write

from manycell.pyenv import drivers
from manycell.pyenv.interpreter import Python, PythonTraits
from manycell.pyenv.virtualenvs import Venv, VenvContents
from manycell.runtimes.base import make_native_runtime
from manycell.system.files import write_atomic
from manycell.workspace.snapshot import FileList, ProjectFile


@pytest.mark.parametrize(
    ("name", "text", "is_driver"),
    [
        ("tests/load.py", "ctypes.CDLL(path)", True),
        ("test_a.py", "cdll.LoadLibrary(path)", True),
        ("test_a.py", "ffi.dlopen(path)", True),
        ("test_a.py", "import ctypes", False),
        ("bindings.py", "ctypes.CDLL(path)", False),
        ("tests/notes.txt", "ctypes.CDLL(path)", False),
    ],
)
def test_a_driver_is_a_test_script_that_loads_a_library(tmp_path, name, text, is_driver):
    write(tmp_path, {name: text})
    files = FileList(tmp_path, {name: ProjectFile(len(text), 0, 0o644, "")})
    assert drivers.has_driver_scripts(files) == is_driver


def test_a_host_without_python_gets_no_scripts(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert drivers.make_python_scripts() == {}


def test_the_script_starts_the_hosts_python_until_it_is_switched(tmp_path, monkeypatch):
    write_atomic(tmp_path / "host/python3", '#!/bin/sh\necho host "$@"', executable=True)
    write_atomic(tmp_path / "venv/bin/python", '#!/bin/sh\necho cell "$@"', executable=True)
    monkeypatch.setenv("PATH", str(tmp_path / "host"))
    scripts = drivers.make_python_scripts()
    assert list(scripts) == ["python3", "python"]
    write_atomic(tmp_path / "script", scripts["python3"], executable=True)
    command = [tmp_path / "script", "a.py"]
    assert subprocess.check_output(command, env={}) == b"host a.py\n"

    traits = PythonTraits(version="3.11.2", bits=64, low_heap=False, has_venv=True)
    python = Python(Path("python3"), traits, make_native_runtime(LINUX))
    venv = Venv(python, tmp_path / "venv", VenvContents(packages=[], libraries=[], instance=""))
    env = drivers.switch_to_cell_python({}, venv, tmp_path)
    assert subprocess.check_output(command, env=env) == b"cell a.py\n"
    assert env["VIRTUAL_ENV"] == str(tmp_path / "venv")
