"""Which entries of the cache's folder belong to manycell, and when each was last used.

MANYCELL_CACHE may name a folder that also holds the user's files. `manycell clean` must leave
those alone.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from manycell.host import machine
from manycell.system.folders import COMPLETION_MARKER, SIZES_FILE

_KEY_LENGTH = 10
# Matches "gcc-13-0a1b2c3d4e" and "gcc-13-0a1b2c3d4e.lock".
_NAME_WITH_KEY = r"[\w.-]+-[0-9a-f]{10}(\.lock)?"
# Matches "0a1b2c3d4e5f6a7b".
_DIGEST = r"[0-9a-f]{16}"

_ENTRY_PATTERNS = {
    "tools": _NAME_WITH_KEY,
    "derived": f"{_NAME_WITH_KEY}|inspected",
    "downloads": f"{_DIGEST}|unhashed",
    "index": r"apt|conda|resolved|answers",
    "links": _DIGEST,
    "sources": rf"{_DIGEST}|contents|none|dask-(worker|scratch)-space(-\d+)?",
    "work": _DIGEST,
}
"""The folders that manycell fills itself, each with the names that it gives to the entries."""

_CLIENT_FOLDERS = ("uv", "virtualenv", "zig", "ccache")
"""The folders that other programs fill. The user may already have had a folder of such a name."""
_OWNER_MARK = ".made-by-manycell"


class CacheFolder(NamedTuple):
    """A top-level folder of the cache."""

    path: Path
    owned_entries: list[Path]
    """The files and folders in it that belong to manycell, and may therefore be deleted."""


def ensure_client_folder(cache: Path, name: str) -> Path:
    """Return the folder of the cache for another program, such as uv, and create it if need be.

    Only a folder that this call creates is marked as manycell's.
    """
    folder = cache / name
    with suppress(FileExistsError):
        folder.mkdir(parents=True)
        (folder / _OWNER_MARK).touch()
    return folder


def format_entry_name(name: str, key: str) -> str:
    """Return the name of a tool's folder or a derived folder, such as "gcc-13-0a1b2c3d4e"."""
    return f"{name}-{key[:_KEY_LENGTH]}"


def get_lock_path(entry: Path) -> Path:
    """Return the lock file that guards a tool's folder or a derived folder."""
    return entry.with_name(f"{entry.name}.lock")


def list_cache_folders(cache: Path) -> Iterator[CacheFolder]:
    """Yield each top-level folder of the cache that exists, with manycell's entries in it."""
    # Nobody else puts files into the default cache.
    is_default_cache = cache == machine.get_default_cache_folder()

    for name, pattern in _ENTRY_PATTERNS.items():
        folder = cache / name
        if not folder.is_dir():
            continue
        entries = [entry for entry in folder.iterdir() if re.fullmatch(pattern, entry.name)]
        if not is_default_cache:
            entries = [entry for entry in entries if not _is_named_after_date(entry)]
        yield CacheFolder(folder, entries)

    for name in _CLIENT_FOLDERS:
        folder = cache / name
        if not folder.is_dir():
            continue
        if is_default_cache or (folder / _OWNER_MARK).exists():
            yield CacheFolder(folder, list(folder.iterdir()))
        else:
            yield CacheFolder(folder, [])


def _is_named_after_date(entry: Path) -> bool:
    """Return whether an entry's name ends in a date, as "backup-2024031512" does, and not a key.

    A key can consist of digits too, but then the entry has a stamp or a lock file.
    """
    if not re.search(r"-\d{10}$", entry.name):
        return False
    return not (entry / COMPLETION_MARKER).exists() and not get_lock_path(entry).exists()


def record_use(entry: Path) -> None:
    """Record that a tool's folder or a derived folder is in use now."""
    # The stamp's time cannot serve: it says when the entry was made, and others depend on that.
    with suppress(OSError):
        os.utime(entry / SIZES_FILE)


def find_unused_entries(folder: Path, own: list[Path], since: float) -> list[Path]:
    """Return those of the entries `own` of a top-level folder that no run has used since a time."""
    if folder.name == "downloads":
        # A download serves only to unpack its tool again, so it counts as used when it arrived.
        return [entry for entry in own if entry.stat().st_mtime < since]
    if folder.name in ("tools", "derived"):
        return [entry for entry in own if _was_last_used_before(entry, since)]
    if folder.name == "links":
        return [entry for entry in own if not entry.exists()]
    return []


def _was_last_used_before(entry: Path, timestamp: float) -> bool:
    use_record = entry / SIZES_FILE
    return use_record.exists() and use_record.stat().st_mtime < timestamp
