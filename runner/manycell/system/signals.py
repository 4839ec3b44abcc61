"""The handling of Ctrl-C and SIGTERM, which turns them into an orderly stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOP_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class StopEvent(threading.Event):
    """An event that is set when the work is to stop."""

    by_signal = False
    """Whether a signal asked for the stop, and not manycell itself."""


@contextmanager
def stop_on_signals() -> Iterator[StopEvent]:
    """Yield an event that Ctrl-C and similar signals set for the length of a `with` block.

    Only the main thread can handle signals, so in any other thread they leave the event alone.
    """
    stop = StopEvent()

    def request_stop(number: int, frame: object) -> None:
        stop.by_signal = True
        # The signal may have come while this thread held the event's own lock.
        threading.Thread(target=stop.set).start()

    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in _list_stop_signals():
            previous_handlers[number] = signal.signal(number, request_stop)
    try:
        yield stop
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _list_stop_signals() -> list[signal.Signals]:
    numbers = [getattr(signal, name) for name in _STOP_SIGNAL_NAMES if hasattr(signal, name)]
    # Under nohup a hang-up is to be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)
    return numbers
