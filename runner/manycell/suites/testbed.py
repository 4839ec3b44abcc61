"""Where and how a built cell's programs start. Suites, `exec` and `debug` all use this."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import elf
from manycell.diagnosis.postmortem import Postmortem
from manycell.model.failures import DiagnosedError, Failure, FailureKind
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.base import Runtime
from manycell.system.errors import StageError
from manycell.system.process import Launcher, environment
from manycell.workspace.folders import CellFolders

PYTHON_COMMANDS = ("python", "python3", "pytest")
"""The first words of commands that need the cell's Python."""
HIGH_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "0", "MALLOC_MMAP_MAX_": str(2**31 - 1)}
"""With these, glibc takes each block from its own mmap, and not from a heap below 4 GB."""


class Testbed(Struct, frozen=True, kw_only=True):
    """The folders, runtime and variables with which a built cell's tests are started."""

    __test__ = False

    folders: CellFolders
    runtime: Runtime
    provisioner: Provisioner
    env: dict[str, str]
    venv: Venv | None = None
    prefix: Sequence[str] = ()
    """What the axes and the instruments put in front of a suite's command."""
    high_addresses: bool = False
    """Whether to allocate above 4 GB, so that a pointer that is cut to 32 bits crashes."""

    @property
    def launcher(self) -> Launcher:
        """What starts a program, and copies its output into the stage's log."""
        return self.provisioner.launcher.with_view(self.runtime.view)

    @property
    def postmortem(self) -> Postmortem:
        """What explains the end of a program."""
        return Postmortem(self.runtime, self.folders)

    def activate_venv(self) -> dict[str, str]:
        """Return the variables, with the cell's virtualenv active if it has one."""
        return self.venv.activate(self.env) if self.venv else self.env

    def adapt_for_scripts(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return the variables for a program of the host's that may start the cell's."""
        # A shell cannot follow a Windows path, and a program under Wine can follow the host's.
        return self.runtime.make_script_environment(env) | {
            "MANYCELL_LIB_DIR": str(self.folders.lib)
        }

    def list_malloc_variables(self) -> dict[str, str]:
        """Return HIGH_MALLOC if `high_addresses` is set and a heap would lie below 4 GB.

        It is not set otherwise, since it could make tests that allocate a lot time out.
        """
        if not self.high_addresses:
            return {}
        if self.venv and self.venv.python.traits.low_heap:
            return HIGH_MALLOC
        built_files = filter(Path.is_file, self.folders.lib.glob("*"))
        return HIGH_MALLOC if any(map(elf.has_fixed_address, built_files)) else {}

    def resolve_command(self, words: Sequence[str], folder: Path, path: str) -> list[str | Path]:
        """Return a command that is to start in `folder`, with its program found.

        That is the cell's Python, something that the cell has built, or a program on `path`.
        """
        name, *arguments = words
        if name in PYTHON_COMMANDS:
            if not self.venv:
                raise StageError(f"this cell has no Python, so it cannot run {name}")
            if name == "pytest":
                return self.venv.make_command("-m", "pytest", *arguments)
            return self.venv.make_command(*arguments)
        program = self.find_built_program(name, folder) or environment.find_program(name, path)
        if program:
            return self.runtime.make_command([program, *arguments])
        if self.runtime.emulator and self.runtime.has_own_programs:
            return [self.runtime.emulator, *words]
        message = f"{name}: not found among the built programs, nor on PATH"
        raise DiagnosedError(message, Failure(FailureKind.MISSING_TOOL, name))

    def find_built_program(self, name: str, folder: Path) -> Path | None:
        """Return the cell's own program that a command in `folder` starts by this name, if any."""
        searched = [self.folders.lib, self.folders.build_tree]
        if os.path.dirname(name):
            searched.append(folder)
        for place in searched:
            for ending in (self.runtime.platform.system.exe_suffix, ""):
                file = place / f"{name}{ending}"
                if file.is_file():
                    return file
        return None
