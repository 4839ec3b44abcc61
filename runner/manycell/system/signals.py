"""The handling of Ctrl-C and SIGTERM, which turns them into an orderly stop."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from manycell.system.errors import ExitCode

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


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """Make Ctrl-C end the process at once and silently, for the length of a `with` block.

    This is for imports, which leave nothing to clean up. Inside one, a KeyboardInterrupt can turn
    into another error, or be printed and then ignored.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    # A shell has its background jobs ignore Ctrl-C, and a caller may have a handler of its own.
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda number, frame: os._exit(ExitCode.INTERRUPTED))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _list_stop_signals() -> list[signal.Signals]:
    numbers = [getattr(signal, name) for name in _STOP_SIGNAL_NAMES if hasattr(signal, name)]
    # Under nohup a hang-up is to be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)
    return numbers
