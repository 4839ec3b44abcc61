"""Short values that change when a file, a setting or manycell's own code does."""

import hashlib
import json
import os
from functools import cache, lru_cache
from pathlib import Path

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
    return _stamp_status(os.stat(path))


def describe_status(status: os.stat_result) -> str:
    """Return a file's stamp as text, which can be stored and can name a file."""
    return "{}-{}-{}-{}-{}".format(*_stamp_status(status))


def _stamp_status(status: os.stat_result) -> tuple[int, ...]:
    # One more hard link changes that time too, and each run links what was built.
    changed = status.st_ctime_ns if status.st_nlink == 1 else 0
    return status.st_size, status.st_mtime_ns, changed, status.st_ino, status.st_mode


def content_hash(path: Path) -> object:
    """Read once for all cells. A large file is not read at all, and counts as new when touched."""
    return _content_hash(path, stamp(path))


@lru_cache(maxsize=1 << 16)
def _content_hash(path: Path, stamp: tuple[int, ...]) -> object:
    return sha256(path) if stamp[0] <= 1 << 24 else stamp


@cache
def hash_own_source() -> str:
    """Return a key that changes with any file of manycell itself."""
    package = Path(__file__).parents[1]
    files = [file for file in sorted(package.rglob("*.*")) if "__pycache__" not in file.parts]
    return digest([(file.relative_to(package), sha256(file)) for file in files])
