"""Handing the user's terminal to a gdb that has a test's program under it."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from manycell.artifacts import magic
from manycell.instruments.debugger import gdb
from manycell.instruments.debugger.starts import ProgramStart
from manycell.runtimes.crashes import GdbStub
from manycell.suites.testbed import Testbed
from manycell.system.errors import StageError
from manycell.system.files import write_atomic
from manycell.system.process import Launcher, environment, run_interactively


class GdbSession:
    """One gdb for one start of a program."""

    def __init__(
        self,
        testbed: Testbed,
        start: ProgramStart,
        library_folders: Sequence[Path],
        users_arguments: list[str],
    ) -> None:
        """`library_folders` are the library folders of the cell's `native_deps`."""
        self._testbed = testbed
        self._runtime = testbed.runtime
        self._start = start
        self._library_folders = library_folders
        self._arguments = gdb.add_run_command(users_arguments)
        self._gdb = gdb.find_gdb(self._runtime.platform, testbed.provisioner)

    def run(self) -> int:
        """Run gdb until the user leaves it, and return its exit code."""
        # A socket's path must be short.
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            socket = folder / "stub"
            stub = self._runtime.crashes.make_gdb_stub(self._start.program, socket)
            if stub:
                return self._attach_to_emulator(stub, socket, folder)
            return self._start_program(folder)

    def _start_program(self, folder: Path) -> int:
        start = self._start
        command = self._make_command(gdb.list_start_commands(start.env, start.folder), folder)
        return run_interactively(
            [*command, "--args", start.program, *start.arguments],
            env=self._make_env() | {"SHELL": "/bin/sh"},
            cwd=self._testbed.folders.project,
            view=self._runtime.view,
        )

    def _attach_to_emulator(self, stub: GdbStub, socket: Path, folder: Path) -> int:
        start = self._start
        runtime = self._runtime
        loaded = stub.loaded
        launched = magic.read_launched_program(loaded)
        if launched:
            loaded = folder / loaded.name
            write_atomic(loaded, launched)
        libraries = [
            self._testbed.folders.lib,
            *self._library_folders,
            *runtime.loader.system_folders,
        ]
        attaching = gdb.list_attach_commands(runtime.platform, socket, stub.root, libraries)
        command = self._make_command(attaching, folder)

        launcher = Launcher(on_output=_show_output, view=runtime.view)
        emulated = runtime.make_command([start.program, *start.arguments])
        with launcher.start(emulated, env=start.env | stub.env, cwd=start.folder) as emulator:
            while not socket.exists():
                if emulator.wait():
                    raise StageError("QEMU did not wait for gdb", emulator.finish().output)
            project = self._testbed.folders.project
            return run_interactively([*command, loaded], env=self._make_env(), cwd=project)

    def _make_command(self, gdb_commands: list[str], folder: Path) -> list[str | Path]:
        """Return the command line of a gdb that first runs these commands."""
        folders = self._testbed.folders
        settings = gdb.list_settings(folders.copy, Path(folders.snapshot.top))
        script = folder / "commands"
        write_atomic(script, "\n".join([*settings, *gdb_commands, ""]))
        return [*self._gdb.command, "-q", "-x", script, *self._arguments]

    def _make_env(self) -> dict[str, str]:
        return (
            environment.get_basic_variables()
            | environment.select_variables(["TERM", "COLORTERM"])
            | self._gdb.env
        )


def _show_output(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.flush()
