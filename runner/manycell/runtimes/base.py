"""What every runtime offers. As they stand, these classes serve programs that the host runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from manycell.artifacts.headers import is_binary_for
from manycell.axes.libc import Libc
from manycell.driver.orders import ProgramAdapter
from manycell.driver.programs import adapt_file
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import libraries
from manycell.system.process import AS_IT_IS, Argv, Launcher, MachineView, environment
from manycell.toolchains.base import Compilers


class Stub(Struct, frozen=True):
    """How a debugger reaches a program that an emulator runs."""

    env: dict[str, str]
    """With these variables the emulator waits for it."""
    loaded: Path
    """The file that the emulator loads."""
    root: Path | None = None
    """Where the absolute paths of the program's libraries start."""


class Runtime(Struct, frozen=True):
    platform: Platform
    emulator: Path | None = None
    """A script that runs the program named by its first argument."""
    system_folders: tuple[Path, ...] = ()
    """Where the target's own libraries are, if that is not where the host's are."""
    view: MachineView = AS_IT_IS
    """For each process of the cell."""
    adapter: ProgramAdapter | None = None
    """What a built program needs before it starts by its path, if anything."""
    lookalikes: Mapping[str, str] = {}
    """Scripts by name, to come first on PATH."""
    origin: str = ""
    """The emulator's name and version, and where it is from."""
    libc: Libc = Libc()
    private_libraries: Path | None = None
    """A folder of the cell's whose libraries the host's programs could not run with."""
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

    def is_emulated(self, command: Argv) -> bool:
        return command[0] == self.emulator

    def path(self, path: Path) -> str:
        """A path of the host, as the target's programs spell it."""
        return str(path)

    def add_libraries(self, env: dict[str, str], folders: Iterable[Path]) -> None:
        kept = [folder for folder in folders if not self._would_break_host(folder)]
        environment.prepend(env, self.platform.system.library_variable, kept)

    def _would_break_host(self, folder: Path) -> bool:
        """ctest needs libz too. The cell's own programs find the folder by their run path."""
        is_the_cells = folder == self.private_libraries
        names = (file.name for file in folder.glob("*.so.*")) if is_the_cells else ()
        return any(libraries.host_has(name, self.platform) for name in names)

    def is_for_another_libc(self, program: Path) -> bool:
        return False

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """What it adds to a cell's, for the build and for the tests."""
        return {"MANYCELL_EMULATOR": str(self.emulator)} if self.emulator else {}

    def for_scripts(self, env: Mapping[str, str]) -> dict[str, str]:
        """For a command that is the host's own, and may start the target's."""
        return dict(env)

    def adapt(self, files: Iterable[Path]) -> None:
        """For programs that were copied, or linked past the cell's compilers."""
        if self.adapter:
            for file in files:
                adapt_file(self.adapter, str(file))

    def has_library(self, name: str) -> bool:
        if self.system_folders:
            return bool(libraries.find(name, self.system_folders, self.platform))
        return libraries.host_has(name, self.platform)

    def interpreter(self, python: Path, provisioner: Provisioner) -> Path:
        """A form of the target's Python whose child processes start as well."""
        return python

    def for_backtraces(
        self, env: Mapping[str, str], helper: Callable[[], Path | None], notes: Path
    ) -> dict[str, str]:
        """`env` with what makes a program that crashes leave its stack in `notes` or its output."""
        if not (name := self.platform.system.preload_variable) or not (library := helper()):
            return dict(env)
        env = {**env, name: str(library), "MANYCELL_CRASH_NOTES": str(notes)}
        # The loader would split the path at a space.
        if " " in str(library):
            self.add_libraries(env, [library.parent])
            env[name] = library.name
        return env

    def frames_in(self, output: str, folders: Sequence[Path]) -> Iterable[tuple[Path, int]]:
        """Of a stack that such a crash has printed, each binary in `folders` with its offset."""
        return ()

    def for_a_stub(self, program: Path, socket: Path) -> Stub | None:
        """None where a debugger starts the program itself."""
        return None

    def preloading(self, files: Sequence[Path], env: Mapping[str, str]) -> dict[str, str]:
        """The variables with which its Python loads these libraries before all others."""
        changed = {}
        # The loader would split a path at a space.
        if awkward := [file for file in files if " " in str(file)]:
            name = self.platform.system.library_variable
            changed[name] = env.get(name, "")
            environment.prepend(changed, name, [file.parent for file in awkward])
        names = ":".join(file.name if file in awkward else str(file) for file in files)
        return changed | self._to_preload(names)

    def _to_preload(self, names: str) -> dict[str, str]:
        return {self.platform.system.preload_variable: names}

    def crash_in(self, output: str, code: int | None = None) -> str | None:
        """The name of a crash that only the output shows, and not the exit code."""
        return None

    def reset_home(self) -> None:
        """Empty the target's own home folder, if it has one beside `HOME`."""

    def awake(self, launcher: Launcher, env: Mapping[str, str]) -> AbstractContextManager[None]:
        """Keep running whatever makes programs start quickly, and end it afterwards."""
        return nullcontext()


class RuntimeSource(Struct, frozen=True):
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

    @property
    def start(self) -> str:
        """How a built program starts by its path, in words. Empty where that is no question."""
        return ""

    def prepare(self, provisioner: Provisioner, work: Path, compilers: Compilers) -> Runtime:
        return Runtime(self.platform)
