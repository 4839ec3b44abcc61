"""Finding and removing the damaged packages in uv's cache.

uv keeps each wheel unpacked, and installs whatever is left of it without a check.
"""

import csv
import os
from collections.abc import Callable
from pathlib import Path

from manycell.provision import uv
from manycell.system.files import SCAN_LOCK, remove_path
from manycell.system.process import Launcher


def remove_damaged_packages(
    uv_cache: Path, launcher: Launcher, warn: Callable[[str], object]
) -> None:
    """Remove each package that has lost a file or a part of one, so that uv fetches it again."""
    damaged_names = set()
    for unpacked_wheel in sorted(uv_cache.glob("archive-v*/*/")):
        # uv keeps the environments of `uv run` here too.
        if (unpacked_wheel / "pyvenv.cfg").exists():
            continue
        dist_info = next(unpacked_wheel.glob("*.dist-info"), None)
        if not dist_info:
            damaged_names.update(_list_linking_packages(uv_cache, unpacked_wheel))
            remove_path(unpacked_wheel)
            continue
        with SCAN_LOCK:
            damage = _find_damage(dist_info)
        if damage:
            name = dist_info.name.partition("-")[0]
            warn(f"uv's copy of {name} was damaged ({damage}), so it is fetched again if needed.")
            damaged_names.add(name)
    if damaged_names:
        # Deleting the folder would not do: uv also keeps each file under its hash, and would link
        # the new download to the damaged file.
        uv.clean_cache(uv_cache, sorted(damaged_names), launcher)


def _list_linking_packages(uv_cache: Path, unpacked_wheel: Path) -> list[str]:
    """Return the packages whose entries in uv's cache are links to an unpacked wheel."""
    names = []
    for entry in uv_cache.glob("wheels-v*/**/*"):
        if entry.is_symlink() and entry.readlink().name == unpacked_wheel.name:
            names.append(entry.parent.name)
    return names


def _find_damage(dist_info: Path) -> str | None:
    """Describe the first file of a wheel's RECORD that is missing or cut short, if there is one."""
    try:
        text = (dist_info / "RECORD").read_text("utf-8", "replace")
        rows = [row for row in csv.reader(text.splitlines()) if row]
    except (OSError, csv.Error):
        return "its RECORD cannot be read"
    if not rows:
        return "its RECORD is empty"

    for name, *hash_and_size in rows:
        try:
            size = os.lstat(os.path.join(dist_info.parent, name)).st_size
        except (OSError, ValueError):
            return f"{name} is missing"
        recorded_size = hash_and_size[-1] if hash_and_size else ""
        if recorded_size.isdecimal() and size < int(recorded_size):
            return f"{name} is cut short"
    return None
