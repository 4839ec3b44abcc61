"""Saving the state in which a build has left a cell's files, and restoring it after tests.

A *stamp* is a text that changes whenever an entry does. A file's stamp is made from its status,
so no file has to be read to find out what the tests have changed.
"""

import os
import shutil
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from manycell.system.files import SCAN_LOCK, remove_path
from manycell.system.keys import compute_sha256, format_stamp

CHECKPOINT_AREAS = ("src", "build", "lib")
"""The subfolders of a cell's folder in which builds and tests work."""
BACKUP_FOLDER = "backups"
"""The subfolder of a cell's folder that has a backup of each file that the build has made."""
LINK_STAMP_PREFIX = "link to "
"""The start of a symbolic link's stamp. The link's target follows."""
DEFAULT_FOLDER_STAMP = ""
"""The stamp of a folder with the usual mode. The stamp of any other folder is its mode."""

_UNREAD_ATIME_NS = 10**9
"""The access time that marks a file as unread: one second after the epoch."""


class CheckpointRecord(Struct):
    """The stored form of a checkpoint.

    Names are relative to the cell's folder, and a folder's name ends in a slash.
    """

    stamps: dict[str, str] = {}
    """The stamp of each file, link and folder."""
    backups: dict[str, str] = {}
    """For each file that the build has made or changed, the name of its backup."""


def read_stamp(path: Path | str) -> str:
    """Return the present stamp of a file or a symbolic link."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return LINK_STAMP_PREFIX + os.readlink(path)
    return format_stamp(status)


class Checkpoint:
    """The saved state of one cell's files, from which each test suite starts."""

    def __init__(self, work: Path, record: CheckpointRecord) -> None:
        """`work` is the cell's folder. The checkpoint keeps `record` up to date."""
        self.record = record
        self._work = work
        self._backup_folder = work / BACKUP_FOLDER

    def stamp_areas(self, areas: Collection[str] = CHECKPOINT_AREAS) -> dict[str, str]:
        """Return the present stamp of every entry in these areas, by checkpoint name.

        A folder that a test has made inaccessible gets its permissions back on the way.
        """
        stamps: dict[str, str] = {}
        usual_folder_mode = self._work.stat().st_mode

        def add_stamps(entry: os.DirEntry[str], name: str) -> None:
            if entry.is_symlink() or not entry.is_dir():
                stamps[name] = read_stamp(entry.path)
                return
            mode = _make_accessible(entry)
            stamps[f"{name}/"] = DEFAULT_FOLDER_STAMP if mode == usual_folder_mode else str(mode)
            for child in _list_entries(entry.path):
                add_stamps(child, f"{name}/{child.name}")

        with SCAN_LOCK:
            for entry in _list_entries(self._work):
                if entry.name in areas:
                    add_stamps(entry, entry.name)
        return stamps

    def save(self, areas: Collection[str], is_users_file: Callable[[str, str], bool]) -> bool:
        """Save the present state of these areas, and return whether it differs from the last.

        `is_users_file` tells from a name and a stamp whether a file is an unchanged copy of one of
        the user's. Such a file needs no backup, since it can be copied again.
        """
        area_prefixes = tuple(f"{area}/" for area in areas)
        stamps = {
            name: stamp
            for name, stamp in self.record.stamps.items()
            if not name.startswith(area_prefixes)
        }
        stamps.update(self.stamp_areas(areas))
        if stamps == self.record.stamps:
            return False

        built_files = {}
        for name, stamp in stamps.items():
            is_file = not name.endswith("/") and not stamp.startswith(LINK_STAMP_PREFIX)
            if is_file and not is_users_file(name, stamp):
                built_files[name] = stamp
        self.record.backups = self._update_backups(built_files)
        self.record.stamps = stamps
        return True

    def _update_backups(self, stamps: dict[str, str]) -> dict[str, str]:
        """Keep a backup of these files and of no others, and return the name of each backup."""
        self._backup_folder.mkdir(exist_ok=True)
        backups = {}
        new_backups = set()
        for name, stamp in stamps.items():
            if stamp == self.record.stamps.get(name) and name in self.record.backups:
                backups[name] = self.record.backups[name]
                continue
            # A backup is named after the stamp, so hard links to one file share their backup.
            backups[name] = stamp
            # A pipe or a socket cannot be backed up.
            if stamp not in new_backups and os.path.isfile(self._work / name):
                new_backups.add(stamp)
                with suppress(PermissionError):
                    remove_path(self._backup_folder / stamp)
                    shutil.copy2(self._work / name, self._backup_folder / stamp)

        unused_backups = set(os.listdir(self._backup_folder)).difference(backups.values())
        for backup in unused_backups:
            remove_path(self._backup_folder / backup)
        return backups

    def restore(self) -> list[str]:
        """Undo all changes since the last `save`, and return the files that lacked a backup."""
        saved_stamps = self.record.stamps
        present_stamps = self.stamp_areas()
        if present_stamps == saved_stamps:
            return []

        for name, stamp in present_stamps.items():
            # A folder whose mode has changed stays, and gets its mode back below.
            is_saved_folder = name.endswith("/") and name in saved_stamps
            if stamp != saved_stamps.get(name) and not is_saved_folder:
                remove_path(self._work / name)

        changed = [name for name in saved_stamps if present_stamps.get(name) != saved_stamps[name]]
        without_backup = []
        # Sorting puts each folder before its contents.
        for name in sorted(changed):
            if not self._restore_entry(name):
                without_backup.append(name)
        return without_backup

    def _restore_entry(self, name: str) -> bool:
        """Put back one folder, link or file, and return whether that was possible."""
        path = self._work / name
        stamp = self.record.stamps[name]
        if name.endswith("/"):
            mode = self._work.stat().st_mode if stamp == DEFAULT_FOLDER_STAMP else int(stamp)
            path.mkdir(exist_ok=True)
            path.chmod(stat.S_IMODE(mode))
            return True
        if stamp.startswith(LINK_STAMP_PREFIX):
            path.symlink_to(stamp.removeprefix(LINK_STAMP_PREFIX))
            return True

        backup = self.record.backups.get(name)
        if not backup or not (self._backup_folder / backup).exists():
            return False
        shutil.copy2(self._backup_folder / backup, path)
        # The restored file has a new inode and ctime, and so a new stamp.
        self.record.stamps[name] = read_stamp(path)
        return True

    def hash_backup(self, name: str) -> str:
        """Return the hash of a file as the build left it, whatever tests have done to it since."""
        return compute_sha256(self._backup_folder / self.record.backups[name])

    def has_access_times(self) -> bool:
        """Return whether this file system records access times. `noatime` turns that off."""
        trial_file = self._work / "read-trial"
        trial_file.write_bytes(b"text")
        _reset_access_time(trial_file)
        trial_file.read_bytes()
        return self.was_read(trial_file.name)

    def mark_unread(self, name: str) -> None:
        """Reset a file's access time, so that `was_read` notices the next read."""
        if self.was_read(name):
            _reset_access_time(self._work / name)

    def was_read(self, name: str) -> bool:
        """Return whether a file has been read, replaced or deleted since `mark_unread`."""
        try:
            status = os.lstat(os.path.join(self._work, name))
        except OSError:
            return True
        return status.st_atime_ns != _UNREAD_ATIME_NS


def _reset_access_time(file: Path) -> None:
    os.utime(file, ns=(_UNREAD_ATIME_NS, file.stat().st_mtime_ns))


def _list_entries(folder: Path | str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return list(entries)


def _make_accessible(folder: os.DirEntry[str]) -> int:
    """Give the owner the permissions to list and change a folder, and return its new mode."""
    mode = folder.stat().st_mode
    accessible_mode = mode | stat.S_IRWXU
    if mode != accessible_mode:
        os.chmod(folder.path, accessible_mode)
    return accessible_mode
