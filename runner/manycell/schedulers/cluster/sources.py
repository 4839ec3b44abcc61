"""A project's files on their way to a worker. Each content travels once, and is kept there."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.host import machine
from manycell.pipeline.plan import Plan
from manycell.system import trees
from manycell.system.files import link_or_copy, remove, write_atomic
from manycell.system.keys import digest, sha256
from manycell.workspace.scan import WORK_FOLDER
from manycell.workspace.snapshot import Snapshot


class Shipment(Struct, frozen=True):
    """What a worker needs to lay out one cell's files. Names are relative to the snapshot's top."""

    project: str
    """The same for one checkout, so that a worker can keep its builds."""
    snapshot: Snapshot
    matrix_file: str
    contents: dict[str, str]
    """Each file's hash."""
    programs: set[str]


def pack(plans: Sequence[Plan]) -> tuple[dict[str, Shipment], dict[str, Path]]:
    """Return each cell's shipment, and a file for each content."""
    originals: dict[str, Path] = {}

    @cache
    def hash_file(file: Path) -> str:
        content = sha256(file)
        originals[content] = file
        return content

    @cache
    def make_shipment(snapshot: Snapshot, tools: tuple[Path, ...]) -> Shipment:
        top = Path(snapshot.top)
        contents = {}
        programs = set()
        for file in (*(top / name for name in snapshot.files), *tools):
            name = file.relative_to(top).as_posix()
            with suppress(FileNotFoundError, PermissionError):
                contents[name] = hash_file(file)
            if os.access(file, os.X_OK):
                programs.add(name)
        project = digest(machine.description(), plans[0].matrix_folder)
        matrix_file = Path(plans[0].matrix_file).relative_to(top).as_posix()
        return Shipment(project, snapshot, matrix_file, contents, programs)

    shipments = {plan.id: make_shipment(plan.snapshot, tuple(_list_tools(plan))) for plan in plans}
    return shipments, originals


def _list_tools(plan: Plan) -> Iterator[Path]:
    """Yield the project's files that a cell takes from beside the matrix file, and not its copy."""
    settings = plan.settings
    names = [plan.options.wheels, settings.interpreter.archive if settings.interpreter else None]
    for compiler in settings.compilers.values():
        names += [compiler.c, compiler.cxx, compiler.fortran]
    for name in filter(None, names):
        path = Path(os.path.normpath(plan.matrix_folder / name))
        if path.is_relative_to(plan.snapshot.top):
            yield from trees.walk(path)


def without_files(plan: Plan) -> Plan:
    """Return a plan that is quick to send. Its shipment has the snapshot."""
    return replace(plan, snapshot=Snapshot())


def _stored(content: str) -> Path:
    return machine.cache_folder() / "sources/contents" / content


def lacking(contents: Iterable[str]) -> list[str]:
    return [content for content in contents if not _stored(content).exists()]


def keep(contents: Mapping[str, bytes]) -> None:
    for content, data in contents.items():
        write_atomic(_stored(content), data)


def folder_for(shipment: Shipment, cell: str) -> Path:
    return machine.cache_folder() / "sources" / shipment.project / digest(cell)[:8]


def unpack(shipment: Shipment, plan: Plan, folder: Path) -> Plan:
    """Lay out the files in `folder`, and return the plan for a project that lies there.

    No cell works in these files, so they are links to the stored contents.
    """
    users = shipment.snapshot
    top = folder / Path(users.top).name
    matrix_file = top / shipment.matrix_file
    _remove_all_but(top, matrix_file.parent / WORK_FOLDER)
    for name in (".", *users.folders):
        (top / name).mkdir(parents=True, exist_ok=True)
    for name, content in shipment.contents.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        if name in shipment.programs:
            shutil.copy2(_stored(content), top / name)
            (top / name).chmod(0o755)
        else:
            link_or_copy(_stored(content), top / name)
    for name, text in users.links.items():
        # Windows lets few users make links.
        with suppress(OSError):
            (top / name).symlink_to(text)
    scanned = [os.path.normpath(top / os.path.relpath(path, users.top)) for path in users.scanned]
    snapshot = replace(users, top=str(top), scanned=scanned, repositories={}, users_top=users.top)
    data = folder.with_name("data")
    return replace(plan, matrix_file=str(matrix_file), snapshot=snapshot, data_folder=str(data))


def _remove_all_but(folder: Path, spared: Path) -> None:
    for path in folder.iterdir() if folder.exists() else ():
        if path in spared.parents and not path.is_symlink():
            _remove_all_but(path, spared)
        elif path != spared:
            remove(path)
