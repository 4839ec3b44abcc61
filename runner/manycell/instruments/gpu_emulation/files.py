"""The files in a cell's folder through which the emulator's parts talk to each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from manycell.system.files import write_atomic


class RuntimeSettings(Struct, frozen=True, kw_only=True):
    """How the runtime is to run kernels. runtime/settings.h describes the fields."""

    cores: int
    fill: int = 0xFF
    reverses_order: bool = False
    runs_late: bool = False
    finds_overruns: bool = False
    finds_races: bool = False
    finds_unset: bool = False
    finds_missing_waits: bool = False


class EmulatorFiles(Struct, frozen=True):
    """The paths of one cell's toolkit. The runtime finds its files beside its own library."""

    work: Path
    usual_settings: RuntimeSettings

    @property
    def root(self) -> Path:
        """The folder of the toolkit."""
        return self.work / "gpu-emulator"

    @property
    def library_folder(self) -> Path:
        """The folder of its libraries."""
        return self.root / "lib64"

    @property
    def reports_link(self) -> Path:
        """A link to the folder that gets the reports. It exists only while a suite runs."""
        return self.library_folder / "reports"

    @property
    def addr2line(self) -> Path:
        """A link to LLVM's addr2line. GNU's gives clang's inlined calls the wrong names."""
        return self.root / "llvm-addr2line"

    @property
    def refusal(self) -> Path:
        """The file with a source's name and clang's messages, if only nvcc could compile it."""
        return self.root / "refusal"

    def write_settings(self, settings: RuntimeSettings) -> None:
        """Set how each process that starts from now on runs its kernels."""
        lines = [f"{name} {int(value)}\n" for name, value in asdict(settings).items()]
        write_atomic(self.library_folder / "settings", "".join(lines))

    @contextmanager
    def use_settings(self, settings: RuntimeSettings) -> Iterator[None]:
        """Use other settings than the usual ones, for the length of a `with` block."""
        self.write_settings(settings)
        try:
            yield
        finally:
            self.write_settings(self.usual_settings)
