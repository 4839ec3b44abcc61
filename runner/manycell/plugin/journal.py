"""This process's side of the record. Everything goes to files at once, since it may die."""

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
from typing import Any, NoReturn

_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
# Tests replace these, and pyfakefs even finds them among a module's own names.
REAL = SimpleNamespace(
    **{name: getattr(os, name) for name in ("open", "close", "write", "lseek", "dup2", "fstat")},
    **{name: getattr(os, name) for name in ("access", "getpid", "name", "read")},
    listdir=os.listdir,
    stat=os.stat,
    sleep=time.sleep,
    platform=sys.platform,
    encode=json.JSONEncoder().encode,
)


class Journal:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._pid = os.getpid()
        self._base = os.path.join(orders["folder"], os.environ.get("PYTEST_XDIST_WORKER", "main"))
        self._stop = os.path.join(orders["folder"], "stop")
        self._go = os.path.join(orders["folder"], "go")
        self._output = os.open(f"{self._base}.output", _APPEND)
        self._stack = os.open(f"{self._base}.stack", _APPEND)
        self._events = os.open(f"{self._base}.events", _APPEND)
        self._helper = ctypes.CDLL(orders["helper"]) if orders["helper"] else None
        self._high_addresses = orders["high_addresses"]
        self._exit = os._exit
        os._exit = self._traced_exit
        atexit.register(self._disarm)
        self.watch_for_crashes()
        for stream in () if orders.get("attended") else (1, 2):
            os.dup2(self._output, stream)
        self.raise_heap()
        self.write("alive", pid=self._pid)

    def write(self, event: str, **details: object) -> None:
        # A test can fork, and the child can go on through pytest's hooks.
        if REAL.getpid() == self._pid:
            data = f"{REAL.encode({'event': event, **details})}\n".encode()
            while data:
                data = data[REAL.write(self._events, data) :]

    def finish(self, status: int) -> None:
        REAL.write(self._stack, b"\nThe session has finished.\n")
        self.write("finished", status=status, at=self.position())

    @property
    def must_stop(self) -> bool:
        return bool(REAL.access(self._stop, 0))

    def await_turn(self) -> None:
        """Until the machine is quiet. It looks seldom, since another cell is being timed."""
        self.write("ready")
        while not REAL.access(self._go, 0):
            REAL.sleep(0.1)

    def stop(self) -> None:
        """No process of this pytest starts another test."""
        REAL.close(REAL.open(self._stop, _APPEND))

    def reopen_streams(self) -> None:
        """pytest itself would fail at its next word, if a test has closed one."""
        for stream in (1, 2):
            try:
                REAL.fstat(stream)
            except OSError:
                REAL.dup2(self._output, stream)

    def position(self) -> int:
        """How much has been printed so far."""
        return int(REAL.lseek(self._output, 0, 2))

    def watch_for_crashes(self) -> None:
        faulthandler.enable(self._stack)
        if sys.platform != "win32":
            # The supervisor sends this one to a test that hangs.
            faulthandler.register(signal.SIGURG, self._stack)
        if self._helper:
            encode = str if sys.platform == "win32" else os.fsencode
            files = [encode(f"{self._base}.{ending}") for ending in ("native", "output")]
            self._helper.manycell_watch(*files)

    def expect_end(self, seconds: float | None) -> None:
        """Windows has no signal for it, so a hanging test's stack is written beforehand."""
        if REAL.platform == "win32" and seconds:
            faulthandler.dump_traceback_later(seconds * 0.9, file=self._stack)
        elif REAL.platform == "win32":
            faulthandler.cancel_dump_traceback_later()

    def raise_heap(self) -> None:
        if self._helper and self._high_addresses:
            self._helper.manycell_raise_heap()

    def _traced_exit(self, status: int) -> NoReturn:
        if REAL.getpid() == self._pid:
            faulthandler.dump_traceback(self._stack)
        self._exit(status)

    def _disarm(self) -> None:
        """C's exit handlers run after Python has gone, and must not call it."""
        if self._helper:
            self._helper.manycell_forget_python()
