"""What every target offers. `Runtime` is also the whole of it for programs that the host runs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from manycell.platforms.headers import is_binary_for
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Supplies
from manycell.system.errors import StageError
from manycell.system.process import Launcher, environment
from manycell.system.process.launcher import Argv


@dataclass(frozen=True)
class PythonSource:
    """An executable on the host, or the globs that find one in a bundle."""

    path: Path | None = None
    bundle: Bundle | None = None
    globs: tuple[str, ...] = ()

    def locate(self, supplies: Supplies) -> Path:
        if not self.bundle:
            if not (self.path and self.path.is_file()):
                raise StageError(f"there is no {self.path}. Correct `interpreter:`")
            return self.path
        folder = supplies.get(self.bundle)
        for pattern in self.globs:
            if found := sorted(folder.glob(pattern)):
                return found[0]
        raise StageError(f"{self.bundle.name} holds no {self.globs[0]}. Check `interpreter:`")


@dataclass
class Runtime:
    platform: Platform
    emulator: Path | None = None
    """A script that runs the program named by its first argument."""
    system_folders: tuple[Path, ...] = ()
    """Where the target's own libraries are, if that is not where the host's are."""

    needs_pipes: ClassVar[bool] = False
    """Whether its programs fail when a standard stream is a plain file."""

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

    def interpreter(self, python: Path, supplies: Supplies) -> Path:
        """A form of the target's Python whose child processes start as well."""
        return python

    @contextmanager
    def awake(self, launcher: Launcher, env: Mapping[str, str]) -> Iterator[None]:
        """Keep running whatever makes programs start quickly, and end it afterwards."""
        yield


class Target(Protocol):
    @property
    def name(self) -> str:
        """The `runtime` in the results."""

    @property
    def slowdown(self) -> int:
        """What default time limits are multiplied by."""

    @property
    def emulated(self) -> bool:
        """Whether timings would measure an emulator."""

    @property
    def needs(self) -> tuple[str, ...]:
        """Programs that the host itself must have."""

    def bundles(self) -> list[Bundle]: ...

    def prepare(self, supplies: Supplies, work: Path) -> Runtime: ...

    def python(self, version: str | None) -> PythonSource:
        """Unavailable if no registry has one."""
