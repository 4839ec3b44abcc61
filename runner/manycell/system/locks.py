"""Locks that the system releases if this process dies."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from manycell.system.errors import Interrupted

_POLL_SECONDS, _PATIENT_POLLS = 0.01, 10


def try_to_lock(path: Path, held: ExitStack) -> bool:
    """Whether it was free. It is then locked until `held` closes."""
    # Importing filelock takes a tenth of a quick run, so it serves only where flock does not.
    if sys.platform != "win32":
        import fcntl

        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return False
            # filelock then takes a file's mere presence for the lock.
            path = path.with_name(f"{path.name}.soft")
        else:
            held.callback(os.close, descriptor)
            return True
    import filelock

    with suppress(filelock.Timeout):
        held.enter_context(filelock.FileLock(path, timeout=0))
        return True
    return False


@contextmanager
def locked(
    path: Path, stop: threading.Event, on_wait: Callable[[], object] | None = None
) -> Iterator[None]:
    """`stop` ends the wait."""
    if not os.path.isdir(folder := path.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        polls = 0
        while not try_to_lock(path, held):
            if stop.wait(_POLL_SECONDS * (1 if polls < _PATIENT_POLLS else 5)):
                raise Interrupted
            if (polls := polls + 1) == _PATIENT_POLLS and on_wait:
                on_wait()
        yield
