"""Support for *drivers*: Python scripts in a native suite that load the cell's libraries.

The host's Python cannot load those. But a build notes which Python it has found, and also runs
generators with it. So the build finds a script that is the host's Python during the build, and the
cell's during a suite.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from manycell.host import machine
from manycell.pyenv.virtualenvs import Venv
from manycell.system.files import write_atomic
from manycell.system.scripts import make_wrapper_script
from manycell.workspace.snapshot import FileList

PYTHON_NAME = "python3"
"""The name of the host's Python, and of the script that takes its place."""

_SWITCH_VARIABLE = "MANYCELL_DRIVER_PYTHON"
"""The variable that names the cell's Python while a suite runs."""
# A call of ctypes or cffi that loads a library, such as "CDLL(".
_LOADS_LIBRARY = re.compile(r"\b(CDLL|cdll\.LoadLibrary|ffi\.dlopen)\(")


@lru_cache(maxsize=8)
def has_driver_scripts(files: FileList) -> bool:
    """Return whether a project has a Python test script that loads a native library."""
    test_scripts = [name for name in files if name.endswith(".py") and "test" in name]
    return any(_LOADS_LIBRARY.search(files.read_text(name)) for name in test_scripts)


def make_python_scripts(for_build: Path | None = None) -> dict[str, str]:
    """Return the scripts that stand for Python, by name, or none if there is no Python to start.

    During the build they start `for_build`, or else the host's Python.
    """
    build_python = for_build or machine.find_host_program(PYTHON_NAME)
    if not build_python:
        return {}
    switch = f'[ -z "${_SWITCH_VARIABLE}" ] || exec "${_SWITCH_VARIABLE}" "$@"'
    script = make_wrapper_script([build_python], before=switch)
    return {PYTHON_NAME: script, "python": script}


def switch_to_cell_python(env: Mapping[str, str], venv: Venv, work: Path) -> dict[str, str]:
    """Return `env` changed so that the scripts start the Python of a cell's virtualenv.

    For that, this writes one more script into the folder `work`.
    """
    cell_python = work / "driver-python"
    write_atomic(cell_python, make_wrapper_script(venv.make_command()), executable=True)
    switched_env = venv.activate(env)
    switched_env[_SWITCH_VARIABLE] = str(cell_python)
    return switched_env
