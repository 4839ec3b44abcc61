"""Process trees on Linux and macOS, each held by a keeper process.

This is the client of the script `keeper`, whose docstring describes how the two talk.
"""

import atexit
import marshal
import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import manycell
from manycell.system.process import keeper
from manycell.system.process.exits import KILLED_EXIT_CODE
from manycell.system.process.output import CHUNK_BYTES
from manycell.system.process.view import UNCHANGED_VIEW, MachineView

_SERVER_EXIT_SECONDS = 1


class _KeeperServer:
    """The process that forks a keeper for each command. Starting Python for each takes 20 ms."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._requests: socket.socket

    def start(self) -> None:
        """Start the server if it is not running, without waiting until it is ready."""
        with self._lock:
            self._ensure_running()

    def request_keeper(self, job: bytes, descriptors: list[int]) -> None:
        """Have the server fork a keeper, and wait until it has its copies of the descriptors.

        macOS can shut down a socket that its sender closes before the receiver has it.
        """
        with self._lock:
            self._ensure_running()
            socket.send_fds(self._requests, [job], descriptors)
            # If the server dies instead, this returns too, and the keeper's channel is closed.
            self._requests.recv(len(keeper.RECEIPT))

    def stop(self) -> None:
        """Tell the server to exit, and wait briefly until it has."""
        with self._lock:
            self._disconnect()

    def _ensure_running(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self._disconnect()
        self._requests, server_end = socket.socketpair()
        with server_end:
            # Its own session keeps the terminal's Ctrl-C away: manycell decides what stops.
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__],
                stdin=server_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def _disconnect(self) -> None:
        if not self._process:
            return
        self._requests.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SERVER_EXIT_SECONDS)
        self._process = None


_SERVER = _KeeperServer()
atexit.register(_SERVER.stop)


def prepare_to_launch() -> None:
    """Start the keepers' server now, so that the first command does not have to wait for it."""
    _SERVER.start()


@contextmanager
def call_if_killed(function: Callable[[], object]) -> Iterator[None]:
    """Have a keeper call a function if manycell dies during a `with` block, even by SIGKILL.

    The call comes once all of manycell's commands have ended. The function must be picklable.
    """
    # An editable install may be found by a hook, which the keeper's Python does not load.
    package_parent = str(Path(manycell.__file__).parents[1])
    cleanup = keeper.KeeperCleanup([package_parent, *sys.path], pickle.dumps(function))
    channel, _pid = _start_keeper(keeper.AWAIT_KILL, [], cleanup._asdict())
    with channel:
        try:
            yield
        finally:
            with suppress(OSError):
                channel.sendall(keeper.DISMISSAL)


def _start_keeper(
    job: bytes, descriptors: list[int], orders: dict[str, Any]
) -> tuple[socket.socket, int]:
    """Start a keeper, and return the channel to it and its process id.

    The keeper has its own copies of the descriptors by then, so the caller may close them.
    """
    channel, keeper_end = socket.socketpair()
    try:
        with keeper_end:
            _SERVER.request_keeper(job, [keeper_end.fileno(), *descriptors])
        channel.sendall(marshal.dumps(orders))
        digits = channel.recv(keeper.PID_WIDTH, socket.MSG_WAITALL)
        if not digits:
            raise OSError("the system refuses another process")
    except BaseException:
        channel.close()
        raise
    return channel, int(digits)


class ProcessTree:
    """A running command and all its descendants.

    `output` is the pipe with the command's standard output and error, which its reader must close.
    `pid` is the id of the keeper, from which the whole tree descends.
    """

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, view: MachineView
    ) -> None:
        view_fields = None if view == UNCHANGED_VIEW else view._asdict()
        command = keeper.KeeperCommand(list(argv), dict(env), str(cwd), view_fields)
        read_end, write_end = os.pipe()
        self.output = os.fdopen(read_end, "rb", buffering=0)
        try:
            self._channel, self.pid = _start_keeper(
                keeper.RUN_COMMAND, [write_end], command._asdict()
            )
        except BaseException:
            self.output.close()
            raise
        finally:
            os.close(write_end)

    def has_ended(self, seconds: float) -> bool:
        """Wait up to `seconds` for the command to end, and return whether it has."""
        self._channel.settimeout(seconds)
        try:
            # The keeper says nothing more until the command has ended or failed to start.
            self._channel.recv(1, socket.MSG_PEEK)
        except (TimeoutError, BlockingIOError):
            return False
        except ConnectionError:
            pass
        return True

    def kill(self) -> None:
        """Hang up on the keeper, which then kills the command and its descendants."""
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)

    def close(self) -> int:
        """Wait for the keeper, and return the command's exit code, or minus its signal.

        Raise OSError if the command never started.
        """
        self._channel.settimeout(None)
        report = b""
        with self._channel, suppress(ConnectionError):
            while chunk := self._channel.recv(CHUNK_BYTES):
                report += chunk
        first_line = report.decode().partition("\n")[0]
        if first_line.startswith(keeper.ERROR_PREFIX):
            raise OSError(first_line.removeprefix(keeper.ERROR_PREFIX))
        if not first_line:
            # The keeper itself was killed.
            return KILLED_EXIT_CODE
        return int(first_line)
