"""Scripts of a native suite that load the cell's libraries, which the host's Python cannot do.

A build notes which Python it has found, and also runs generators with it. So it finds a script that
is the host's Python during the build, and the cell's during a suite.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from manycell.host import machine
from manycell.pyenv.virtualenvs import Venv
from manycell.system import trees
from manycell.system.files import write_atomic
from manycell.system.patterns import lazy
from manycell.system.scripts import wrapper

NAME = "python3"
_VARIABLE = "MANYCELL_DRIVER_PYTHON"
_LOADS = lazy(r"\b(CDLL|cdll\.LoadLibrary|ffi\.dlopen)\(")


@cache
def are_in(root: Path) -> bool:
    files = (entry for entry in trees.entries(root) if entry.kind == "file")
    tests = (entry for entry in files if entry.name.endswith(".py") and "test" in entry.name)
    return any(_LOADS.search(entry.text) for entry in tests)


def scripts() -> dict[str, str]:
    if not (own := machine.program(NAME)):
        return {}
    switch = f'[ -z "${_VARIABLE}" ] || exec "${_VARIABLE}" "$@"'
    return dict.fromkeys([NAME, "python"], wrapper([own], before=switch))


def switched(env: Mapping[str, str], venv: Venv, work: Path) -> dict[str, str]:
    write_atomic(file := work / "driver-python", wrapper(venv.command()), executable=True)
    return venv.activate(env) | {_VARIABLE: str(file)}
