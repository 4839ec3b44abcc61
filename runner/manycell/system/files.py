"""File operations that stay correct when a run is killed, or two run at once."""

import hashlib
import json
import os
import shutil
import stat
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path

from manycell.system.errors import Interrupted

STAMP, SIZES = ".manycell-complete", ".manycell-sizes"
_READING_CODE = threading.Lock()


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


def stamp(path: Path) -> tuple[int, ...]:
    """Changes with the content or the mode, even if the file's old time is put back."""
    status = path.stat()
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


def ensure_folder(
    folder: Path,
    key: str,
    make: Callable[[Path], object],
    on_damage: Callable[[str], object] | None = None,
) -> Path:
    """Have `make` fill `folder` from nothing, unless it was completed for this `key` before.

    With `on_damage`, a folder that has lost something since is made again, and that is told why.
    """
    if on_damage and is_complete(folder, key) and (damage := _damage(folder)) is not None:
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


def survey(folder: Path, prefix: str = "") -> dict[str, os.stat_result]:
    """All that is below a folder, by relative name. A folder's name ends in a slash."""
    found = {}
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            found[name := prefix + entry.name + "/" * is_folder] = entry.stat(follow_symlinks=False)
            found |= survey(Path(entry.path), name) if is_folder else {}
    return found


def _damage(folder: Path) -> str | None:
    """What is missing or cut short. Empty if the folder has no list to tell by."""
    try:
        sizes: dict[str, int] = json.loads((folder / SIZES).read_bytes())
    except (OSError, ValueError):
        return ""
    for name, size in sizes.items():
        try:
            if os.lstat(f"{folder}/{name}").st_size >= size or name.endswith("/"):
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


def code_key(package: str = "") -> str:
    """Changes with manycell's own code, or with that of one of its packages."""
    with _READING_CODE:
        return digest([entry for entry in _own_code() if entry[0].startswith(package)])


@cache
def _own_code() -> list[tuple[str, int]]:
    top, sums = str(Path(__file__).parents[1]), []
    for folder, folders, names in os.walk(top):
        folders[:] = set(folders) - {"__pycache__"}
        for path in (os.path.join(folder, name) for name in names):
            with open(path, "rb", buffering=0) as file:
                sums.append((path[len(top) + 1 :], zlib.crc32(file.readall())))
    return sorted(sums)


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
