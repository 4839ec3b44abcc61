"""Large data, of which all cells of a project share one copy through hard links.

Nothing stops a cell from writing to such a file. So a ledger holds each file's status, and cells
look at it after each stage. A file that has been written to is shared no more.
"""

import os
import shutil
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.system.files import link_or_copy, remove, write_atomic
from manycell.system.keys import digest
from manycell.system.locks import hold_lock
from manycell.workspace import file_kinds
from manycell.workspace.snapshot import Snapshot

MOST_PRIVATE_BYTES = 1 << 25
"""How much data each cell gets a copy of. The largest files beyond that are shared."""


def choose_shared(snapshot: Snapshot) -> dict[str, str]:
    """Return the files to share, each with a key that changes with it."""
    if sum(file.size for file in snapshot.files.values()) <= MOST_PRIVATE_BYTES:
        return {}
    data = {name: file for name, file in snapshot.files.items() if not file_kinds.is_source(name)}
    total = 0
    shared = {}
    for name in sorted(data, key=lambda name: data[name].size):
        total += data[name].size
        if total > MOST_PRIVATE_BYTES:
            shared[name] = digest(name, data[name].signature)
    return shared


class _Status(Struct, frozen=True, array_like=True):
    inode: int
    content: tuple[int, int, int]
    """The size, the time of the last write, and the mode."""
    links: int
    ctime_ns: int

    @classmethod
    def read(cls, file: Path) -> "_Status":
        status = file.stat()
        content = status.st_size, status.st_mtime_ns, status.st_mode
        return cls(status.st_ino, content, status.st_nlink, status.st_ctime_ns)

    def shows_write_since(self, earlier: "_Status") -> bool:
        """A writer can put the content and the time back, but not the ctime. Links change it."""
        has_moved_on = self.ctime_ns != earlier.ctime_ns and self.links == earlier.links
        return self.content != earlier.content or has_moved_on


class _Ledger(Struct):
    stored: dict[str, _Status] = {}
    written: set[str] = set()


class OpenStore:
    """The shared files, while one cell has them to itself."""

    def __init__(self, folder: Path, ledger: _Ledger) -> None:
        self._folder = folder
        self._ledger = ledger

    def is_written(self, key: str) -> bool:
        """Return whether a cell has ever changed this version of a file."""
        stored = self._ledger.stored
        file = self._folder / key
        if key in stored:
            now = _Status.read(file) if file.exists() else None
            if now is None or now.inode != stored[key].inode:
                del stored[key]
            elif now.shows_write_since(stored[key]):
                self._ledger.written.add(key)
                del stored[key]
                file.unlink()
            else:
                stored[key] = now
        return key in self._ledger.written

    def is_linked(self, key: str, target: Path) -> bool:
        """Return whether a cell's file is still the stored one."""
        with suppress(KeyError, OSError):
            return self._ledger.stored[key].inode == target.stat().st_ino
        return False

    def link(self, key: str, original: Path, target: Path, settle: Callable[[Path], None]) -> None:
        """Link a shared file into a cell. `settle` gives a new copy its mode and its time."""
        file = self._folder / key
        if key not in self._ledger.stored:
            remove(file)
            shutil.copyfile(original, file)
            settle(file)
        link_or_copy(file, target)
        self._ledger.stored[key] = _Status.read(file)

    def drop_unused(self, wanted: Collection[str]) -> None:
        """Delete the files that no cell has a link to, and that this one does not want."""
        for key in set(os.listdir(self._folder)).difference(wanted):
            if (self._folder / key).stat().st_nlink == 1:
                remove(self._folder / key)
                self._ledger.stored.pop(key, None)


class SharedData(Struct, frozen=True):
    folder: Path
    stop: threading.Event

    @contextmanager
    def open(self) -> Iterator[OpenStore]:
        ledger_file = self.folder / "ledger.json"
        with hold_lock(self.folder / "lock", self.stop):
            try:
                ledger = msgspec.json.decode(ledger_file.read_bytes(), type=_Ledger)
            except (OSError, msgspec.DecodeError):
                ledger = _Ledger()
            (self.folder / "files").mkdir(exist_ok=True)
            try:
                yield OpenStore(self.folder / "files", ledger)
            finally:
                write_atomic(ledger_file, msgspec.json.encode(ledger))
