"""Finding and removing the damaged packages in uv's cache.

uv keeps each wheel unpacked, and installs whatever is left of it without a check. The check here
compares a wheel's files with its RECORD. Some wheels are published with a wrong RECORD, so what
differs in a new download is noted, and does not count as damage.
"""

import csv
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from manycell.provision import uv
from manycell.provision.provisioner import Provisioner
from manycell.system.files import SCAN_LOCK, remove_path, write_atomic
from manycell.system.locks import hold_lock

_NOTES_FOLDER = "manycell"
"""The folder in uv's cache that has a file for each wheel that came with a wrong RECORD."""


@contextmanager
def guard_installation(uv_cache: Path, provisioner: Provisioner) -> Iterator[None]:
    """Keep the uv commands of a block from installing a damaged package.

    The cache is checked once in each run, before any cell installs from it.
    """
    launcher = provisioner.launcher
    with launcher.wait_stopwatch, hold_lock(uv_cache / _NOTES_FOLDER / "check.lock", launcher.stop):
        provisioner.compute_once(
            ("checked uv cache", uv_cache), lambda _: _remove_damaged_wheels(uv_cache, provisioner)
        )
    old_wheels = _list_unpacked_wheels(uv_cache)
    try:
        yield
    finally:
        for wheel in _list_unpacked_wheels(uv_cache) - old_wheels:
            differences = _compare_with_record(wheel)
            if differences:
                write_atomic(_get_note_path(uv_cache, wheel), "\n".join(differences))


def _remove_damaged_wheels(uv_cache: Path, provisioner: Provisioner) -> None:
    """Remove each package that has lost a file or a part of one, so that uv fetches it again."""
    damaged_wheels = []
    names = set()
    for wheel in sorted(_list_unpacked_wheels(uv_cache)):
        damage = _find_damage(uv_cache, wheel)
        if not damage:
            continue
        damaged_wheels.append(wheel)
        for name in _list_package_names(uv_cache, wheel):
            provisioner.warn(
                f"uv's copy of {name} was damaged ({damage}), so it is fetched again if needed."
            )
            names.add(name)

    # Deleting the folders would not do: uv also keeps each file under its hash, and would link
    # the new download to the damaged file.
    uv.clean_cache(uv_cache, sorted(names), provisioner.launcher)
    # uv spares a wheel that it has no link to, such as one that an older uv has unpacked.
    spared_wheels = [wheel for wheel in damaged_wheels if wheel.exists()]
    if spared_wheels:
        for wheel in spared_wheels:
            remove_path(wheel)
        uv.clean_cache(uv_cache, sorted(names), provisioner.launcher)


def _list_unpacked_wheels(uv_cache: Path) -> set[Path]:
    # uv keeps the environments of `uv run` in the same folder.
    folders = uv_cache.glob("archive-v*/*/")
    return {folder for folder in folders if not (folder / "pyvenv.cfg").exists()}


def _get_note_path(uv_cache: Path, wheel: Path) -> Path:
    return uv_cache / _NOTES_FOLDER / f"{wheel.name}.txt"


def _list_package_names(uv_cache: Path, wheel: Path) -> set[str]:
    """Return the name in a wheel's metadata, or else those of the entries that link to it."""
    names = {dist_info.name.partition("-")[0] for dist_info in wheel.glob("*.dist-info")}
    if names:
        return names
    for entry in uv_cache.glob("wheels-v*/**/*"):
        if entry.is_symlink() and entry.readlink().name == wheel.name:
            names.add(entry.parent.name)
    return names


def _find_damage(uv_cache: Path, wheel: Path) -> str | None:
    """Describe the first thing that a wheel has lost since it was unpacked, if there is one."""
    note = _get_note_path(uv_cache, wheel)
    original_differences = note.read_text("utf-8").splitlines() if note.exists() else []
    for difference in _compare_with_record(wheel):
        if difference not in original_differences:
            return difference
    return None


def _compare_with_record(wheel: Path) -> list[str]:
    """Describe each file of a wheel's RECORD that is missing or shorter than it says."""
    record = next(wheel.glob("*.dist-info/RECORD"), None)
    if not record:
        return ["its RECORD is missing"]
    try:
        text = record.read_text("utf-8", "replace")
        rows = [row for row in csv.reader(text.splitlines()) if row]
    except (OSError, csv.Error):
        return ["its RECORD cannot be read"]
    if not rows:
        return ["its RECORD is empty"]

    differences = []
    with SCAN_LOCK:
        for name, *hash_and_size in rows:
            try:
                size = os.lstat(os.path.join(wheel, name)).st_size
            except (OSError, ValueError):
                differences.append(f"{name} is missing")
                continue
            recorded_size = hash_and_size[-1] if hash_and_size else ""
            if recorded_size.isdecimal() and size < int(recorded_size):
                differences.append(f"{name} has {size} of {recorded_size} bytes")
    return differences
