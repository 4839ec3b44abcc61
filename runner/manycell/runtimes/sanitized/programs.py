"""The sanitizers that are programs: valgrind and compute-sanitizer."""

from pathlib import Path

from msgspec import Struct

from manycell.axes import COMPILER, CUDA, LIBC, SANITIZER, Cell
from manycell.axes.libc import Libc
from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError


def valgrind_header(program: Path) -> Path:
    return program.parents[1] / "include/valgrind/memcheck.h"


def installed_valgrind(host_tools: bool) -> Path | None:
    found = machine.program("valgrind") if host_tools else None
    return found if found and valgrind_header(found).exists() else None


class ProgramSource(Struct, frozen=True):
    name: str
    installed: Path | None
    bundle: Bundle

    def bundles(self) -> list[Bundle]:
        return [] if self.installed else [self.bundle]

    def prepare(self, provisioner: Provisioner) -> tuple[Path, str]:
        """With where it is from."""
        if self.installed:
            return self.installed, f"{self.name} (host)"
        folder = provisioner.get(self.bundle)
        name = self.name + machine.host().system.exe_suffix
        for file in [folder / "bin" / name, *sorted(folder.rglob(name))]:
            if file.is_file():
                return file, f"{self.name} {provisioner.version(self.bundle)} (conda-forge)"
        raise StageError(f"{self.bundle.name} holds no {name}. Install it, and put it on PATH")


def choose(cell: Cell, host_tools: bool) -> ProgramSource:
    subdir = machine.host().conda
    if not cell[SANITIZER].gpu_tool:
        bundle = Bundle("valgrind", "conda", ("valgrind",), subdir)
        return ProgramSource("valgrind", installed_valgrind(host_tools), bundle)
    # A newer one also checks the programs of an older toolkit, and not every toolkit has one.
    name = "compute-sanitizer"
    toolkit = str(cell[CUDA])
    specs = "cuda-sanitizer-api", f"cuda-version>={toolkit},<{int(toolkit.partition('.')[0]) + 1}"
    installed = machine.program(name) if host_tools else None
    return ProgramSource(name, installed, Bundle(name, "conda", specs, subdir))


def libc_for(cell: Cell, host_tools: bool) -> Libc:
    """valgrind needs the symbols of the loader, which a host has only beside its own valgrind."""
    is_fetched = cell[SANITIZER].valgrind and not installed_valgrind(host_tools)
    can_change = cell[COMPILER].is_built_in and cell.platform == machine.host() and not cell[CUDA]
    return cell[LIBC] or (Libc("glibc", "2.28") if is_fetched and can_change else Libc())
