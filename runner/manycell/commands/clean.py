"""`manycell clean` shows what takes disk space, and frees it."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from manycell.commands.invocation import Invocation
from manycell.config.file import Matrix
from manycell.host import machine
from manycell.pipeline.plan import get_work_root
from manycell.provision.layout import find_unused_entries, list_cache_folders
from manycell.system.console import Console
from manycell.system.errors import UsageError
from manycell.system.files import remove_path, stat_tree
from manycell.system.folders import COMPLETION_MARKER
from manycell.system.locks import is_locked
from manycell.system.words import format_size

_SECONDS_PER_DAY = 24 * 60 * 60
_MARKER_GLOBS = (COMPLETION_MARKER, f"*/{COMPLETION_MARKER}", f"*/*/{COMPLETION_MARKER}")
"""The places inside an entry where a file may mark a folder as complete."""


class CleanOptions(Struct, frozen=True, kw_only=True):
    """The options of `manycell clean`."""

    include_cache: bool
    unused_days: float | None
    dry_run: bool


class _FolderUsage(NamedTuple):
    """A top-level folder of the cache, or the project's work folder, with the space it takes."""

    folder: Path
    owned_entries: list[Path]
    """The files and folders in it that manycell has made, and may therefore delete."""
    size: int
    is_cache: bool


class _SizeCounter:
    """A counter of disk space, which counts a file with several hard links only the first time."""

    def __init__(self) -> None:
        self._seen_files: set[tuple[int, int]] = set()
        """The device and the inode of each file that has been counted."""

    def count_bytes(self, *paths: Path) -> int:
        """Return the size of the files at and below these paths that were not counted before."""
        size = 0
        for path in paths:
            for status in _stat_files(path):
                identity = (status.st_dev, status.st_ino)
                if identity not in self._seen_files:
                    self._seen_files.add(identity)
                    size += status.st_size
        return size


def main(invocation: Invocation, options: CleanOptions) -> None:
    """Delete the work folder and, if asked, the cache. Or delete only the cache's unused part."""
    if options.unused_days is None:
        _clean_folders(invocation.load_matrix_if_present(), options, invocation.console)
        return
    if options.include_cache:
        raise UsageError("--cache deletes the whole cache, and --unused a part. Give one of them.")
    _clean_unused_entries(options.unused_days, invocation.console, dry_run=options.dry_run)


def _clean_folders(matrix: Matrix | None, options: CleanOptions, console: Console) -> None:
    """Print the size of each folder, and delete those that the options ask for."""
    freed_bytes = 0
    # The work folder goes first, so that its locks stop the cleaning while a run is under way.
    for usage in reversed(_measure_folders(matrix)):
        has_foreign_entries = _has_foreign_entries(usage)
        if usage.is_cache and not options.include_cache:
            action = "kept; --cache deletes it"
        elif options.dry_run:
            action = "would be deleted"
        else:
            _delete_owned_entries(usage.folder, usage.owned_entries)
            freed_bytes += usage.size
            action = "deleted"
        if has_foreign_entries:
            action += ", but for what manycell did not make"
        console.print_out(f"{format_size(usage.size):>10}  {usage.folder}  ({action})")
    console.print_out(f"Freed {format_size(freed_bytes)}.")


def _measure_folders(matrix: Matrix | None) -> list[_FolderUsage]:
    """Return the cache's folders, and then the project's work folder if there is one.

    In this order, a file that a cell shares with the cache counts as the cache's.
    """
    counter = _SizeCounter()
    usages = []
    for folder, entries in list_cache_folders(machine.get_cache_folder()):
        usages.append(_FolderUsage(folder, entries, counter.count_bytes(*entries), is_cache=True))

    work_root = get_work_root(matrix.folder) if matrix else None
    if work_root and work_root.exists():
        entries = list(work_root.iterdir())
        size = counter.count_bytes(*entries)
        usages.append(_FolderUsage(work_root, entries, size, is_cache=False))
    return usages


def _has_foreign_entries(usage: _FolderUsage) -> bool:
    """Return whether a folder holds anything that manycell did not make."""
    return usage.folder.exists() and len(os.listdir(usage.folder)) > len(usage.owned_entries)


def _delete_owned_entries(folder: Path, entries: Sequence[Path]) -> None:
    """Delete manycell's entries in a folder, and the folder too if nothing else is in it."""
    lock_files = list(folder.glob("locks/*"))
    lock_files += [entry for entry in entries if entry.suffix == ".lock"]
    _refuse_if_in_use(folder, lock_files)

    for entry in entries:
        # The markers go first, so that whatever a kill leaves behind counts as incomplete.
        if _is_real_folder(entry):
            _delete_completion_markers(entry)
        remove_path(entry)
    with suppress(OSError):
        folder.rmdir()


def _delete_completion_markers(entry: Path) -> None:
    for pattern in _MARKER_GLOBS:
        for marker in entry.glob(pattern):
            marker.unlink()


def _clean_unused_entries(days: float, console: Console, *, dry_run: bool) -> None:
    """Print and delete the entries of the cache that no run has used for this many days."""
    used_since = time.time() - days * _SECONDS_PER_DAY
    counter = _SizeCounter()
    freed_bytes = 0
    for folder, owned_entries in list_cache_folders(machine.get_cache_folder()):
        for entry in find_unused_entries(folder, owned_entries, used_since):
            size = counter.count_bytes(entry)
            freed_bytes += size
            console.print_out(f"{format_size(size):>10}  {entry}")
            if not dry_run:
                _delete_cache_entry(entry)
    verb = "Would free" if dry_run else "Freed"
    console.print_out(f"{verb} {format_size(freed_bytes)}.")


def _delete_cache_entry(entry: Path) -> None:
    """Delete one download, tool or derived folder. Its marker goes first, in case of a kill."""
    lock_files = [*entry.parent.glob(f"{entry.name}.lock"), *entry.glob("lock")]
    _refuse_if_in_use(entry, lock_files)
    (entry / COMPLETION_MARKER).unlink(missing_ok=True)
    remove_path(entry)


def _refuse_if_in_use(folder: Path, lock_files: Sequence[Path]) -> None:
    """Raise `UsageError` if another process holds one of a folder's locks."""
    if any(is_locked(file) for file in lock_files):
        raise UsageError(f"a run is using {folder}. Clean when it has ended.")


def _stat_files(path: Path) -> list[os.stat_result]:
    """Return the status of a file, or of each file below a folder. Links are not followed."""
    if not _is_real_folder(path):
        try:
            return [path.lstat()]
        except FileNotFoundError:
            # Another run has renamed its temporary file since the cache was listed.
            return []
    # `stat_tree` ends the name of a folder in a slash.
    return [status for name, status in stat_tree(path).items() if not name.endswith("/")]


def _is_real_folder(path: Path) -> bool:
    """Return whether a path is a folder, and not a link to one."""
    return path.is_dir() and not path.is_symlink()
