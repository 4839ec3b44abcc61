"""File operations that stay correct when a run is killed, or two run at once."""

import hashlib
import json
import os
import shutil
import stat
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

STAMP, SIZES = ".manycell-complete", ".manycell-sizes"
SCANNING = threading.RLock()
"""Held by code that only looks at many files. Side by side, such threads would hand Python's lock
back and forth at each file, and take twice as long as one after the other."""
_AS_TEXT = json.JSONEncoder(sort_keys=True, default=str).encode


def digest(*inputs: object) -> str:
    """A short key for `inputs`."""
    return hashlib.sha256(_AS_TEXT(inputs).encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identity(path: Path) -> tuple[str, int, int]:
    """Changes when the file is replaced or edited, without reading it."""
    status = path.stat()
    real = _real_path(str(path), status.st_ino, status.st_ctime_ns)
    return real, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=1 << 12)
def _real_path(path: str, *version: int) -> str:
    return os.path.realpath(path)


def stamp(path: Path | str) -> tuple[int, ...]:
    """Changes with the content or the mode, even if the file's old time is put back."""
    status = os.stat(path)
    # One more hard link changes that time too, and each run links what was built.
    changed = status.st_ctime_ns if status.st_nlink == 1 else 0
    return status.st_size, status.st_mtime_ns, changed, status.st_ino, status.st_mode


def content_hash(path: Path) -> object:
    """Read once for all cells. A large file is not read at all, and counts as new when touched."""
    return _content_hash(path, stamp(path))


@lru_cache(maxsize=1 << 16)
def _content_hash(path: Path, stamp: tuple[int, ...]) -> object:
    return sha256(path) if stamp[0] <= 1 << 24 else stamp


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


def is_complete(folder: Path, key: str) -> bool:
    with suppress(OSError):
        return (folder / STAMP).read_bytes() == key.encode()
    return False


def expire(folder: Path, before: float, holds: Callable[[Path], bool] | None = None) -> None:
    """A folder that was completed before that time no longer counts as complete.

    It does if nothing in it has been touched since, and `holds` finds that it would come out alike.
    """
    with suppress(FileNotFoundError):
        if (made := (folder / STAMP).stat()).st_mtime >= before:
            return
        files = (
            (status for name, status in survey(folder).items() if name != SIZES) if holds else ()
        )
        if holds and all(each.st_ctime_ns <= made.st_ctime_ns for each in files) and holds(folder):
            os.utime(folder / STAMP)
        else:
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


@cache
def code_key(package: str = "") -> str:
    """Changes with manycell's own code, or with that of one of its packages."""
    with SCANNING:
        return digest(_own_code(os.path.join(os.path.dirname(os.path.dirname(__file__)), package)))


@cache
def _own_code(folder: str) -> list[tuple[str, object]]:
    sums: list[tuple[str, object]] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                with open(entry, "rb", buffering=0) as file:
                    sums.append((entry.name, zlib.crc32(file.readall())))
            elif entry.name != "__pycache__":
                sums.append((entry.name, _own_code(entry.path)))
    return sorted(sums)
