"""How a crash of a cell's program is noticed, and how its stack is had."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.runtimes.loader import Loader


class CodeAddress(NamedTuple):
    """A return address, as a binary and an offset from where that was loaded."""

    binary: Path
    offset: int


class GdbStub(Struct, frozen=True):
    """How a debugger reaches a program that an emulator runs."""

    env: dict[str, str]
    """With these variables the emulator waits for the debugger."""
    loaded: Path
    """The file that the emulator loads."""
    root: Path | None = None
    """Where the absolute paths of the program's libraries start."""


class CrashSupport(Struct, frozen=True):
    """This base class is for programs whose exit code shows a crash, and that gdb can start."""

    def find_crash(self, output: str, exit_code: int | None = None) -> str | None:
        """Return the name of a crash that only the output shows, and not the exit code."""
        return None

    def enable_stacks(
        self,
        env: Mapping[str, str],
        loader: Loader,
        build_helper: Callable[[], Path | None],
        notes: Path,
    ) -> dict[str, str]:
        """Return the variables with which a crash leaves its stack, in `notes` or in its output."""
        preload_variable = loader.platform.system.preload_variable
        helper = build_helper() if preload_variable else None
        if not helper:
            return dict(env)
        changed = {**env, preload_variable: str(helper), "MANYCELL_CRASH_NOTES": str(notes)}
        # The loader would split the path at a space.
        if " " in str(helper):
            loader.add_folders(changed, [helper.parent])
            changed[preload_variable] = helper.name
        return changed

    def read_printed_stack(self, output: str, folders: Sequence[Path]) -> list[CodeAddress]:
        """Return the addresses of a printed stack that lie in the binaries below these folders."""
        return []

    def make_gdb_stub(self, program: Path, socket: Path) -> GdbStub | None:
        """Return how gdb attaches to a program, or None if gdb can start it itself."""
        return None
