"""Writing one pytest process's journal. Everything goes to files at once, since it may die.

Each process has four files in the journals' folder: `.events` has the journal, `.output` all that
is printed, `.stack` Python's stack at a crash or a hang, and `.native` the crash helper's notes.
"""

from __future__ import annotations

import atexit
import ctypes
import faulthandler
import json
import os
import signal
import sys
import time
from types import SimpleNamespace
from typing import NoReturn

from . import protocol

PLUGIN_NAME = "manycell-journal"
"""The name under which other plugins get the journal from pytest's plugin manager."""
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
_STDOUT_AND_STDERR = (1, 2)

REAL = SimpleNamespace(
    access=os.access,
    close=os.close,
    dup2=os.dup2,
    fstat=os.fstat,
    getpid=os.getpid,
    lseek=os.lseek,
    open=os.open,
    write=os.write,
    os_name=os.name,
    platform=sys.platform,
    sleep=time.sleep,
    encode_json=json.JSONEncoder(default=vars).encode,
)
"""The originals of what tests may mock. As module globals, pyfakefs would patch them too."""


class Journal:
    """The files that tell the supervisor what this process is doing."""

    def __init__(self, orders: protocol.Orders) -> None:
        self._pid = os.getpid()
        self._folder = orders.journal_folder
        self._stop_file = os.path.join(self._folder, protocol.STOP_FILE)
        process_name = os.environ.get("PYTEST_XDIST_WORKER", protocol.MAIN_PROCESS)
        self._stem = os.path.join(self._folder, process_name)
        self._output = os.open(f"{self._stem}.output", _APPEND)
        self._stack = os.open(f"{self._stem}.stack", _APPEND)
        self._events = os.open(f"{self._stem}.events", _APPEND)
        self._helper = ctypes.CDLL(orders.crash_helper) if orders.crash_helper else None
        self._high_addresses = orders.high_addresses
        self._pauses = 0
        self._real_exit = os._exit
        os._exit = self._exit_with_stack
        atexit.register(self._disarm_helper)
        self.watch_for_crashes()
        if not orders.is_attended:
            for stream in _STDOUT_AND_STDERR:
                os.dup2(self._output, stream)
        self.raise_heap()
        self.write(protocol.ProcessStarted(self._pid))

    def write(self, event: protocol.JournalEvent) -> None:
        """Append an event to the journal."""
        # A test can fork, and the child can go on through pytest's hooks.
        if REAL.getpid() != self._pid:
            return
        line = REAL.encode_json({"event": type(event).__name__, **vars(event)})
        unwritten = f"{line}\n".encode()
        while unwritten:
            written = REAL.write(self._events, unwritten)
            unwritten = unwritten[written:]

    def finish(self, exit_code: int) -> None:
        """Note that the session is over, and how the process means to exit."""
        REAL.write(self._stack, f"\n{protocol.SESSION_FINISHED}\n".encode())
        self.write(protocol.SessionFinished(exit_code, self.get_output_size()))

    @property
    def must_stop(self) -> bool:
        """Whether no more tests are to start."""
        return bool(REAL.access(self._stop_file, 0))

    def stop(self) -> None:
        """Keep all processes of this pytest from starting another test."""
        REAL.close(REAL.open(self._stop_file, _APPEND))

    def await_turn(self) -> None:
        """Wait until the machine is quiet enough for benchmarks."""
        self.write(protocol.ReadyToMeasure())
        # Poll slowly, so as not to disturb another cell's benchmark.
        self._await_file(protocol.GO_FILE, 0.1)

    def pause(self, topic: str) -> None:
        """Wait until the supervisor has told the cell's instruments of this topic."""
        self._pauses += 1
        self.write(protocol.Paused(self._pauses, topic))
        self._await_file(protocol.name_resume_file(self._pauses), 0.005)

    def _await_file(self, name: str, poll_seconds: float) -> None:
        while not REAL.access(f"{self._folder}/{name}", 0):
            REAL.sleep(poll_seconds)

    def reopen_streams(self) -> None:
        """Reopen stdout and stderr if a test has closed them, or pytest's next write would fail."""
        for stream in _STDOUT_AND_STDERR:
            try:
                REAL.fstat(stream)
            except OSError:
                REAL.dup2(self._output, stream)

    def get_output_size(self) -> int:
        """Return how many bytes have been printed so far."""
        return int(REAL.lseek(self._output, 0, os.SEEK_END))

    def watch_for_crashes(self) -> None:
        """Have a crash leave Python's stack and the native one in their files."""
        # faulthandler can crash on the stack of a running thread, before it comes to the test's.
        # Where it can, the helper asks for all stacks only if another thread has crashed.
        all_threads = not self._helper or sys.platform == "win32"
        faulthandler.enable(self._stack, all_threads)
        if sys.platform != "win32":
            # The supervisor sends this one to a test that hangs.
            faulthandler.register(signal.SIGURG, self._stack)
        if self._helper:
            encode = str if sys.platform == "win32" else os.fsencode
            notes = encode(f"{self._stem}.native")
            output = encode(f"{self._stem}.output")
            self._helper.manycell_watch(notes, output)

    def expect_end_within(self, seconds: float) -> None:
        """Write the stack shortly before a time limit on Windows, which has no signal for it."""
        if REAL.platform == "win32":
            faulthandler.dump_traceback_later(seconds * 0.9, file=self._stack)

    def cancel_expected_end(self) -> None:
        """Undo `expect_end_within`."""
        if REAL.platform == "win32":
            faulthandler.cancel_dump_traceback_later()

    def raise_heap(self) -> None:
        """Make what is allocated from now on lie above 4 GB, if the orders ask for that."""
        if self._helper and self._high_addresses:
            self._helper.manycell_raise_heap()

    def _exit_with_stack(self, status: int) -> NoReturn:
        if REAL.getpid() == self._pid:
            faulthandler.dump_traceback(self._stack)
        self._real_exit(status)

    def _disarm_helper(self) -> None:
        # C's exit handlers run after Python has gone, and must not call it.
        if self._helper:
            self._helper.manycell_forget_python()
