"""A stopwatch that several threads can share."""

import threading
import time


class Stopwatch:
    """A context manager that adds up, in `seconds`, the time spent in its `with` blocks.

    It runs while any thread is in such a block, so nested and overlapping blocks count once.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._open_blocks = 0
        self._lock = threading.Lock()
        self._started_at = 0.0

    def __enter__(self) -> None:
        with self._lock:
            if self._open_blocks == 0:
                self._started_at = time.monotonic()
            self._open_blocks += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._open_blocks -= 1
            if self._open_blocks == 0:
                self.seconds += time.monotonic() - self._started_at
