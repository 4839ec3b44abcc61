"""Folders that count only once they are complete, so that a kill leaves none half made."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from manycell.system.files import SCANNING, empty_folder, survey, write_atomic

STAMP = ".manycell-complete"
SIZES = ".manycell-sizes"


def is_complete(folder: Path, key: str) -> bool:
    with suppress(OSError):
        return (folder / STAMP).read_bytes() == key.encode()
    return False


def expire(folder: Path, before: float) -> None:
    """Mark a folder as incomplete if it was completed before that time."""
    with suppress(FileNotFoundError):
        if (folder / STAMP).stat().st_mtime < before:
            (folder / STAMP).unlink()


def ensure_folder(
    folder: Path,
    key: str,
    make: Callable[[Path], object],
    on_damage: Callable[[str], object] | None = None,
) -> Path:
    """Have `make` fill `folder` from nothing, unless it was completed for this `key` before.

    With `on_damage`, a folder that has lost something since is made again, and that is told why.
    """
    with SCANNING:
        damage = _damage(folder) if on_damage and is_complete(folder, key) else None
    if on_damage and damage is not None:
        (folder / STAMP).unlink()
        if damage:
            on_damage(damage)
    if not is_complete(folder, key):
        (folder / STAMP).unlink(missing_ok=True)
        make(empty_folder(folder))
        if on_damage:
            sizes = {name: status.st_size for name, status in survey(folder).items()}
            write_atomic(folder / SIZES, json.dumps(sizes))
        write_atomic(folder / STAMP, key)
    return folder


def _damage(folder: Path) -> str | None:
    """What is missing or cut short. Empty if the folder has no list to tell by."""
    try:
        sizes: dict[str, int] = json.loads((folder / SIZES).read_bytes())
    except (OSError, ValueError):
        return ""
    top = os.path.join(folder, "")
    for name, size in sizes.items():
        try:
            if os.lstat(top + name).st_size >= size or name.endswith("/"):
                continue
        except OSError:
            if "__pycache__" not in name:
                return f"{name} is missing"
            continue
        if "__pycache__" not in name:
            return f"{name} is cut short"
        # Python makes it again, and may well have made it shorter itself.
        (folder / name).unlink()
        write_atomic(folder / SIZES, json.dumps(sizes := sizes | {name: 0}))
    return None
