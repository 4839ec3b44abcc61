"""A process tree on Linux and macOS, held by a keeper process."""

import atexit
import marshal
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from manycell.system.process.view import MachineView

KEEPER = Path(__file__).with_name("keeper.py")
_KILLED = -9


class _Keepers:
    """The process that forks a keeper for each command. Starting Python for each takes 20 ms."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._line: socket.socket

    def _running(self) -> socket.socket:
        if not self._process or self._process.poll() is not None:
            self._end()
            self._line, theirs = socket.socketpair()
            with theirs:
                # Its own session keeps the terminal's Ctrl-C away: manycell decides what stops.
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-S", KEEPER],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
        return self._line

    def _end(self) -> None:
        if self._process:
            self._line.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._process = None

    def start(self) -> None:
        with self._lock:
            self._running()

    def ask(self, line: int, output: int) -> None:
        with self._lock:
            socket.send_fds(self._running(), [b"!"], [line, output])

    def end(self) -> None:
        with self._lock:
            self._end()


_KEEPERS = _Keepers()
atexit.register(_KEEPERS.end)


class ProcessTree:
    get_ready = _KEEPERS.start

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, view: MachineView
    ) -> None:
        self._line, theirs = socket.socketpair()
        reading, writing = os.pipe()
        self.output = open(reading, "rb", buffering=0)  # noqa: SIM115 - its reader closes it
        try:
            with theirs, open(writing, "wb", buffering=0):
                _KEEPERS.ask(theirs.fileno(), writing)
            self._line.sendall(marshal.dumps((list(argv), dict(env), str(cwd), tuple(view))))
            if not (number := self._line.recv(10, socket.MSG_WAITALL)):
                raise OSError("the system refuses another process")
        except BaseException:
            self.output.close()
            self._line.close()
            raise
        self.pid = int(number)

    def has_ended(self, seconds: float) -> bool:
        self._line.settimeout(seconds)
        try:
            self._line.recv(1, socket.MSG_PEEK)
        except (TimeoutError, BlockingIOError):
            return False
        except ConnectionError:
            pass
        return True

    def kill(self) -> None:
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    def close(self) -> int:
        """The command's exit code, or minus its signal. OSError if it never started."""
        self._line.settimeout(None)
        said = b""
        with self._line, suppress(ConnectionError):
            while more := self._line.recv(4096):
                said += more
        if (first := said.decode().partition("\n")[0]).startswith("!"):
            raise OSError(first[1:])
        return int(first) if first else _KILLED
