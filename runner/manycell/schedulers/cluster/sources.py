"""This module packs a project's files on the user's machine, and unpacks them on a worker.

A worker stores each file under the hash of its content, so that a content is sent only once.
"""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.host import machine
from manycell.pipeline.plan import Plan
from manycell.system import trees
from manycell.system.files import link_or_copy, remove_path, write_atomic
from manycell.system.keys import compute_key, compute_sha256
from manycell.workspace.scan import WORK_FOLDER
from manycell.workspace.snapshot import Snapshot

_CELL_FOLDER_NAME_LENGTH = 8


class Shipment(Struct, frozen=True):
    """The description from which a worker recreates one cell's files.

    All file names are relative to the top folder of the snapshot.
    """

    project_key: str
    """A key that is the same for every run in one checkout, so that a worker keeps its builds."""
    snapshot: Snapshot
    matrix_file: str
    hashes: dict[str, str]
    """The hash of each file's content, by the name of the file."""
    executables: set[str]
    """The names of the files that are executable."""


class PackedSources(NamedTuple):
    """Everything that the workers may need of the project's files during one run."""

    shipments: dict[str, Shipment]
    """Each cell's shipment, by the id of the cell."""
    files_by_hash: dict[str, Path]
    """For each hash in the shipments, a file on the user's machine that has this content."""


def pack_sources(plans: Sequence[Plan]) -> PackedSources:
    """Hash the files that the cells need, and describe them in a shipment for each cell."""
    packer = _ShipmentPacker()
    shipments = {plan.id: packer.pack(plan) for plan in plans}
    return PackedSources(shipments, packer.files_by_hash)


class _ShipmentPacker:
    """A builder of the shipments of one run, which reads each file only once."""

    def __init__(self) -> None:
        self.files_by_hash: dict[str, Path] = {}
        self._hashes_by_file: dict[Path, str] = {}
        self._shipments: dict[tuple[Snapshot, tuple[Path, ...]], Shipment] = {}

    def pack(self, plan: Plan) -> Shipment:
        """Return a cell's shipment. Cells that need the same files share one."""
        tool_files = _list_tool_files(plan)
        key = (plan.snapshot, tuple(tool_files))
        if key not in self._shipments:
            self._shipments[key] = self._build_shipment(plan, tool_files)
        return self._shipments[key]

    def _build_shipment(self, plan: Plan, tool_files: list[Path]) -> Shipment:
        top = Path(plan.snapshot.top)
        project_files = [top / name for name in plan.snapshot.files]
        hashes = {}
        executables = set()
        for file in project_files + tool_files:
            name = file.relative_to(top).as_posix()
            with suppress(FileNotFoundError, PermissionError):
                hashes[name] = self._hash_file(file)
            if os.access(file, os.X_OK):
                executables.add(name)
        return Shipment(
            project_key=compute_key(machine.describe_machine(), plan.matrix_folder),
            snapshot=plan.snapshot,
            matrix_file=Path(plan.matrix_file).relative_to(top).as_posix(),
            hashes=hashes,
            executables=executables,
        )

    def _hash_file(self, file: Path) -> str:
        if file not in self._hashes_by_file:
            content_hash = compute_sha256(file)
            self._hashes_by_file[file] = content_hash
            self.files_by_hash[content_hash] = file
        return self._hashes_by_file[file]


def _list_tool_files(plan: Plan) -> list[Path]:
    """Return the files of the wheels, interpreter and compilers that lie inside the project.

    A cell takes these from beside the matrix file, and not from its copy of the project.
    """
    names = [plan.options.wheels]
    if plan.settings.interpreter:
        names.append(plan.settings.interpreter.archive)
    for compiler in plan.settings.compilers.values():
        names += [compiler.c, compiler.cxx, compiler.fortran]

    tool_files: list[Path] = []
    for name in names:
        if not name:
            continue
        path = Path(os.path.normpath(plan.matrix_folder / name))
        if path.is_relative_to(plan.snapshot.top):
            tool_files.extend(trees.walk_files(path))
    return tool_files


def strip_snapshot(plan: Plan) -> Plan:
    """Return a plan that is quick to send. Its snapshot travels in the shipment instead."""
    return replace(plan, snapshot=Snapshot())


def find_missing_contents(hashes: Iterable[str]) -> list[str]:
    """Return the hashes whose contents this worker has not stored yet."""
    return [content_hash for content_hash in hashes if not _get_content_file(content_hash).exists()]


def store_contents(contents_by_hash: Mapping[str, bytes]) -> None:
    """Write file contents into this worker's cache."""
    for content_hash, content in contents_by_hash.items():
        write_atomic(_get_content_file(content_hash), content)


def _get_content_file(content_hash: str) -> Path:
    return machine.get_cache_folder() / "sources/contents" / content_hash


def get_cell_folder(shipment: Shipment, cell_id: str) -> Path:
    """Return the folder in which this worker unpacks the project for a cell."""
    folder_name = compute_key(cell_id)[:_CELL_FOLDER_NAME_LENGTH]
    return machine.get_cache_folder() / "sources" / shipment.project_key / folder_name


def unpack_shipment(shipment: Shipment, plan: Plan, folder: Path) -> Plan:
    """Recreate the project's files in `folder`, and return the plan for the project there."""
    top = folder / Path(shipment.snapshot.top).name
    matrix_file = top / shipment.matrix_file
    # The work folder stays, because it holds the build of the last run.
    _empty_folder(top, spared=matrix_file.parent / WORK_FOLDER)
    _create_tree(shipment, top)
    return replace(
        plan,
        matrix_file=str(matrix_file),
        snapshot=_relocate_snapshot(shipment.snapshot, top),
        data_folder=str(folder.with_name("data")),
    )


def _empty_folder(folder: Path, spared: Path) -> None:
    """Delete everything in a folder, except for `spared` and the folders that lead to it."""
    if not folder.exists():
        return
    for path in folder.iterdir():
        if path in spared.parents and not path.is_symlink():
            _empty_folder(path, spared)
        elif path != spared:
            remove_path(path)


def _create_tree(shipment: Shipment, top: Path) -> None:
    """Create a shipment's folders, files and symbolic links below `top`."""
    top.mkdir(parents=True, exist_ok=True)
    for name in shipment.snapshot.folders:
        (top / name).mkdir(parents=True, exist_ok=True)

    for name, content_hash in shipment.hashes.items():
        content_file = _get_content_file(content_hash)
        file = top / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if name in shipment.executables:
            # A hard link would share its mode with every other file of the same content.
            shutil.copy2(content_file, file)
            file.chmod(0o755)
        else:
            # A link is safe, because a cell works in a copy of these files and not in them.
            link_or_copy(content_file, file)

    for name, target in shipment.snapshot.links.items():
        # Windows lets few users create symbolic links.
        with suppress(OSError):
            (top / name).symlink_to(target)


def _relocate_snapshot(snapshot: Snapshot, new_top: Path) -> Snapshot:
    """Return a snapshot from the user's machine with the paths that it has on this worker."""
    scanned = []
    for path in snapshot.scanned:
        relative_path = os.path.relpath(path, snapshot.top)
        scanned.append(os.path.normpath(new_top / relative_path))
    return replace(
        snapshot, top=str(new_top), scanned=scanned, repositories={}, users_top=snapshot.top
    )
