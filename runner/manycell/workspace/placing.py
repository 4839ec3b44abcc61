"""Putting one of the user's files into a cell's copy."""

import hashlib
import os
import shutil
import stat
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.artifacts import magic
from manycell.workspace.checkpoint import read_stamp
from manycell.workspace.folders import CellFolders
from manycell.workspace.shared_data import LockedDataStore
from manycell.workspace.snapshot import ProjectFile

STALE_MTIME_NS = 10**9
"""The mtime for a file that the host's build may have made, so that make finds it out of date."""

_MAX_HASHED_BYTES = 16 * 1024 * 1024
_HASH_LENGTH = 32


class PlacedFile(NamedTuple):
    """The record of one of the user's files in the copy. It is stored as a list, in this order."""

    signature: str
    """The signature that the original had when it was scanned."""
    version: str
    """A text that changes with the content or the mode.

    Large files and shared files are not hashed, so their versions change with a mere touch too.
    """
    mtime_ns: int
    """The mtime of the copy."""
    stamp: str
    """The stamp that the copy has for as long as nothing changes it."""
    shared_key: str = ""
    """The file's key in the store of shared data, or empty if the cell has a private copy."""


class FilePlacer(Struct, frozen=True):
    """The means of putting files into one cell's copy. Its methods take snapshot names."""

    folders: CellFolders
    keeps_times: bool
    """Whether a copy gets its original's mtime. Otherwise it has the time at which it was made."""

    def compute_version(self, name: str) -> str:
        """Return the version that a private copy of a file would have if it were made now."""
        file = self.folders.snapshot.files[name]
        if file.size > _MAX_HASHED_BYTES:
            return file.signature
        content = self._get_original_path(name).read_bytes()
        return _hash_content_and_mode(content, file.mode)

    def place_private(self, name: str, mtime_ns: int | None = None) -> PlacedFile:
        """Copy a file into the cell. `mtime_ns` is the time of an earlier copy, to be kept."""
        file = self.folders.snapshot.files[name]
        original = self._get_original_path(name)
        target = self.folders.copy / name
        if file.size > _MAX_HASHED_BYTES:
            shutil.copyfile(original, target)
            version = file.signature
        else:
            # Hash the very bytes that the cell gets, even if the user saves the file meanwhile.
            content = original.read_bytes()
            target.write_bytes(content)
            version = _hash_content_and_mode(content, file.mode)

        if mtime_ns is None and self.keeps_times:
            mtime_ns = _choose_mtime(file, target)
        _set_mode_and_mtime(target, file.mode, mtime_ns)
        return PlacedFile(
            signature=file.signature,
            version=version,
            mtime_ns=target.stat().st_mtime_ns,
            stamp=read_stamp(target),
        )

    def place_shared(self, name: str, key: str, store: LockedDataStore) -> PlacedFile:
        """Give the cell a hard link to the file that has this key in the store."""
        file = self.folders.snapshot.files[name]
        target = self.folders.copy / name

        def set_metadata(stored_file: Path) -> None:
            _set_mode_and_mtime(stored_file, file.mode, _choose_mtime(file, stored_file))

        store.link(key, self._get_original_path(name), target, set_metadata)
        return PlacedFile(
            signature=file.signature,
            version=file.signature,
            mtime_ns=target.stat().st_mtime_ns,
            stamp=read_stamp(target),
            # On a file system without hard links, the cell has got a private copy after all.
            shared_key=key if store.is_linked(key, target) else "",
        )

    def _get_original_path(self, name: str) -> Path:
        return Path(self.folders.snapshot.top, name)


def _hash_content_and_mode(content: bytes, mode: int) -> str:
    content_hash = hashlib.sha256(content).hexdigest()[:_HASH_LENGTH]
    return f"{content_hash}-{mode:o}"


def _choose_mtime(file: ProjectFile, copy: Path) -> int:
    """Return the original's mtime, or a very old one if the cell's build must remake the file."""
    if file.may_be_stale or magic.is_compiler_output(copy):
        return STALE_MTIME_NS
    return file.mtime_ns


def _set_mode_and_mtime(copy: Path, mode: int, mtime_ns: int | None) -> None:
    """Set a copy's mode, and its mtime if one is given. The owner may always read and write."""
    os.chmod(copy, mode | stat.S_IRUSR | stat.S_IWUSR)
    if mtime_ns is not None:
        os.utime(copy, ns=(mtime_ns, mtime_ns))
