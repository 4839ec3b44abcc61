"""A project's files on their way to a worker. Each content travels once, and is kept there."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.host import machine
from manycell.pipeline.plan import Plan
from manycell.system import trees
from manycell.system.files import write_atomic
from manycell.system.keys import digest, sha256


class Snapshot(msgspec.Struct):
    project: str
    """The same for one checkout, so that a worker can keep its builds."""
    matrix_file: str
    files: dict[str, tuple[str, bool]]
    """By relative path: the content's hash, and whether it is executable."""
    links: dict[str, str] = {}
    """Links to folders of the project, each with its relative target."""


def take(plans: Sequence[Plan]) -> tuple[Snapshot, dict[str, Path]]:
    """The matrix's folder and what the cells name beside it; and a file for each content."""
    root = plans[0].root
    named = {plan.settings.build.source for plan in plans}
    suites = [suite for plan in plans for suite in plan.suites.values()]
    named |= {path.partition("::")[0] for suite in suites for path in suite.path}
    beside = {Path(os.path.normpath(root / name)) for name in named if name.startswith("..")}
    top = Path(os.path.commonpath([root, *beside]))
    listed = [entry for place in (root, *beside) for entry in trees.entries(place)]
    hashes = {entry.path: sha256(entry.path) for entry in listed if entry.kind == "file"}
    links = {
        path.relative_to(top).as_posix(): os.path.relpath(path.resolve(), path.parent.resolve())
        for _, path, kind in listed
        if kind == "link" and os.path.isdir(path) and path.resolve().is_relative_to(top.resolve())
    }
    names = {file.relative_to(top).as_posix(): file for file in hashes}
    files = {name: (hashes[file], os.access(file, os.X_OK)) for name, file in names.items()}
    matrix_file = Path(plans[0].matrix_file).relative_to(top).as_posix()
    snapshot = Snapshot(digest(machine.description(), top), matrix_file, files, links)
    return snapshot, {content: file for file, content in hashes.items()}


def _stored(content: str) -> Path:
    return machine.cache_folder() / "sources/contents" / content


def lacking(contents: Iterable[str]) -> list[str]:
    return [content for content in contents if not _stored(content).exists()]


def keep(contents: Mapping[str, bytes]) -> None:
    for content, data in contents.items():
        write_atomic(_stored(content), data)


def folder_for(snapshot: Snapshot, cell: str) -> Path:
    return machine.cache_folder() / "sources" / snapshot.project / digest(cell)[:8]


def lay_out(snapshot: Snapshot, folder: Path) -> None:
    """Files that have not changed keep their times, so that the build redoes nothing."""
    for name, path, kind in reversed(list(trees.entries(folder))):
        if kind == "link" or (kind == "file" and name not in snapshot.files):
            path.unlink()
        elif kind == "folder":
            with suppress(OSError):
                path.rmdir()
    for name, (content, executable) in snapshot.files.items():
        file = folder / name
        if not file.exists() or sha256(file) != content:
            file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(_stored(content), file)
        if os.access(file, os.X_OK) != executable:
            file.chmod(0o755 if executable else 0o644)
    for name, target in snapshot.links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Windows lets few users make links.
        with suppress(OSError):
            (folder / name).symlink_to(target, target_is_directory=True)
