"""File locks, which the system releases if this process dies."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from manycell.system.errors import Interrupted

_POLL_SECONDS = 0.01
_SILENT_SECONDS = 0.1
"""How long a wait may last before the user is told of it."""


def is_locked(path: Path) -> bool:
    """Return whether another thread or process holds a lock."""
    try:
        with filelock.FileLock(path, timeout=0):
            return False
    except filelock.Timeout:
        return True


@contextmanager
def hold_lock_if_free(path: Path, wait_seconds: float = 0) -> Iterator[bool]:
    """Hold a lock for the length of a `with` block unless it is taken. Yield whether it is held."""
    lock = filelock.FileLock(path, timeout=wait_seconds)
    with suppress(filelock.Timeout):
        lock.acquire(poll_interval=_POLL_SECONDS)
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def hold_lock(
    path: Path, stop: threading.Event, on_wait: Callable[[], object] | None = None
) -> Iterator[None]:
    """Hold a lock for the length of a `with` block.

    If the lock is taken, `on_wait` is called once, and `stop` ends the wait with Interrupted.
    """
    lock = filelock.FileLock(path, timeout=_SILENT_SECONDS, thread_local=False)
    while True:
        try:
            lock.acquire(poll_interval=_POLL_SECONDS)
            break
        except filelock.Timeout:
            if stop.is_set():
                raise Interrupted from None
            if on_wait:
                on_wait()
                on_wait = None
    try:
        yield
    finally:
        lock.release()
