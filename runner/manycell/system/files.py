"""File operations that stay correct when a run is killed, or two run at once."""

import json
import mmap
import os
import shutil
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCAN_LOCK = threading.RLock()
"""The lock that a thread holds while it does nothing but look at many files.

Side by side, such threads would hand the GIL back and forth at each file, and take twice as long
as one after the other.
"""


def read_text(path: Path) -> str:
    """Return the text of a file in UTF-8, UTF-16 or UTF-32, with invalid bytes replaced.

    Use it for files that an editor or another program has saved.
    """
    data = path.read_bytes()
    encoding = json.detect_encoding(data)
    return data.decode(encoding, "replace")


@contextmanager
def map_file(path: Path) -> Iterator[mmap.mmap]:
    """Give a file's bytes to search without reading them in. An empty file raises ValueError."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def write_atomic(path: Path, data: bytes | str, *, executable: bool = False) -> None:
    """Write a file so that readers see the old content or the new, and never a part.

    Missing parent folders are created. Text is encoded like a file name, so it can hold any path.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.parent / f".{path.name}.{os.getpid()}-{threading.get_ident()}.tmp"
    try:
        draft.write_bytes(os.fsencode(data))
        if executable:
            draft.chmod(0o755)
        os.replace(draft, path)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError):
            # The name of the draft would mean nothing to the user.
            error.filename = str(path)
        raise


def remove_path(path: Path) -> None:
    """Delete a file or a folder if it exists, even a folder with read-only contents."""
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return
    if not stat.S_ISDIR(mode):
        path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        _make_tree_writable(path)
        shutil.rmtree(path)


def _make_tree_writable(top: Path) -> None:
    top.chmod(stat.S_IRWXU)
    for folder, subfolders, files in os.walk(top):
        for name in subfolders + files:
            path = os.path.join(folder, name)
            if not os.path.islink(path):
                os.chmod(path, stat.S_IRWXU)


def make_empty_folder(path: Path) -> Path:
    """Make a path an empty folder, whatever was there before, and return the path."""
    # An existing folder is emptied in place if possible, since deleting one waits for the disk.
    with suppress(OSError):
        if _is_writable_folder(path):
            for name in os.listdir(path):
                remove_path(path / name)
            os.utime(path)
            return path
    remove_path(path)
    path.mkdir(parents=True)
    return path


def _is_writable_folder(path: Path) -> bool:
    mode = os.lstat(path).st_mode
    owner_permissions = mode & stat.S_IRWXU
    return stat.S_ISDIR(mode) and owner_permissions == stat.S_IRWXU


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Make a hard link to a file, or a copy where a link is not possible."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def stat_tree(folder: Path | str, prefix: str = "") -> dict[str, os.stat_result]:
    """Return the status of everything below a folder, by relative name. Links are not followed.

    Each name starts with `prefix`, and a folder's name ends in a slash.
    """
    statuses = {}
    with SCAN_LOCK, suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            status = entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                statuses[f"{name}/"] = status
                statuses.update(stat_tree(entry.path, f"{name}/"))
            else:
                statuses[name] = status
    return statuses
