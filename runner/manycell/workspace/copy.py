"""A cell's own copy of the project, which lasts from run to run.

Each run takes the copy through these steps:

1. `update` restores the state of the last build, and applies the user's edits to it.
2. The build goes on from there, or calls `discard_build` and starts afresh.
3. `save` records the state that the build has left.
4. `reset_for_tests` returns to that state before each suite.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from manycell.system.errors import Interrupted, StageError, StartOver
from manycell.system.files import remove_path
from manycell.system.keys import compute_key
from manycell.workspace import copy_record, stand_ins
from manycell.workspace.checkpoint import BACKUP_FOLDER, CHECKPOINT_AREAS, Checkpoint, read_stamp
from manycell.workspace.copy_record import COPY_RECORD_FORMAT, CopyRecord
from manycell.workspace.edits import Edits
from manycell.workspace.folders import CellFolders
from manycell.workspace.mirror import Mirror
from manycell.workspace.placing import FilePlacer, PlacedFile
from manycell.workspace.shared_data import SharedDataStore, choose_shared_files


class SharedDataWritten(StartOver):
    """Some cell has written to data that this cell shares, so this cell's results do not count."""

    def __init__(self, names: list[str]) -> None:
        """`names` are the snapshot names of the files that were written to."""
        super().__init__(names)
        self.names = names


class CellCopy:
    """One cell's copy of the project, together with all that its build has made.

    `mirror` keeps track of the user's files in the copy, and `checkpoint` of the state after the
    build. `edits` says what the user has changed since the last build.
    """

    def __init__(
        self, folders: CellFolders, data: SharedDataStore, *, keeps_times: bool, shares_data: bool
    ) -> None:
        """Set up the copy without touching the disk.

        With `keeps_times`, copied files have the mtimes of their originals. With `shares_data`,
        large files are hard links into `data`.
        """
        self.folders = folders
        self.edits = Edits()
        self._shared_data = data
        self._placer = FilePlacer(folders, keeps_times)
        self._keys_to_share = choose_shared_files(folders.snapshot) if shares_data else {}
        self._layout = compute_key(
            COPY_RECORD_FORMAT, folders.copy, folders.build_tree, keeps_times
        )
        self._has_suite_run = False
        self._use_record(CopyRecord(self._layout))

    def _use_record(self, record: CopyRecord) -> None:
        """Make a record the current one, with a checkpoint and a mirror that work on it."""
        self._record = record
        self.checkpoint = Checkpoint(self.folders.work, record.checkpoint)
        self.mirror = Mirror(
            record.mirror, self.checkpoint, self._placer, self._shared_data, self._keys_to_share
        )

    @property
    def files(self) -> dict[str, PlacedFile]:
        """The user's files that have been put into the copy, by snapshot name."""
        return self.mirror.record.files

    @property
    def instance_id(self) -> str:
        """An id that changes whenever the files of the last build may have been deleted."""
        return self._record.instance

    def update(self) -> None:
        """Restore the state of the last build, and apply the user's edits to it."""
        work = self.folders.work
        earlier_version = self._restore_last_build()
        copy_record.mark_record_outdated(work)
        if not earlier_version:
            self._use_record(CopyRecord(self._layout))
            for subfolder in (*CHECKPOINT_AREAS, BACKUP_FOLDER):
                remove_path(work / subfolder)
        if not (work / ".git/HEAD").exists():
            stand_ins.create_barrier_repository(work / ".git")

        names_before = self.mirror.list_names()
        outdated_names = self.mirror.apply_snapshot()
        names_after = self.mirror.list_names()
        self.edits = Edits(
            earlier_version=earlier_version,
            changed=frozenset(outdated_names & names_after),
            added=frozenset(names_after - names_before),
            removed=frozenset(names_before - names_after),
        )
        self._update_stand_ins(existing=self._record.repositories)

    def _restore_last_build(self) -> str:
        """Restore the last run's build, and return the version of the user's files that it used.

        Return an empty string if there is no such build, or if it cannot be restored.
        """
        record = copy_record.read_copy_record(self.folders.work)
        if record is None or record.layout != self._layout:
            return ""
        self._use_record(record)
        version = self.mirror.compute_version()
        lost_files = self._restore_saved_state()
        return "" if lost_files else version

    def _update_stand_ins(self, existing: dict[str, str]) -> None:
        stand_ins.update_stand_ins(self.folders, self.mirror, self.edits, existing)
        self._record.repositories = dict(self.folders.snapshot.repositories)

    def discard_build(self, keeps: Callable[[Path], bool] = lambda path: False) -> None:
        """Undo all that the last build has done, except to the files that `keeps` is true for.

        A file of the user's that the build has changed is always replaced with a fresh copy.
        """
        if not self.edits.earlier_version:
            return
        # In reverse order, the contents of a folder come before the folder.
        for name in sorted(self.list_build_changes(), reverse=True):
            path = self.folders.work / name
            if name.endswith("/"):
                # This fails if the folder holds a file that is kept.
                with suppress(OSError):
                    path.rmdir()
            elif self._find_placed_file(name) or not keeps(path):
                remove_path(path)
            if not os.path.lexists(path):
                del self.checkpoint.record.stamps[name]
        self._record.instance = copy_record.generate_instance_id()
        self.mirror.forget_missing_entries()
        self.mirror.apply_snapshot()
        self._update_stand_ins(existing={})

    def list_build_changes(self, stamps: dict[str, str] | None = None) -> list[str]:
        """Return the checkpoint names of the entries that the build has made or changed.

        `stamps` is the state to look at. By default it is that of the last `save`.
        """
        if stamps is None:
            stamps = self.checkpoint.record.stamps
        placed_stamps = self.mirror.list_placed_stamps()
        names = []
        for name, stamp in stamps.items():
            if stamp == placed_stamps.get(name):
                continue
            # manycell itself makes the library folder, the copy's folder and those above it.
            if name.startswith("lib/") or self.mirror.prefix.startswith(name):
                continue
            names.append(name)
        return names

    def has_lost_users_files(self) -> bool:
        """Return whether the last build has deleted or moved any of the user's files."""
        return not all(self.mirror.is_present(name) for name in self.files)

    def save(self, areas: Collection[str] = CHECKPOINT_AREAS) -> None:
        """Record the present state of these areas as the state that tests start from."""
        is_new_state = self.checkpoint.save(areas, self._is_unchanged_users_file)
        if is_new_state or self.mirror.has_unsaved_changes:
            self._write_record()
        copy_record.mark_record_current(self.folders.work)

    def _write_record(self) -> None:
        copy_record.write_copy_record(self.folders.work, self._record)
        self.mirror.has_unsaved_changes = False

    def reset_for_tests(self) -> bool:
        """Undo what earlier suites have done to the files, and return whether there were any."""
        if not self._has_suite_run:
            self._has_suite_run = True
            return False
        self.restore()
        return True

    def restore(self) -> None:
        """Return to the saved state, or raise StageError if one of the build's files is lost."""
        lost_files = self._restore_saved_state()
        if lost_files:
            raise StageError(
                f"a test has destroyed the build's {lost_files[0]}. Run the cell again"
            )

    def _restore_saved_state(self) -> list[str]:
        """Return to the saved state, and return the names of the build's files that are lost."""
        checkpoint_record = self.checkpoint.record
        stamps_before = dict(checkpoint_record.stamps)
        lost_files = []
        users_files = []
        for name in self.checkpoint.restore():
            # A file of the build should have had a backup. The user's files never have one.
            if name in checkpoint_record.backups:
                lost_files.append(name)
            else:
                users_files.append(name.removeprefix(self.mirror.prefix))
        self.mirror.restore_files(users_files)
        if checkpoint_record.stamps != stamps_before:
            self.mirror.has_unsaved_changes = True
        return lost_files

    def mark_unread(self, names: Iterable[str]) -> None:
        """Prepare files so that the checkpoint's `was_read` tells whether tests read them.

        `names` are checkpoint names.
        """
        read_names = [name for name in names if self.checkpoint.was_read(name)]
        for name in read_names:
            self._mark_file_unread(name)
        if read_names:
            self._write_record()

    def _mark_file_unread(self, name: str) -> None:
        stamps = self.checkpoint.record.stamps
        placed = None
        if self._is_unchanged_users_file(name, stamps[name]):
            placed = self._find_placed_file(name)
        # Setting the times of a shared file would look like a write to it.
        if placed and placed.shared_key:
            return

        self.checkpoint.mark_unread(name)
        # That has changed the file's ctime, and so its stamp.
        stamps[name] = read_stamp(self.folders.work / name)
        if placed:
            snapshot_name = name.removeprefix(self.mirror.prefix)
            self.files[snapshot_name] = placed._replace(stamp=stamps[name])

    def _find_placed_file(self, checkpoint_name: str) -> PlacedFile | None:
        """Return the record of the user's file that was placed under this name, if any."""
        if not checkpoint_name.startswith(self.mirror.prefix):
            return None
        return self.files.get(checkpoint_name.removeprefix(self.mirror.prefix))

    def _is_unchanged_users_file(self, checkpoint_name: str, stamp: str) -> bool:
        placed = self._find_placed_file(checkpoint_name)
        return placed is not None and placed.stamp == stamp

    @contextmanager
    def watch_shared_data(self) -> Iterator[None]:
        """Raise SharedDataWritten after the block, if any cell has written to this cell's data.

        That also replaces an error from the block, which the changed data may have caused.
        """
        try:
            yield
        except Interrupted:
            raise
        except Exception:
            self._check_shared_data()
            raise
        self._check_shared_data()

    def _check_shared_data(self) -> None:
        written_names = self.mirror.list_written_shared_files()
        if written_names:
            raise SharedDataWritten(written_names)
