"""Cache keys: short values that change when a file, a setting or manycell's own code does."""

import hashlib
import json
import os
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_KEY_LENGTH = 16
_MAX_HASHED_BYTES = 16 * 1024 * 1024


class FileIdentity(NamedTuple):
    """What tells one installed file, such as a compiler, from another without reading it."""

    real_path: str
    size: int
    mtime_ns: int


class FileStamp(NamedTuple):
    """The parts of a file's status that change with its content or its mode."""

    size: int
    mtime_ns: int
    ctime_ns: int
    """The time that shows an edit even if the old mtime is put back. 0 for a hard-linked file."""
    inode: int
    mode: int


def compute_key(*inputs: object) -> str:
    """Return a short key for any values. Those that JSON cannot hold count by their `str`."""
    text = json.dumps(inputs, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_LENGTH]


def compute_sha256(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identify_file(path: Path) -> FileIdentity:
    """Return a value that changes when a file is replaced or edited, or a link to it is turned."""
    status = path.stat()
    return FileIdentity(os.path.realpath(path), status.st_size, status.st_mtime_ns)


def stamp_file(path: Path | str) -> FileStamp:
    """Return a value that changes with a file's content or mode, without reading the file."""
    return _stamp_status(os.stat(path))


def format_stamp(status: os.stat_result) -> str:
    """Return a file's stamp as text, which can be stored and can name a file."""
    return "-".join(map(str, _stamp_status(status)))


def _stamp_status(status: os.stat_result) -> FileStamp:
    # One more hard link changes the ctime too, and each run makes new links to the same files.
    ctime_ns = status.st_ctime_ns if status.st_nlink == 1 else 0
    return FileStamp(status.st_size, status.st_mtime_ns, ctime_ns, status.st_ino, status.st_mode)


def hash_content(path: Path) -> str | FileStamp:
    """Return a key for a file's content, which is read only once while the file is unchanged.

    A large file is not read at all. Its stamp is the key, so it counts as new when touched.
    """
    file_stamp = stamp_file(path)
    if file_stamp.size > _MAX_HASHED_BYTES:
        return file_stamp
    return _hash_file_once(path, file_stamp)


@lru_cache(maxsize=65536)
def _hash_file_once(path: Path, file_stamp: FileStamp) -> str:
    """Return a file's SHA-256. The stamp serves only as a part of the cache's key."""
    return compute_sha256(path)


def hash_own_source() -> str:
    """Return a key that changes with any file of manycell itself."""
    return hash_own_folder(Path(__file__).parents[1])


@cache
def hash_own_folder(top: Path) -> str:
    """Return a key that changes with any file below one of manycell's own folders."""
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            with open(os.path.join(folder, name), "rb") as file:
                digest.update(os.fsencode(name) + file.read())
    return digest.hexdigest()[:_KEY_LENGTH]
