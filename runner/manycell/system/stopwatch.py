"""Adding up the time that is spent in some places."""

import threading
import time


class Stopwatch:
    """It runs while any thread is in a `with` block of it, so nested blocks count once."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._lock = threading.Lock()
        self._started = 0.0

    def __enter__(self) -> None:
        with self._lock:
            self._started = self._started if self._depth else time.monotonic()
            self._depth += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._depth -= 1
            self.seconds += 0 if self._depth else time.monotonic() - self._started
