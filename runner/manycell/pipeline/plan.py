"""All that running one cell needs to know. A plan can be sent to another machine."""

import os
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import Cell
from manycell.config.settings import Settings, Suite
from manycell.host import machine
from manycell.provision.lock import HostPins, Lock
from manycell.suites.kinds import KINDS
from manycell.system.keys import digest
from manycell.toolchains.variants import Variant
from manycell.workspace.folders import CellFolders
from manycell.workspace.scan import WORK_FOLDER
from manycell.workspace.snapshot import Snapshot

USUAL_SEED = 666


@cache
def work_root(project: Path) -> Path:
    """Where a project's cells have their folders. A read-only project's are in the cache."""
    own = project / WORK_FOLDER
    writable = os.access(own if own.exists() else project, os.W_OK)
    return own if writable else machine.cache_folder() / "work" / digest(project)


def made_work_root(project: Path) -> Path:
    if os.path.exists((folder := work_root(project)) / ".gitignore"):
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    # Cells start together, and Windows lets only one of them replace a file.
    with suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write("*\n")
    return folder


class Options(Struct, frozen=True):
    seed: int = USUAL_SEED
    suites: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()
    """Tests named on the command line."""
    tests: tuple[str, ...] = ()
    """Globs on test ids."""
    wheels: str | None = None
    """A folder of ready-made wheels, relative to the matrix file."""
    build_only: bool = False
    changed: bool = False
    offline: bool = False
    recreate_before: float = 0
    """With --recreate, when the run began."""
    device: str | None = None
    locking: bool = False
    """Whether the lock is being made, and so is bound to be out of date."""

    @property
    def selection(self) -> list[str]:
        suites = [word for name in self.suites for word in ("--suite", name)]
        tests = [word for pattern in self.tests for word in ("--test", pattern)]
        return [*suites, *tests, *self.pytest_args, *self.chosen]


class Plan(Struct, frozen=True, dict=True):
    cell: Cell
    settings: Settings
    matrix_file: str
    options: Options
    snapshot: Snapshot
    lock: Lock | None = None
    variant: Variant | None = None
    """What an experiment changes. It has a folder of its own, and leaves the cell's alone."""
    shares_data: bool = True
    """Whether large files may be links to the one copy that all cells have."""
    data_folder: str = ""
    """Where that copy is, if not beside the cells' folders."""

    @property
    def id(self) -> str:
        return self.cell.id

    @cached_property
    def matrix_folder(self) -> Path:
        return Path(self.matrix_file).parent

    @cached_property
    def work(self) -> Path:
        if self.variant:
            name = f"{self.id[:40]}-{digest(self.cell.axes, self.variant)[:8]}"
            return work_root(self.matrix_folder) / self.variant.purpose / name
        return work_root(self.matrix_folder) / "cells" / self.id

    @cached_property
    def folders(self) -> CellFolders:
        source = Path(os.path.normpath(self.matrix_folder / self.settings.build.source))
        return CellFolders(self.snapshot, self.matrix_folder, source, self.work)

    @property
    def pins(self) -> HostPins:
        return (self.lock.hosts if self.lock else {}).get(str(machine.host()), HostPins())

    @cached_property
    def suites(self) -> dict[str, Suite]:
        """Those to run, with the timed ones last: they wait for a quiet machine."""
        options = self.options
        every = self.settings.suites
        names = [
            name for name in every if every[name].enabled and name in (options.suites or every)
        ]
        names = [name for name in names if KINDS[every[name].kind].is_pytest or not options.chosen]
        names = [
            name for name in names if KINDS[every[name].kind].takes_wheels or not options.wheels
        ]
        names.sort(key=lambda name: KINDS[every[name].kind].timed)
        return {} if options.build_only else {name: every[name] for name in names}

    def with_suites(self, suites: dict[str, Suite]) -> "Plan":
        return replace(self, settings=replace(self.settings, suites=suites))
