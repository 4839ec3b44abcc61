"""A store for large data files, of which all cells of a project share one copy through hard links.

Nothing stops a cell from writing to such a file. So a ledger holds the status of each, and cells
check it after every stage. A file that has been written to is never shared again.
"""

import os
import shutil
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from manycell.system.files import link_or_copy, remove_path, write_atomic
from manycell.system.keys import compute_key
from manycell.system.locks import hold_lock
from manycell.workspace import file_kinds
from manycell.workspace.snapshot import Snapshot

MAX_PRIVATE_BYTES = 32 * 1024 * 1024
"""How much data each cell gets a private copy of. The largest files beyond that are shared."""


def choose_shared_files(snapshot: Snapshot) -> dict[str, str]:
    """Return the key in the store for each file that is to be shared, by snapshot name.

    A file's key changes whenever the user changes the file. Sources are never shared.
    """
    files = snapshot.files
    if sum(file.size for file in files.values()) <= MAX_PRIVATE_BYTES:
        return {}
    data_names = [name for name in files if not file_kinds.is_source(name)]
    smallest_first = sorted(data_names, key=lambda name: files[name].size)
    total_bytes = 0
    keys = {}
    for name in smallest_first:
        total_bytes += files[name].size
        if total_bytes > MAX_PRIVATE_BYTES:
            keys[name] = compute_key(name, files[name].signature)
    return keys


class _ContentStatus(NamedTuple):
    """The parts of a file's status that an ordinary write or `chmod` changes."""

    size: int
    mtime_ns: int
    mode: int


class _StoredFileStatus(Struct, frozen=True, array_like=True):
    """The status of a file in the store. The ledger has the fields as a list, in this order."""

    inode: int
    content: _ContentStatus
    link_count: int
    ctime_ns: int

    @classmethod
    def read(cls, file: Path) -> "_StoredFileStatus":
        """Return the present status of a file."""
        status = file.stat()
        return cls(
            inode=status.st_ino,
            content=_ContentStatus(status.st_size, status.st_mtime_ns, status.st_mode),
            link_count=status.st_nlink,
            ctime_ns=status.st_ctime_ns,
        )

    def shows_write_since(self, earlier: "_StoredFileStatus") -> bool:
        """Return whether the file has been written to since it had the earlier status."""
        if self.content != earlier.content:
            return True
        # A writer can put back the content and the mtime, but not the ctime. Adding or removing a
        # hard link changes the ctime too, so it counts only if the number of links is the same.
        return self.ctime_ns != earlier.ctime_ns and self.link_count == earlier.link_count


class _Ledger(Struct):
    """The contents of ledger.json."""

    stored: dict[str, _StoredFileStatus] = {}
    """The last known status of each file in the store, by key."""
    written: set[str] = set()
    """The keys of the files that a cell has written to."""


class LockedDataStore:
    """Access to the shared files, for one cell at a time."""

    def __init__(self, folder: Path, ledger: _Ledger) -> None:
        self._folder = folder
        self._ledger = ledger

    def was_written(self, key: str) -> bool:
        """Check a shared file, and return whether any cell has ever written to it."""
        if key in self._ledger.stored:
            self._update_ledger_entry(key)
        return key in self._ledger.written

    def _update_ledger_entry(self, key: str) -> None:
        """Record a file's present status, or drop the file from the store if it has changed."""
        stored = self._ledger.stored
        file = self._folder / key
        status = _StoredFileStatus.read(file) if file.exists() else None
        if status is None or status.inode != stored[key].inode:
            # The file has been deleted or replaced, which leaves the cells' links intact.
            del stored[key]
        elif status.shows_write_since(stored[key]):
            self._ledger.written.add(key)
            del stored[key]
            file.unlink()
        else:
            stored[key] = status

    def is_linked(self, key: str, target: Path) -> bool:
        """Return whether a cell's file is a hard link to the stored file with this key."""
        stored_status = self._ledger.stored.get(key)
        if stored_status is None:
            return False
        try:
            return target.stat().st_ino == stored_status.inode
        except OSError:
            return False

    def link(
        self, key: str, original: Path, target: Path, set_metadata: Callable[[Path], None]
    ) -> None:
        """Make `target` a hard link to a stored file.

        If the store lacks the file, `original` is copied into it first, and `set_metadata` gives
        that copy its mode and its time.
        """
        file = self._folder / key
        if key not in self._ledger.stored:
            remove_path(file)
            shutil.copyfile(original, file)
            set_metadata(file)
        link_or_copy(file, target)
        self._ledger.stored[key] = _StoredFileStatus.read(file)

    def delete_unused(self, wanted_keys: Collection[str]) -> None:
        """Delete the stored files that no cell has a link to, except for the wanted ones."""
        for key in set(os.listdir(self._folder)).difference(wanted_keys):
            file = self._folder / key
            if file.stat().st_nlink == 1:
                remove_path(file)
                self._ledger.stored.pop(key, None)


class SharedDataStore(Struct, frozen=True):
    """The store of one project's shared files."""

    folder: Path
    stop: threading.Event
    """The event that is set when the run is interrupted."""

    @contextmanager
    def lock(self) -> Iterator[LockedDataStore]:
        """Wait until no other cell uses the store, and yield it. Save the ledger afterwards."""
        ledger_file = self.folder / "ledger.json"
        files_folder = self.folder / "files"
        with hold_lock(self.folder / "lock", self.stop):
            ledger = _read_ledger(ledger_file)
            files_folder.mkdir(exist_ok=True)
            try:
                yield LockedDataStore(files_folder, ledger)
            finally:
                write_atomic(ledger_file, msgspec.json.encode(ledger))


def _read_ledger(file: Path) -> _Ledger:
    """Return the ledger in a file, or an empty ledger if the file is missing or damaged."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Ledger)
    except (OSError, msgspec.DecodeError):
        return _Ledger()
