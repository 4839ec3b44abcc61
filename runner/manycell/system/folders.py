"""Folders that count only once they are marked complete, so that a kill leaves none half made."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from manycell.system.files import SCAN_LOCK, make_empty_folder, stat_tree, write_atomic

COMPLETION_MARKER = ".manycell-complete"
"""The file that marks a folder as complete. It holds the key that the folder was made for."""
SIZES_FILE = ".manycell-sizes"
"""The file that lists the size of everything in a folder, as it was on completion."""


def is_folder_complete(folder: Path, key: str) -> bool:
    """Return whether a folder was completed for this key."""
    try:
        return (folder / COMPLETION_MARKER).read_bytes() == key.encode()
    except OSError:
        return False


def expire_folder(folder: Path, before: float) -> None:
    """Mark a folder as incomplete if it was completed before that time."""
    marker = folder / COMPLETION_MARKER
    with suppress(FileNotFoundError):
        if marker.stat().st_mtime < before:
            marker.unlink()


def ensure_folder(
    folder: Path,
    key: str,
    make: Callable[[Path], object],
    on_damage: Callable[[str], object] | None = None,
) -> Path:
    """Return a folder that `make` has filled, which it does unless that was done for this key.

    `make` is given the emptied folder. With `on_damage`, a folder that has lost something since
    its completion is made again too, and `on_damage` is told what was lost.
    """
    if on_damage and is_folder_complete(folder, key):
        _expire_if_damaged(folder, on_damage)
    if is_folder_complete(folder, key):
        return folder

    (folder / COMPLETION_MARKER).unlink(missing_ok=True)
    make_empty_folder(folder)
    make(folder)
    if on_damage:
        sizes = {name: status.st_size for name, status in stat_tree(folder).items()}
        _write_sizes(folder, sizes)
    write_atomic(folder / COMPLETION_MARKER, key)
    return folder


def _write_sizes(folder: Path, sizes: dict[str, int]) -> None:
    write_atomic(folder / SIZES_FILE, json.dumps(sizes))


def _expire_if_damaged(folder: Path, on_damage: Callable[[str], object]) -> None:
    try:
        sizes = json.loads((folder / SIZES_FILE).read_bytes())
    except (OSError, ValueError):
        # Without its list the folder cannot be trusted, but there is no damage to report.
        (folder / COMPLETION_MARKER).unlink()
        return
    with SCAN_LOCK:
        damage = _find_damage(folder, sizes)
    if damage:
        (folder / COMPLETION_MARKER).unlink()
        on_damage(damage)


def _find_damage(folder: Path, sizes: dict[str, int]) -> str | None:
    """Describe the first file that is missing or cut short, or return None if there is none.

    Byte code does not count, since Python makes it again. If it is cut short, it is deleted.
    """
    for name, recorded_size in sizes.items():
        is_byte_code = "__pycache__" in name
        try:
            size = os.lstat(os.path.join(folder, name)).st_size
        except OSError:
            if is_byte_code:
                continue
            return f"{name} is missing"
        if size >= recorded_size or name.endswith("/"):
            continue
        if not is_byte_code:
            return f"{name} is cut short"
        (folder / name).unlink()
        # Python may well have made the file shorter itself, so any size will do from now on.
        sizes[name] = 0
        _write_sizes(folder, sizes)
    return None
