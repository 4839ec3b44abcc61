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
from functools import partial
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
    Checkpoint,
    CheckpointRecord,
    stamp_entry,
)
from manycell.workspace.folders import CellFolders
from manycell.workspace.mirror import Mirror, MirrorRecord
from manycell.workspace.placing import FilePlacer, PlacedFile
from manycell.workspace.shared_data import SharedData, choose_shared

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
    """What one run leaves for the next."""

    layout: str
    instance: str = field(default_factory=partial(secrets.token_hex, 8))
    """New whenever the files of the last build may have been dropped."""
    repositories: dict[str, str] = {}
    mirror: MirrorRecord = field(default_factory=MirrorRecord)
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
    """The `mirror` knows the user's files in the copy, and the `checkpoint` the build's state."""

    def __init__(
        self, folders: CellFolders, data: SharedData, *, keeps_times: bool, shares_data: bool
    ) -> None:
        self.folders = folders
        self.edits = Edits()
        self._data = data
        self._placer = FilePlacer(folders, keeps_times)
        self._to_share = choose_shared(folders.snapshot) if shares_data else {}
        self._layout = digest(FORMAT, folders.copy, folders.tree, keeps_times)
        self._has_suite_run = False
        self._use_record(_CopyRecord(self._layout))

    def _use_record(self, record: _CopyRecord) -> None:
        self._record = record
        self.checkpoint = Checkpoint(self.folders.work, record.checkpoint)
        self.mirror = Mirror(
            record.mirror, self.checkpoint, self._placer, self._data, self._to_share
        )

    @property
    def files(self) -> dict[str, PlacedFile]:
        """The user's files that the copy has, by the snapshot's names."""
        return self.mirror.record.files

    @property
    def instance(self) -> str:
        return self._record.instance

    def update(self) -> None:
        """Bring back the state of the last build, and apply the user's edits to it."""
        work = self.folders.work
        earlier_version = self._take_up_last_build()
        (work / _UNSAVED).touch()
        if not earlier_version:
            self._use_record(_CopyRecord(self._layout))
            for name in (*AREAS, BACKUPS):
                remove(work / name)
        if not (work / ".git/HEAD").exists():
            repositories.make_barrier(work / ".git")
        before = self.mirror.list_names()
        outdated = self.mirror.apply_snapshot()
        after = self.mirror.list_names()
        self.edits = Edits(
            earlier_version,
            changed=frozenset(outdated & after),
            added=frozenset(after - before),
            removed=frozenset(before - after),
        )
        self._place_repositories(self._record.repositories)

    def discard_build(self, keeps: Callable[[Path], bool] = lambda path: False) -> None:
        """Undo all that the last build has done, but for the files that `keeps` chooses."""
        if not self.edits.earlier_version:
            return
        for name in sorted(self.list_made(), reverse=True):
            path = self.folders.work / name
            if name.endswith("/"):
                with suppress(OSError):
                    path.rmdir()
            elif self._find_placed(name) or not keeps(path):
                remove(path)
            if not os.path.lexists(path):
                del self.checkpoint.record.stamps[name]
        self._record.instance = secrets.token_hex(8)
        self.mirror.forget_absent()
        self.mirror.apply_snapshot()
        self._place_repositories({})

    def list_made(self, stamps: dict[str, str] | None = None) -> list[str]:
        """Return what the build has made or changed, by the checkpoint's names.

        Without `stamps`, it is as of the last `save`.
        """
        if stamps is None:
            stamps = self.checkpoint.record.stamps
        placed = self.mirror.list_stamps()
        prefix = self.mirror.prefix
        changed = (name for name, stamp in stamps.items() if placed.get(name) != stamp)
        # The library folder and the folders above the copy are manycell's own.
        return [
            name for name in changed if not (name.startswith("lib/") or prefix.startswith(name))
        ]

    def has_lost_users_files(self) -> bool:
        """Return whether the last build has deleted or moved any of the user's files."""
        return not all(map(self.mirror.is_present, self.files))

    def save(self, areas: Collection[str] = AREAS) -> None:
        """Note the present state of these areas as the one that tests start from."""
        is_new = self.checkpoint.save(areas, self._is_users_file)
        if is_new or self.mirror.has_changed:
            self._write_record()
        (self.folders.work / _UNSAVED).unlink(missing_ok=True)

    def reset_for_tests(self) -> bool:
        """Return to the saved state before a suite starts, and say whether another has run."""
        had_run = self._has_suite_run
        self._has_suite_run = True
        if had_run:
            self.restore()
        return had_run

    def restore(self) -> None:
        """Return to the saved state."""
        lost = self._restore()
        if lost:
            raise StageError(f"a test has destroyed the build's {lost[0]}. Run the cell again")

    def mark_unread(self, names: Iterable[str]) -> None:
        """Let the checkpoint's `was_read` tell from now on which of these files tests read."""
        stamps = self.checkpoint.record.stamps
        read = list(filter(self.checkpoint.was_read, names))
        for name in read:
            placed = self._find_placed(name) if self._is_users_file(name, stamps[name]) else None
            if placed and placed.shared_key:
                continue
            self.checkpoint.mark_unread(name)
            # That has changed the file's ctime, and so its stamp.
            stamps[name] = stamp_entry(self.folders.work / name)
            if placed:
                own = name.removeprefix(self.mirror.prefix)
                self.files[own] = placed._replace(stamp=stamps[name])
        if read:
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
        written = self.mirror.list_written_data()
        if written:
            raise SharedDataWritten(written)

    def _find_placed(self, name: str) -> PlacedFile | None:
        """Return the user's file that was placed under one of the checkpoint's names."""
        prefix = self.mirror.prefix
        return self.files.get(name.removeprefix(prefix)) if name.startswith(prefix) else None

    def _is_users_file(self, name: str, stamp: str) -> bool:
        placed = self._find_placed(name)
        return placed is not None and placed.stamp == stamp

    def _write_record(self) -> None:
        # Unlike msgspec, json takes file names that are not UTF-8.
        write_atomic(self.folders.work / _RECORD, json.dumps(msgspec.to_builtins(self._record)))
        self.mirror.has_changed = False

    def _take_up_last_build(self) -> str:
        """Restore the last build, and return the version that it was of. Empty if it is lost."""
        work = self.folders.work
        try:
            record = msgspec.convert(json.loads((work / _RECORD).read_bytes()), _CopyRecord)
        except (OSError, ValueError, msgspec.ValidationError):
            return ""
        if record.layout != self._layout or (work / _UNSAVED).exists():
            return ""
        self._use_record(record)
        version = self.mirror.compute_version()
        return "" if self._restore() else version

    def _restore(self) -> list[str]:
        """Return to the saved state, and return the names of the build's files that are lost."""
        record = self.checkpoint.record
        prefix = self.mirror.prefix
        before = dict(record.stamps)
        lacking = self.checkpoint.restore()
        users = [name.removeprefix(prefix) for name in lacking if name not in record.backups]
        self.mirror.put_back(users)
        if record.stamps != before:
            self.mirror.has_changed = True
        return [name for name in lacking if name in record.backups]

    def _place_repositories(self, present: dict[str, str]) -> None:
        """Give each repository a stand-in, unless that in `present` still fits."""
        wanted = self.folders.snapshot.repositories
        has_same_names = not (self.edits.added or self.edits.removed)
        has_same_links = self.edits.changed.isdisjoint(self.folders.snapshot.links)
        for name in present.keys() - wanted.keys():
            self.mirror.remove(name)
        for name in wanted:
            fits = has_same_names and has_same_links and present.get(name) == wanted[name]
            if not fits:
                self.mirror.make_folder(posixpath.dirname(name))
                self.mirror.remove(name)
                stand_ins.place_stand_in(self.folders, name)
            if not fits or self.edits.changed:
                stand_ins.refresh_index(self.folders, name)
        self.folders.tree.mkdir(parents=True, exist_ok=True)
        if present != wanted:
            stand_ins.link_build_folder(self.folders)
        self._record.repositories = dict(wanted)
