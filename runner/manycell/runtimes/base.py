"""The base classes of the runtimes, which also serve for programs that the host runs natively."""

from collections.abc import Iterable, Mapping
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
from manycell.runtimes.crashes import CrashSupport
from manycell.runtimes.loader import Loader
from manycell.runtimes.python import PythonSupport
from manycell.system.process import UNCHANGED_VIEW, Argv, Launcher, MachineView
from manycell.toolchains.base import Compilers

QEMU_VARIABLE = "MANYCELL_QEMU"
"""The variable that names another QEMU. Programs that start under QEMU or Wine then get that."""


class Runtime(Struct, frozen=True, kw_only=True):
    """What starts a cell's programs."""

    loader: Loader
    crashes: CrashSupport = CrashSupport()
    python: PythonSupport = PythonSupport()
    libc: Libc = Libc()
    emulator: Path | None = None
    """A script that runs the program named by its first argument."""
    view: MachineView = UNCHANGED_VIEW
    """How the machine looks to each process of the cell."""
    adapter: ProgramAdapter | None = None
    """What a built program needs before it starts by its path, if anything."""

    needs_pipes: ClassVar[bool] = False
    """Whether its programs fail when a standard stream is a plain file."""
    has_own_programs: ClassVar[bool] = False
    """Whether the emulator finds programs, such as a shell, that are not on the host's PATH."""

    @property
    def platform(self) -> Platform:
        """The platform that its programs are for."""
        return self.loader.platform

    def make_command(self, argv: Argv) -> list[str | Path]:
        """Return how to start a program, whether it is the target's or a script of the host's."""
        if self.emulator and is_binary_for(Path(argv[0]), self.platform):
            return [self.emulator, *argv]
        return list(argv)

    def is_emulated(self, command: Argv) -> bool:
        """Return whether a command starts the emulator."""
        return command[0] == self.emulator

    def spell_path(self, path: Path) -> str:
        """Return a path of the host as the target's programs spell it."""
        return str(path)

    def make_variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return the variables to add to a cell's, for the build and for the tests."""
        return {"MANYCELL_EMULATOR": str(self.emulator)} if self.emulator else {}

    def make_script_environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return the variables for a program of the host's that may start the target's."""
        return dict(env)

    def adapt_programs(self, files: Iterable[Path]) -> None:
        """Make programs able to start that were copied, or linked past the cell's compilers."""
        if self.adapter:
            for file in files:
                adapt_file(self.adapter, str(file))

    def reset_home(self) -> None:
        """Empty the target's own home folder, if it has one beside `HOME`."""

    def keep_awake(
        self, launcher: Launcher, env: Mapping[str, str]
    ) -> AbstractContextManager[None]:
        """Return a context that keeps running whatever makes programs start quickly."""
        return nullcontext()


def make_native_runtime(platform: Platform) -> Runtime:
    """Return the runtime of programs that the host starts as they are."""
    return Runtime(loader=Loader(platform=platform))


class PreparedRuntime(Struct, frozen=True):
    """A runtime, with what only the setting up of its cell needs."""

    runtime: Runtime
    lookalikes: Mapping[str, str] = {}
    """Scripts by name, which are to come first on PATH."""
    emulator_origin: str = ""
    """The emulator's name and version, and where it is from."""
    ucrt_origin: str = ""
    """Whose UCRT the programs run on, where that is not the system's: "Microsoft" or "Wine"."""


class RuntimeSource(Struct, frozen=True):
    """A runtime that has been chosen for a cell, and not yet fetched."""

    platform: Platform
    name: ClassVar[str] = "native"
    """The `runtime` in the results."""
    slowdown: ClassVar[int] = 1
    """What the default time limits are multiplied by."""
    is_emulated: ClassVar[bool] = False
    """Whether timings would measure an emulator."""
    required_host_programs: ClassVar[tuple[str, ...]] = ()
    """Programs that the host itself must have."""

    def list_bundles(self) -> list[Bundle]:
        """Return what `prepare` will fetch."""
        return []

    @property
    def start_description(self) -> str:
        """How a built program starts by its path, in words. Empty where that is no question."""
        return ""

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        """Fetch the runtime, and set it up for the cell whose folder is `work`."""
        return PreparedRuntime(runtime=make_native_runtime(self.platform))
