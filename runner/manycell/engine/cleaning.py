"""`manycell clean`: what takes space, and giving it back."""

import os
from collections.abc import Iterator
from pathlib import Path

from manycell.system.errors import UsageError
from manycell.system.files import STAMP, remove

# Only these are manycell's: MANYCELL_CACHE may name a folder that has other things in it.
IN_CACHE = (
    "tools",
    "derived",
    "downloads",
    "index",
    "uv",
    "virtualenv",
    "zig",
    "ccache",
    "sources",
)


def size(folder: Path, seen: set[tuple[int, int]]) -> int:
    """Bytes, counting a file with several names once."""
    total = 0
    for parent, _, files in os.walk(folder):
        for name in files:
            status = os.lstat(os.path.join(parent, name))
            if (key := (status.st_dev, status.st_ino)) not in seen:
                seen.add(key)
                total += status.st_size
    return total


def cache_parts(cache: Path) -> Iterator[Path]:
    return (cache / name for name in IN_CACHE if (cache / name).exists())


def delete(folder: Path) -> None:
    """The marks go first, so that whatever a kill leaves behind counts as incomplete."""
    _refuse_if_busy(folder)
    for depth in range(4):
        for stamp in folder.glob("*/" * depth + STAMP):
            stamp.unlink()
    remove(folder)


def _refuse_if_busy(folder: Path) -> None:
    import filelock

    for file in [*folder.glob("locks/*"), *folder.glob("*.lock")]:
        try:
            with filelock.FileLock(file, timeout=0):
                continue
        except filelock.Timeout:
            raise UsageError(f"a run is using {folder}. Clean when it has ended.") from None
