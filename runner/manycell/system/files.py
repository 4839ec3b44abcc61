"""File operations that stay correct when a run is killed, or two run at once."""

import hashlib
import json
import os
import shutil
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from manycell.system.errors import Interrupted

STAMP = ".manycell-complete"


def digest(*inputs: object) -> str:
    """A short key for `inputs`."""
    text = json.dumps(inputs, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identity(path: Path) -> tuple[str, int, int]:
    """Changes when the file is replaced or edited, without reading it."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ino


def content_hash(path: Path) -> object:
    """Read once for all cells. A large file is not read at all, and counts as new when touched."""
    return _content_hash(path, stamp(path))


@lru_cache(maxsize=1 << 16)
def _content_hash(path: Path, stamp: tuple[int, int, int]) -> object:
    return sha256(path) if stamp[0] <= 1 << 24 else identity(path)


def read_text(path: Path) -> str:
    """A file that an editor or another program saved, in any form of Unicode."""
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), "replace")


def write_atomic(path: Path, data: bytes | str, *, executable: bool = False) -> None:
    """Readers see the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        draft.write_bytes(data if isinstance(data, bytes) else os.fsencode(data))
        if executable:
            draft.chmod(0o755)
        draft.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a file or a tree, also one that a test made read-only."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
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


def expire(folder: Path, before: float) -> None:
    """A folder that was completed before that time no longer counts as complete."""
    with suppress(FileNotFoundError):
        if (folder / STAMP).stat().st_mtime < before:
            (folder / STAMP).unlink()


def ensure_folder(folder: Path, key: str, make: Callable[[Path], object]) -> Path:
    """Have `make` fill `folder` from nothing, unless it was completed for this `key` before."""
    if not is_complete(folder, key):
        (folder / STAMP).unlink(missing_ok=True)
        make(empty_folder(folder))
        write_atomic(folder / STAMP, key)
    return folder


@contextmanager
def locked(
    path: Path, stop: threading.Event, on_wait: Callable[[], object] | None = None
) -> Iterator[None]:
    """Hold a lock that the system releases if this process dies. `stop` ends the wait."""
    import filelock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path)
    while True:
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.1, poll_interval=0.02)
            break
        if stop.is_set():
            raise Interrupted
        if on_wait:
            on_wait()
            on_wait = None
    try:
        yield
    finally:
        lock.release()
