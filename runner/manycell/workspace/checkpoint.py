"""The state in which a build left a cell's files, and the way back to it."""

import os
import shutil
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from manycell.system.files import SCANNING, remove
from manycell.system.keys import describe_status, sha256

AREAS = ("src", "build", "lib")
"""The parts of a cell's folder that builds and tests work in."""
BACKUPS = "backups"
LINK_TO = "link to "
_NEVER_READ_NS = 10**9


class CheckpointRecord(Struct):
    """Names are relative to the cell's folder. That of a folder ends in a slash."""

    stamps: dict[str, str] = {}
    """A folder's is its mode, or empty if that is the usual one."""
    backups: dict[str, str] = {}
    """For each file that the build has made or changed, the name of its backup."""


def stamp_entry(path: Path | str) -> str:
    """Return text that changes with a file's content or mode, or with a link's target."""
    status = os.lstat(path)
    return LINK_TO + os.readlink(path) if stat.S_ISLNK(status.st_mode) else describe_status(status)


class Checkpoint:
    def __init__(self, work: Path, record: CheckpointRecord) -> None:
        self.record = record
        self._work = work
        self._backups = work / BACKUPS

    def stamp_areas(self, areas: Collection[str] = AREAS) -> dict[str, str]:
        """Return the present stamp of all that is in these areas."""
        stamps: dict[str, str] = {}
        usual_mode = self._work.stat().st_mode

        def add(entry: os.DirEntry[str], name: str) -> None:
            if entry.is_symlink():
                stamps[name] = LINK_TO + os.readlink(entry.path)
            elif entry.is_dir():
                mode = _make_accessible(entry)
                stamps[f"{name}/"] = "" if mode == usual_mode else str(mode)
                for inner in _list_entries(entry.path):
                    add(inner, f"{name}/{inner.name}")
            else:
                stamps[name] = describe_status(os.lstat(entry.path))

        with SCANNING:
            for entry in _list_entries(self._work):
                if entry.name in areas:
                    add(entry, entry.name)
        return stamps

    def save(self, areas: Collection[str], is_users: Callable[[str, str], bool]) -> bool:
        """Note the state of these areas, and return whether it is new.

        `is_users` tells by a name and a stamp whether a file can be had from the user's again.
        """
        record = self.record
        prefixes = tuple(f"{area}/" for area in areas)
        stamps = {
            name: stamp for name, stamp in record.stamps.items() if not name.startswith(prefixes)
        }
        stamps |= self.stamp_areas(areas)
        if stamps == record.stamps:
            return False
        self._backups.mkdir(exist_ok=True)
        backups = {}
        copied = set()
        for name, stamp in stamps.items():
            if name.endswith("/") or stamp.startswith(LINK_TO) or is_users(name, stamp):
                continue
            if stamp == record.stamps.get(name) and name in record.backups:
                backups[name] = record.backups[name]
                continue
            backups[name] = stamp
            # Hard links have one stamp, and so one backup. A pipe or a socket has none.
            if stamp not in copied and os.path.isfile(self._work / name):
                copied.add(stamp)
                with suppress(PermissionError):
                    remove(self._backups / stamp)
                    shutil.copy2(self._work / name, self._backups / stamp)
        for unused in set(os.listdir(self._backups)).difference(backups.values()):
            remove(self._backups / unused)
        record.stamps = stamps
        record.backups = backups
        return True

    def restore(self) -> list[str]:
        """Undo all that has happened since, and return the names of the files without a backup."""
        expected = self.record.stamps
        found = self.stamp_areas()
        if found == expected:
            return []
        for name, stamp in found.items():
            is_known_folder = name.endswith("/") and name in expected
            if expected.get(name) != stamp and not is_known_folder:
                remove(self._work / name)
        lacking = []
        for name in sorted(name for name in expected if found.get(name) != expected[name]):
            path = self._work / name
            backup = self.record.backups.get(name)
            if name.endswith("/"):
                path.mkdir(exist_ok=True)
                path.chmod(stat.S_IMODE(int(expected[name] or self._work.stat().st_mode)))
            elif expected[name].startswith(LINK_TO):
                path.symlink_to(expected[name].removeprefix(LINK_TO))
            elif backup and (self._backups / backup).exists():
                shutil.copy2(self._backups / backup, path)
                expected[name] = stamp_entry(path)
            else:
                lacking.append(name)
        return lacking

    def hash_backup(self, name: str) -> str:
        """Return the hash of a file as the build left it, whatever tests have done to it."""
        return sha256(self._backups / self.record.backups[name])

    def can_see_reads(self) -> bool:
        """Return whether this file system notes when a file is read. `noatime` turns that off."""
        trial = self._work / "read-trial"
        trial.write_bytes(b"text")
        _mark_unread(trial)
        trial.read_bytes()
        return self.was_read(trial.name)

    def mark_unread(self, name: str) -> None:
        if self.was_read(name):
            _mark_unread(self._work / name)

    def was_read(self, name: str) -> bool:
        """Return whether a file has been read, replaced or deleted since `mark_unread`."""
        try:
            return os.lstat(os.path.join(self._work, name)).st_atime_ns != _NEVER_READ_NS
        except OSError:
            return True


def _mark_unread(file: Path) -> None:
    os.utime(file, ns=(_NEVER_READ_NS, file.stat().st_mtime_ns))


def _list_entries(folder: Path | str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return list(entries)


def _make_accessible(folder: os.DirEntry[str]) -> int:
    """Give back the rights to list and change a folder, and return its mode."""
    mode = folder.stat().st_mode
    if mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(folder.path, mode | stat.S_IRWXU)
    return mode | stat.S_IRWXU
