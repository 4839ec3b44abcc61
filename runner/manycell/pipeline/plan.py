"""All that running one cell needs to know. A plan can be sent to another machine."""

import os
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import Cell
from manycell.config.settings import Settings, SuiteSettings
from manycell.host import machine
from manycell.instruments.base import Instrument
from manycell.pipeline.options import CellOptions
from manycell.provision.lock import HostPins, Lock
from manycell.suites.kinds import get_kind
from manycell.system.keys import compute_key
from manycell.workspace.folders import CellFolders
from manycell.workspace.scan import WORK_FOLDER
from manycell.workspace.snapshot import Snapshot


@cache
def get_work_root(project: Path) -> Path:
    """Return where a project's cells have their folders.

    They are in the cache if the project is read-only, or if its path could not be a part of PATH.
    """
    beside_matrix = project / WORK_FOLDER
    is_writable = os.access(beside_matrix if beside_matrix.exists() else project, os.W_OK)
    if is_writable and os.pathsep not in str(project):
        return beside_matrix
    return machine.get_cache_folder() / "work" / compute_key(project)


def ensure_work_root(project: Path) -> Path:
    """Return the folder of a project's cells, after making it and hiding it from git."""
    folder = get_work_root(project)
    folder.mkdir(parents=True, exist_ok=True)
    # Cells start together, and Windows lets only one of them replace a file.
    with suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write("*\n")
    return folder


class Variant(Struct, frozen=True):
    """Changes to a cell for `manycell explain` or `debug`. The changed cell has its own folder."""

    instruments: tuple[Instrument, ...] = ()
    """The instruments to add. They must be dataclasses, since their reprs name the folder."""
    names_crashes: bool = False
    """Whether a test that crashes runs once more, for its stack."""
    purpose: str = "explain"
    """The folder under .manycell that has such variants."""


class Plan(Struct, frozen=True, dict=True):
    """One cell, with its settings, the run's options and the project's files."""

    cell: Cell
    settings: Settings
    matrix_file: str
    options: CellOptions
    snapshot: Snapshot
    lock: Lock | None = None
    variant: Variant | None = None
    shares_data: bool = True
    """Whether large files may be links to the one copy that all cells have."""
    data_folder: str = ""
    """The folder of the shared large files. If empty, they are in `data` under the work root."""

    @property
    def id(self) -> str:
        """The cell's id."""
        return self.cell.id

    @cached_property
    def matrix_folder(self) -> Path:
        """The user's folder that has the matrix file."""
        return Path(self.matrix_file).parent

    @cached_property
    def work(self) -> Path:
        """The cell's own folder."""
        if self.variant:
            name = f"{self.id[:40]}-{compute_key(self.cell.axes, self.variant)[:8]}"
            return get_work_root(self.matrix_folder) / self.variant.purpose / name
        return get_work_root(self.matrix_folder) / "cells" / self.id

    @cached_property
    def folders(self) -> CellFolders:
        """The places inside the cell's folder."""
        source = Path(os.path.normpath(self.matrix_folder / self.settings.build.source))
        return CellFolders(self.snapshot, self.matrix_folder, source, self.work)

    @property
    def pins(self) -> HostPins:
        """The versions that matrix.lock pins for this kind of host."""
        hosts = self.lock.hosts if self.lock else {}
        return hosts.get(str(machine.detect_host()), HostPins())

    @cached_property
    def suites(self) -> dict[str, SuiteSettings]:
        """The suites to run, with the timed ones last: they wait for a quiet machine."""
        wanted = [pair for pair in self.settings.suites.items() if self._wants_suite(*pair)]
        return dict(sorted(wanted, key=lambda pair: get_kind(pair[1]).timed))

    def _wants_suite(self, name: str, suite: SuiteSettings) -> bool:
        options = self.options
        kind = get_kind(suite)
        if options.build_only or not suite.enabled:
            return False
        if options.suites and name not in options.suites:
            return False
        if options.chosen and not kind.is_pytest:
            return False
        return kind.takes_wheels or not options.wheels

    def with_suites(self, suites: dict[str, SuiteSettings]) -> "Plan":
        """Return the same plan with other suites."""
        return replace(self, settings=replace(self.settings, suites=suites))
