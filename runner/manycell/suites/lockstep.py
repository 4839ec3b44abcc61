"""A benchmark suite in a long-lived process that measures only when it is told to."""

import json
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from manycell.model.results import BAD, Benchmark, Test
from manycell.suites import kinds
from manycell.suites.base import SuiteContext
from manycell.system.errors import ManycellError

_NO_LIMIT = 10**6


class LockstepSuite:
    def __init__(self, run: SuiteContext) -> None:
        self.problems: list[str] = []
        self.benchmark: str | None = None
        """The one that it is waiting in. None once the suite has ended."""
        self.collected = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.1)
        self._token = secrets.token_hex(16)
        self._connection: socket.socket | None = None
        self._received = b""
        # A benchmark stays open while the other process measures, so its own limit cannot hold.
        self._patience = run.timeout
        self._launcher = run.launcher
        suite = replace(run.suite, timeout=_NO_LIMIT, retries=0)
        address = self._listener.getsockname()[1], self._token
        run = replace(run, suite=suite, report=self._note, lockstep=address)
        self._thread = threading.Thread(target=self._supervise, args=[run])

    def _note(self, tests: list[Test], benchmarks: list[Benchmark]) -> None:
        self.collected += sum(test.outcome == "not_run" for test in tests)
        self.problems += [f"{test.id}: {test.message}" for test in tests if test.outcome in BAD]

    def _supervise(self, run: SuiteContext) -> None:
        try:
            conclusion = kinds.run_suite(run)
            self.problems += [conclusion.message] if conclusion.status == "failed" else []
        except (ManycellError, OSError) as error:
            self.problems.append(str(error))

    def _read(self) -> object:
        """The next message, or None if this process has died."""
        connection = self._connection
        assert connection
        for _ in range(int(self._patience * 10)):
            if b"\n" in self._received:
                line, self._received = self._received.split(b"\n", 1)
                return json.loads(line)
            self._launcher.check_stop()
            with suppress(TimeoutError):
                try:
                    data = connection.recv(1 << 16)
                except ConnectionError:
                    data = b""
                if not data:
                    connection.close()
                    self._connection = None
                    return None
                self._received += data
        raise ManycellError(
            f"{self.benchmark or 'a benchmark'} gave no answer within {self._patience:g} s"
        )

    def _send(self, calls: int, core: int | None = None) -> None:
        with suppress(OSError):
            if self._connection:
                self._connection.sendall(f"{json.dumps([calls, core])}\n".encode())

    def advance(self) -> None:
        """On to the next benchmark. After a crash, that is in the supervisor's next process."""
        if self.benchmark:
            self._send(0)
        self.benchmark = None
        while self._connection or self._thread.is_alive():
            if not self._connection:
                self._accept()
            elif name := self._read():
                self.benchmark = str(name)
                return

    def _accept(self) -> None:
        with suppress(TimeoutError):
            self._connection = self._listener.accept()[0]
            self._received = b""
            self._connection.settimeout(0.1)
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._read() != self._token and self._connection:
                self._connection.close()
                self._connection = None

    def measure(self, calls: int, core: int | None = None) -> list[float]:
        """The fields of a Sample. EOFError if the benchmark failed or crashed."""
        self._send(calls, core)
        answer = self._read() if self._connection else None
        if not isinstance(answer, list):
            self.benchmark = None
            raise EOFError
        return answer

    @contextmanager
    def started(self) -> Iterator["LockstepSuite"]:
        self._thread.start()
        try:
            yield self
        except BaseException:
            self._launcher.stop.set()
            raise
        finally:
            self._thread.join()
            self._listener.close()
