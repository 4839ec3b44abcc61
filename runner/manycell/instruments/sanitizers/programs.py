"""The sanitizers that are programs: valgrind and compute-sanitizer."""

from pathlib import Path

from msgspec import Struct

from manycell.axes import COMPILER, CUDA, SANITIZER, Cell
from manycell.axes.libc import Libc
from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError


class ProgramSource(Struct, frozen=True):
    """Where valgrind or compute-sanitizer comes from."""

    name: str
    installed: Path | None
    bundle: Bundle
    """What to fetch if none is installed."""

    def list_bundles(self) -> list[Bundle]:
        """Return what `locate` will fetch."""
        return [] if self.installed else [self.bundle]

    def locate(self, provisioner: Provisioner) -> tuple[Path, str]:
        """Return the executable and its origin."""
        if self.installed:
            return self.installed, f"{self.name} (host)"
        folder = provisioner.fetch_bundle(self.bundle)
        file_name = self.name + machine.detect_host().system.exe_suffix
        for file in [folder / "bin" / file_name, *sorted(folder.rglob(file_name))]:
            if file.is_file():
                return file, f"{self.name} {provisioner.get_version(self.bundle)} (conda-forge)"
        raise StageError(f"{self.bundle.name} holds no {file_name}. Install it, and put it on PATH")


def choose_program(cell: Cell, host_tools: bool) -> ProgramSource | None:
    """Return the source of a cell's sanitizer, if that is a program."""
    subdir = machine.detect_host().conda
    if cell[SANITIZER].has_valgrind:
        bundle = Bundle("valgrind", "conda", ("valgrind",), subdir)
        return ProgramSource("valgrind", _find_installed_valgrind(host_tools), bundle)
    if not cell[SANITIZER].gpu_tool:
        return None
    # Allow a newer compute-sanitizer: it checks an older toolkit's programs too, and not every
    # toolkit comes with one.
    toolkit = str(cell[CUDA])
    next_major = int(toolkit.partition(".")[0]) + 1
    specs = ("cuda-sanitizer-api", f"cuda-version>={toolkit},<{next_major}")
    name = "compute-sanitizer"
    installed = machine.find_host_program(name) if host_tools else None
    return ProgramSource(name, installed, Bundle(name, "conda", specs, subdir))


def choose_libc(cell: Cell, host_tools: bool) -> Libc:
    """Return conda-forge's glibc for a fetched valgrind, and otherwise the default C library.

    valgrind needs the dynamic loader's debug symbols, which a host usually has only if valgrind is
    installed there.
    """
    is_fetched = cell[SANITIZER].has_valgrind and not _find_installed_valgrind(host_tools)
    can_change = (
        cell[COMPILER].is_built_in and cell.platform == machine.detect_host() and not cell[CUDA]
    )
    return Libc("glibc", "2.28") if is_fetched and can_change else Libc()


def get_valgrind_header(valgrind: Path) -> Path:
    """Return the header through which a program talks to this valgrind."""
    return valgrind.parents[1] / "include/valgrind/memcheck.h"


def _find_installed_valgrind(host_tools: bool) -> Path | None:
    valgrind = machine.find_host_program("valgrind") if host_tools else None
    return valgrind if valgrind and get_valgrind_header(valgrind).exists() else None
