"""File operations that stay correct when a run is killed, or two run at once."""

import json
import os
import shutil
import stat
import threading
from contextlib import suppress
from pathlib import Path

SCANNING = threading.RLock()
"""Held by code that only looks at many files. Side by side, such threads would hand Python's lock
back and forth at each file, and take twice as long as one after the other."""


def read_text(path: Path) -> str:
    """A file that an editor or another program saved, in any form of Unicode."""
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), "replace")


def write_atomic(path: Path, data: bytes | str, *, executable: bool = False) -> None:
    """Readers see the old content or the new, never a part."""
    folder, name = os.path.split(path)
    if folder and not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".{name}.{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        with open(draft, "wb") as file:
            file.write(data if isinstance(data, bytes) else os.fsencode(data))
        if executable:
            os.chmod(draft, 0o755)
        os.replace(draft, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError):
            error.filename = str(path)
        raise


def remove(path: Path) -> None:
    """Delete a file or a tree, also one that a test made read-only."""
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return
    if not is_folder:
        path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        _make_writable(path)
        shutil.rmtree(path)


def _make_writable(tree: Path) -> None:
    tree.chmod(stat.S_IRWXU)
    for folder, folders, files in os.walk(tree):
        for name in folders + files:
            if not os.path.islink(entry := os.path.join(folder, name)):
                os.chmod(entry, stat.S_IRWXU)


def empty_folder(path: Path) -> Path:
    """A folder that is there stays, since deleting one waits for the disk."""
    with suppress(OSError):
        mode = os.lstat(path).st_mode
        if stat.S_ISDIR(mode) and mode & stat.S_IRWXU == stat.S_IRWXU:
            for name in os.listdir(path):
                remove(path / name)
            os.utime(path)
            return path
    remove(path)
    path.mkdir(parents=True)
    return path


def link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def survey(folder: Path | str, prefix: str = "") -> dict[str, os.stat_result]:
    """All that is below a folder, by relative name. A folder's name ends in a slash."""
    found = {}
    with SCANNING, suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            found[name := prefix + entry.name + "/" * is_folder] = entry.stat(follow_symlinks=False)
            if is_folder:
                found |= survey(entry.path, name)
    return found
