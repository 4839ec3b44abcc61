"""A cell's own copy of the project, which lasts from run to run.

In each run, `update` brings back the state of the last build and applies the user's edits. The
build then goes on from there, or calls `discard_build`. `save` notes the state that it has left,
and `reset_for_tests` returns to that before each suite.
"""

import json
import os
import posixpath
import secrets
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct, field

from manycell.system.errors import Interrupted, StageError, StartOver
from manycell.system.files import remove, write_atomic
from manycell.system.keys import digest
from manycell.workspace import repositories, stand_ins
from manycell.workspace.checkpoint import (
    AREAS,
    BACKUPS,
    LINK_TO,
    Checkpoint,
    CheckpointRecord,
    stamp_entry,
)
from manycell.workspace.folders import CellFolders
from manycell.workspace.placing import FilePlacer, PlacedFile
from manycell.workspace.shared_data import OpenStore, SharedData, choose_shared

FORMAT = 1
_RECORD = "files.json"
_UNSAVED = "files-unsaved"
"""This file exists while the record is out of date, so that after a kill the cell starts afresh."""


class SharedDataWritten(StartOver):
    """A cell has written to data that this one shares, so this one's results do not count."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(names)
        self.names = names


class _CopyRecord(Struct):
    """What the copy has of the snapshot, by the snapshot's names."""

    layout: str
    instance: str = ""
    """New whenever the files of the last build may have been dropped."""
    files: dict[str, PlacedFile] = {}
    links: dict[str, str] = {}
    folders: list[str] = []
    repositories: dict[str, str] = {}
    checkpoint: CheckpointRecord = field(default_factory=CheckpointRecord)


class Edits(Struct, frozen=True):
    """How the user's files differ from those of the cell's last build, by the snapshot's names."""

    earlier_version: str = ""
    """Empty if there is no last build."""
    changed: frozenset[str] = frozenset()
    added: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()

    @property
    def names(self) -> frozenset[str]:
        return self.changed | self.added | self.removed


class CellCopy:
    def __init__(
        self, folders: CellFolders, data: SharedData, *, keeps_times: bool, shares_data: bool
    ) -> None:
        self.folders = folders
        self.edits = Edits()
        self._snapshot = folders.snapshot
        self._data = data
        self._placer = FilePlacer(folders, keeps_times)
        self._to_share = choose_shared(folders.snapshot) if shares_data else {}
        self._prefix = f"{folders.copy.relative_to(folders.work).as_posix()}/"
        self._layout = digest(FORMAT, folders.copy, keeps_times)
        self._record = _CopyRecord(self._layout)
        self._is_recorded = False
        self._has_build = False
        self._is_as_saved = False

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.folders.work, self._record.checkpoint)

    @property
    def files(self) -> dict[str, PlacedFile]:
        """The user's files that the copy has, by the snapshot's names."""
        return self._record.files

    @property
    def instance(self) -> str:
        return self._record.instance

    def name_in_cell(self, name: str) -> str:
        """Return the checkpoint's name for one of the snapshot's."""
        return self._prefix + name

    def has_file(self, name: str) -> bool:
        """Return whether the saved state has a file of that name, by the snapshot's names."""
        return self._prefix + name in self._record.checkpoint.stamps

    def compute_version(self, without: Collection[str] = ()) -> str:
        """Return a hash of the user's files here. Of those `without`, only the name counts."""
        record = self._record
        versions = {
            name: "" if name in without else file.version for name, file in record.files.items()
        }
        return digest(versions, record.links, record.folders)

    def list_versions(self, path: Path) -> dict[str, str]:
        """Return the version of each of the user's files at or below a path of the copy."""
        name = path.relative_to(self.folders.copy).as_posix()
        prefix = "" if name == "." else f"{name}/"
        files = self.files
        return {own: files[own].version for own in files if f"{own}/".startswith(prefix)}

    def update(self) -> None:
        """Bring back the state of the last build, and apply the user's edits to it."""
        work = self.folders.work
        earlier_version = self._take_up_last_build()
        (work / _UNSAVED).touch()
        if not earlier_version:
            self._record = _CopyRecord(self._layout, secrets.token_hex(8))
            self._is_recorded = False
            for name in (*AREAS, BACKUPS):
                remove(work / name)
        self._has_build = bool(earlier_version)
        if not (work / ".git/HEAD").exists():
            repositories.make_barrier(work / ".git")
        before = {*self.files, *self._record.links, *self._record.folders}
        outdated = self._apply_snapshot()
        after = {*self.files, *self._record.links, *self._record.folders}
        self.edits = Edits(
            earlier_version,
            changed=frozenset(outdated & after),
            added=frozenset(after - before),
            removed=frozenset(before - after),
        )
        self._place_repositories(self._record.repositories)

    def discard_build(self, keeps: Callable[[Path], bool] = lambda path: False) -> None:
        """Undo all that the last build has done, but for the files that `keeps` chooses."""
        if not self._has_build:
            return
        record, stamps = self._record, self._record.checkpoint.stamps
        for name in sorted(self.list_made(stamps), reverse=True):
            path = self.folders.work / name
            if name.endswith("/"):
                with suppress(OSError):
                    path.rmdir()
            elif name.removeprefix(self._prefix) in self.files or not keeps(path):
                remove(path)
            if not os.path.lexists(path):
                del stamps[name]
        record.files = {
            name: file for name, file in self.files.items() if self._prefix + name in stamps
        }
        record.links = {
            name: text for name, text in record.links.items() if self._prefix + name in stamps
        }
        record.folders = [name for name in record.folders if self.has_file(f"{name}/")]
        record.instance = secrets.token_hex(8)
        self._is_recorded = False
        self._apply_snapshot()
        self._place_repositories({})

    def list_made(self, stamps: dict[str, str] | None = None) -> list[str]:
        """Return what the build has made or changed, by the checkpoint's names.

        Without `stamps`, it is as of the last `save`.
        """
        record = self._record
        own = {self._prefix + name: file.stamp for name, file in record.files.items()}
        own |= {f"{self._prefix}{name}/": "" for name in record.folders}
        own |= {self._prefix + name: LINK_TO + text for name, text in record.links.items()}
        if stamps is None:
            stamps = record.checkpoint.stamps
        return [
            name
            for name, stamp in stamps.items()
            if own.get(name) != stamp
            and not self._prefix.startswith(name)
            and not name.startswith("lib/")
        ]

    def has_lost_users_files(self) -> bool:
        """Return whether the last build has deleted or moved any of the user's files."""
        return not all(map(self.has_file, self.files))

    def save(self, areas: Collection[str] = AREAS) -> None:
        """Note the present state of these areas as the one that tests start from."""
        if self.checkpoint.save(areas, self._is_users_file):
            self._is_recorded = False
        self._write_record()
        (self.folders.work / _UNSAVED).unlink(missing_ok=True)
        self._is_as_saved = True

    def reset_for_tests(self) -> bool:
        """Return to the saved state before a suite starts, and say whether one has run since."""
        was_used = not self._is_as_saved
        if was_used:
            self.restore()
        self._is_as_saved = False
        return was_used

    def restore(self) -> None:
        """Return to the saved state."""
        lost = self._restore()
        if lost:
            raise StageError(f"a test has destroyed the build's {lost[0]}. Run the cell again")

    def mark_unread(self, names: Iterable[str]) -> None:
        """Let the checkpoint's `was_read` tell from now on which of these files tests read."""
        checkpoint = self.checkpoint
        for name in filter(checkpoint.was_read, names):
            own = name.removeprefix(self._prefix)
            is_users = self._is_users_file(name, checkpoint.record.stamps[name])
            if is_users and self.files[own].shared_key:
                continue
            checkpoint.mark_unread(name)
            # That has changed the file's ctime, and so its stamp.
            stamp = checkpoint.record.stamps[name] = stamp_entry(self.folders.work / name)
            if is_users:
                self.files[own] = self.files[own]._replace(stamp=stamp)
            self._is_recorded = False
        self._write_record()

    @contextmanager
    def watching_shared_data(self) -> Iterator[None]:
        """Raise SharedDataWritten in the end, if any cell has written to data that this one has."""
        try:
            yield
        except Interrupted:
            raise
        except Exception:
            self._check_shared_data()
            raise
        self._check_shared_data()

    def _check_shared_data(self) -> None:
        shared = {name: file.shared_key for name, file in self.files.items() if file.shared_key}
        if shared:
            with self._data.open() as store:
                written = [name for name, key in shared.items() if store.is_written(key)]
            if written:
                raise SharedDataWritten(written)

    def _is_users_file(self, name: str, stamp: str) -> bool:
        file = self.files.get(name.removeprefix(self._prefix))
        return file is not None and file.stamp == stamp

    def _write_record(self) -> None:
        if not self._is_recorded:
            # Unlike msgspec, json takes file names that are not UTF-8.
            write_atomic(self.folders.work / _RECORD, json.dumps(msgspec.to_builtins(self._record)))
            self._is_recorded = True

    def _take_up_last_build(self) -> str:
        """Restore the last build, and return the version that it was of. Empty if it is lost."""
        work = self.folders.work
        try:
            record = msgspec.convert(json.loads((work / _RECORD).read_bytes()), _CopyRecord)
        except (OSError, ValueError, msgspec.ValidationError):
            return ""
        if record.layout != self._layout or (work / _UNSAVED).exists():
            return ""
        self._record = record
        self._is_recorded = True
        version = self.compute_version()
        return "" if self._restore() else version

    def _restore(self) -> list[str]:
        """Return to the saved state, and return the names of the build's files that are lost."""
        stamps, backups = self._record.checkpoint.stamps, self._record.checkpoint.backups
        before = dict(stamps)
        lacking = self.checkpoint.restore()
        lost = [name for name in lacking if name in backups]
        users = [name.removeprefix(self._prefix) for name in lacking if name not in backups]
        earlier = {name: self.files[name] for name in users}
        self._place_files([name for name in users if name in self._snapshot.files], earlier)
        for name, file in earlier.items():
            if self.files[name].version != file.version or name not in self._snapshot.files:
                # The user has edited it since the build. The next update takes it for changed.
                self.files[name] = self.files[name]._replace(signature="", version="")
        if stamps != before:
            self._is_recorded = False
        return lost

    def _apply_snapshot(self) -> set[str]:
        """Bring the user's files in line with the snapshot, and return those that were outdated."""
        record, snapshot, copy = self._record, self._snapshot, self.folders.copy
        outdated = self._find_outdated_files()
        outdated.update(name for name, _ in record.links.items() - snapshot.links.items())
        for name in outdated:
            self._remove(name)
            record.files.pop(name, None)
            record.links.pop(name, None)
        for name in set(record.folders).difference(snapshot.folders):
            self._remove(name)
        files = [name for name in snapshot.files if name not in record.files]
        links = [name for name in snapshot.links if name not in record.links]
        copy.mkdir(parents=True, exist_ok=True)
        # A folder that the build has deleted stays deleted, unless something new goes into it.
        for name in set(snapshot.folders).difference(record.folders):
            self._make_folder(name)
        for name in {posixpath.dirname(name) for name in (*files, *links)}:
            self._make_folder(name)
        record.folders = list(snapshot.folders)
        self._place_files(files, {})
        for name in links:
            self._remove(name)
            # Windows lets few users make links.
            with suppress(OSError):
                os.symlink(snapshot.links[name], copy / name, Path(snapshot.top, name).is_dir())
                record.links[name] = snapshot.links[name]
                record.checkpoint.stamps[self._prefix + name] = stamp_entry(copy / name)
        return outdated

    def _make_folder(self, name: str) -> None:
        """Make a real folder, also where the build has put a link or a file."""
        stamps = self._record.checkpoint.stamps
        if name and f"{self._prefix}{name}/" not in stamps:
            self._make_folder(posixpath.dirname(name))
            self._remove(name)
            (self.folders.copy / name).mkdir()
            stamps[f"{self._prefix}{name}/"] = ""

    def _find_outdated_files(self) -> set[str]:
        outdated = set()
        for name, placed in self.files.items():
            file = self._snapshot.files.get(name)
            if file is None:
                outdated.add(name)
            elif file.signature == placed.signature:
                continue
            elif self._is_only_touched(name):
                self.files[name] = placed._replace(signature=file.signature)
                self._is_recorded = False
            else:
                outdated.add(name)
        return outdated | self._find_outdated_sharing()

    def _is_only_touched(self, name: str) -> bool:
        """Return whether a file is as it was. Where the copy has its time, that counts too."""
        if not self._placer.keeps_times:
            with suppress(OSError):
                return self._placer.compute_version(name) == self.files[name].version
        return False

    def _find_outdated_sharing(self) -> set[str]:
        """Return the files that the copy has a link to, and may share no more."""
        shared = {name: file.shared_key for name, file in self.files.items() if file.shared_key}
        if not shared:
            return set()
        with self._data.open() as store:
            return {
                name
                for name, key in shared.items()
                if self._to_share.get(name) != key
                or store.is_written(key)
                or not store.is_linked(key, self.folders.copy / name)
            }

    def _remove(self, name: str) -> None:
        """Delete whatever has this name in the copy. No link that a build has made is followed."""
        stamps, own = self._record.checkpoint.stamps, self._prefix + name
        self._is_recorded = False
        if f"{own}/" in stamps:
            for inner in [inner for inner in stamps if inner.startswith(f"{own}/")]:
                del stamps[inner]
        elif stamps.pop(own, None) is None:
            return
        remove(self.folders.copy / name)

    def _place_files(self, names: list[str], earlier: dict[str, PlacedFile]) -> None:
        """Put files into the copy. Those in `earlier` get the times that they had."""
        shared = [name for name in names if name in self._to_share]
        if shared:
            with self._data.open() as store:
                for name in shared:
                    self._place_file(name, earlier.get(name), store)
                store.drop_unused(self._to_share.values())
        for name in names:
            if name not in self._to_share:
                self._place_file(name, earlier.get(name), None)

    def _place_file(self, name: str, earlier: PlacedFile | None, store: OpenStore | None) -> None:
        if self._data.stop.is_set():
            raise Interrupted
        self._remove(name)
        try:
            if store and not store.is_written(self._to_share[name]):
                placed = self._placer.place_shared(name, self._to_share[name], store)
            else:
                placed = self._placer.place_private(name, earlier.mtime_ns if earlier else None)
        except (FileNotFoundError, PermissionError):
            if os.access(Path(self._snapshot.top, name), os.R_OK):
                raise
            # It has gone since the scan, or this user may not read it. No build could.
            if earlier:
                self.files[name] = earlier._replace(version="")
            return
        if earlier and earlier.shared_key:
            # What has run so far has used the shared one, so a write to that still concerns us.
            placed = placed._replace(shared_key=earlier.shared_key)
        self.files[name] = placed
        self._record.checkpoint.stamps[self._prefix + name] = placed.stamp

    def _place_repositories(self, present: dict[str, str]) -> None:
        """Give each repository a stand-in, unless that in `present` still fits."""
        wanted = self._snapshot.repositories
        has_same_names = not (self.edits.added or self.edits.removed)
        has_same_links = self.edits.changed.isdisjoint(self._snapshot.links)
        for name in present.keys() - wanted.keys():
            self._remove(name)
        for name in wanted:
            fits = has_same_names and has_same_links and present.get(name) == wanted[name]
            if not fits:
                self._make_folder(posixpath.dirname(name))
                self._remove(name)
                stand_ins.place_stand_in(self.folders, name)
            if not fits or self.edits.changed:
                stand_ins.refresh_index(self.folders, name)
        self.folders.tree.mkdir(parents=True, exist_ok=True)
        if present != wanted:
            stand_ins.link_build_folder(self.folders)
        self._record.repositories = dict(wanted)
