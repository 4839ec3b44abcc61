"""Letting a wheel's build on Windows import the extension that it has just linked.

Generators of stubs do that. Python does not look on PATH for the DLLs that an extension needs, so
the build's virtualenv is told their folders. The tests have another virtualenv, and get only the
DLLs that the stage `inspect` has accepted.
"""

from manycell.builders.environment import BuildEnvironment
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.base import Runtime
from manycell.system.files import write_atomic

# Cells share the virtualenv, so it cannot name one cell's folders itself.
_FOLDERS_VARIABLE = "MANYCELL_BUILD_DLLS"
STARTUP_LINE = (
    f"import os; [os.add_dll_directory(folder) for folder in"
    f" os.environ.get('{_FOLDERS_VARIABLE}', '').split(';') if folder]"
)
"""The line of a .pth file, which the virtualenv's Python runs at each start."""


def install_startup_line(venv: Venv) -> None:
    """Make a virtualenv's Python look for DLLs in the folders that `make_variables` names."""
    write_atomic(venv.site_packages / "manycell-dlls.pth", STARTUP_LINE)


def make_variables(build: BuildEnvironment, runtime: Runtime) -> dict[str, str]:
    """Return the variable with the folders of the dependencies' and the compilers' DLLs."""
    folders = [*build.deps.libraries, *build.compilers.libraries]
    if build.toolkit:
        folders += build.toolkit.libraries
    # Python refuses a folder that does not exist.
    entries = [runtime.spell_path(folder) for folder in folders if folder.is_dir()]
    return {_FOLDERS_VARIABLE: ";".join(entries)}
