"""Scripts of a native suite that load the cell's libraries, which the host's Python cannot do.

A build notes which Python it has found, and also runs generators with it. So it finds a script that
is the host's Python during the build, and the cell's during a suite.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from manycell.host import machine
from manycell.pyenv.virtualenvs import Venv
from manycell.system.files import write_atomic
from manycell.system.scripts import wrapper
from manycell.workspace.snapshot import FileList

NAME = "python3"
_VARIABLE = "MANYCELL_DRIVER_PYTHON"
_LOADS = re.compile(r"\b(CDLL|cdll\.LoadLibrary|ffi\.dlopen)\(")


@lru_cache(maxsize=8)
def are_in(files: FileList) -> bool:
    tests = (name for name in files if name.endswith(".py") and "test" in name)
    return any(_LOADS.search(files.read_text(name)) for name in tests)


def scripts() -> dict[str, str]:
    if not (own := machine.program(NAME)):
        return {}
    switch = f'[ -z "${_VARIABLE}" ] || exec "${_VARIABLE}" "$@"'
    return dict.fromkeys([NAME, "python"], wrapper([own], before=switch))


def switched(env: Mapping[str, str], venv: Venv, work: Path) -> dict[str, str]:
    write_atomic(file := work / "driver-python", wrapper(venv.command()), executable=True)
    return venv.activate(env) | {_VARIABLE: str(file)}
