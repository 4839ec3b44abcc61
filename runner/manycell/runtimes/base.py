"""What every runtime offers. As they stand, these classes serve programs that the host runs."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from manycell.platforms.headers import is_binary_for
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import libraries
from manycell.system.process import Argv, Launcher, environment


@dataclass(frozen=True)
class Runtime:
    platform: Platform
    emulator: Path | None = None
    """A script that runs the program named by its first argument."""
    system_folders: tuple[Path, ...] = ()
    """Where the target's own libraries are, if that is not where the host's are."""
    needs_pipes: ClassVar[bool] = False
    """Whether its programs fail when a standard stream is a plain file."""
    has_own_programs: ClassVar[bool] = False
    """Whether the emulator finds programs, such as a shell, that are not on the host's PATH."""
    python_fix: ClassVar[str] = ""
    """A line that its Python must run first."""

    def command(self, argv: Argv) -> list[str | Path]:
        """How to start a program, whether it is the target's or a script of the host's."""
        if self.emulator and is_binary_for(Path(argv[0]), self.platform):
            return [self.emulator, *argv]
        return [*argv]

    def path(self, path: Path) -> str:
        """A path of the host, as the target's programs spell it."""
        return str(path)

    def add_libraries(self, env: dict[str, str], folders: Iterable[Path]) -> None:
        environment.prepend(env, self.platform.system.library_variable, folders)

    def has_library(self, name: str) -> bool:
        if self.system_folders:
            return bool(libraries.find(name, self.system_folders, self.platform))
        return libraries.host_has(name, self.platform)

    def interpreter(self, python: Path, provisioner: Provisioner) -> Path:
        """A form of the target's Python whose child processes start as well."""
        return python

    def crash_in(self, output: str, code: int | None = None) -> str | None:
        """The name of a crash that only the output shows, and not the exit code."""
        return None

    def awake(self, launcher: Launcher, env: Mapping[str, str]) -> AbstractContextManager[None]:
        """Keep running whatever makes programs start quickly, and end it afterwards."""
        return nullcontext()


@dataclass(frozen=True)
class RuntimeSource:
    platform: Platform
    name: ClassVar[str] = "native"
    """The `runtime` in the results."""
    slowdown: ClassVar[int] = 1
    """What default time limits are multiplied by."""
    emulated: ClassVar[bool] = False
    """Whether timings would measure an emulator."""
    needs: ClassVar[tuple[str, ...]] = ()
    """Programs that the host itself must have."""

    def bundles(self) -> list[Bundle]:
        return []

    def prepare(self, provisioner: Provisioner, work: Path) -> Runtime:
        return Runtime(self.platform)
