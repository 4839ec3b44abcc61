"""Putting one of the user's files into a cell's copy."""

import hashlib
import os
import shutil
import stat
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.artifacts import magic
from manycell.workspace.checkpoint import stamp_entry
from manycell.workspace.folders import CellFolders
from manycell.workspace.shared_data import OpenStore
from manycell.workspace.snapshot import ProjectFile

LARGEST_HASHED = 1 << 24
STALE_NS = 10**9
"""The time of a file that the host's build may have made, so that make takes it for outdated."""


class PlacedFile(NamedTuple):
    """The record of one of the user's files in the copy."""

    signature: str
    """The original's, when it was scanned."""
    version: str
    """Changes with the content or the mode. A large file's changes with a mere touch too."""
    mtime_ns: int
    stamp: str
    """The copy's, for as long as nothing has changed it."""
    shared_key: str = ""


class FilePlacer(Struct, frozen=True):
    folders: CellFolders
    keeps_times: bool
    """Whether a copy has its original's time. Otherwise it has the time at which it was made."""

    def compute_version(self, name: str) -> str:
        """Return the version that a private copy of this file would have now."""
        file = self.folders.snapshot.files[name]
        if file.size > LARGEST_HASHED:
            return file.signature
        return _hash_version(self._find_original(name).read_bytes(), file)

    def place_private(self, name: str, mtime_ns: int | None = None) -> PlacedFile:
        """Copy a file. `mtime_ns` is the time that an earlier copy of it had."""
        file = self.folders.snapshot.files[name]
        target = self.folders.copy / name
        if file.size > LARGEST_HASHED:
            shutil.copyfile(self._find_original(name), target)
            version = file.signature
        else:
            # The hash is of the very bytes that the cell gets, even if the user saves meanwhile.
            content = self._find_original(name).read_bytes()
            target.write_bytes(content)
            version = _hash_version(content, file)
        if mtime_ns is None and self.keeps_times:
            mtime_ns = _choose_time(file, target)
        _settle(file, target, mtime_ns)
        return PlacedFile(file.signature, version, target.stat().st_mtime_ns, stamp_entry(target))

    def place_shared(self, name: str, key: str, store: OpenStore) -> PlacedFile:
        file = self.folders.snapshot.files[name]
        target = self.folders.copy / name
        store.link(key, self._find_original(name), target, partial(_settle_shared, file))
        mtime_ns = target.stat().st_mtime_ns
        # A file system without hard links has given the cell a copy of its own.
        shared_key = key if store.is_linked(key, target) else ""
        return PlacedFile(file.signature, file.signature, mtime_ns, stamp_entry(target), shared_key)

    def _find_original(self, name: str) -> Path:
        return Path(self.folders.snapshot.top, name)


def _hash_version(content: bytes, file: ProjectFile) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}-{file.mode:o}"


def _choose_time(file: ProjectFile, copy: Path) -> int:
    return STALE_NS if file.may_be_stale or magic.is_compiler_output(copy) else file.mtime_ns


def _settle(file: ProjectFile, copy: Path, mtime_ns: int | None) -> None:
    os.chmod(copy, file.mode | stat.S_IRUSR | stat.S_IWUSR)
    if mtime_ns is not None:
        os.utime(copy, ns=(mtime_ns, mtime_ns))


def _settle_shared(file: ProjectFile, copy: Path) -> None:
    _settle(file, copy, _choose_time(file, copy))
