"""Turning Ctrl-C and SIGTERM into an orderly stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Stop(threading.Event):
    by_signal = False


@contextmanager
def on_signals() -> Iterator[Stop]:
    stop = Stop()

    def handle(number: int, frame: object) -> None:
        # The signal may have come while this thread held the event's own lock.
        stop.by_signal = True
        threading.Thread(target=stop.set).start()

    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    # Under nohup a hang-up is to be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in numbers if is_main}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
