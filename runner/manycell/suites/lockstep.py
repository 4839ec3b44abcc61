"""A benchmark suite in a long-lived process that measures only when it is told to.

plugin/lockstep.py is the other side, and describes the messages.
"""

import json
import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from manycell.model.results import Benchmark, Test
from manycell.suites.context import LockstepAddress, SuiteContext
from manycell.suites.loop import run_suite
from manycell.system.errors import ManycellError

_NO_TIMEOUT = 10**6
_POLL_SECONDS = 0.1


class LockstepSuite:
    """One version's benchmark suite, which `manycell compare` steps through."""

    def __init__(self, context: SuiteContext) -> None:
        self.problems: list[str] = []
        self.benchmark: str | None = None
        """The id of the benchmark that the process waits in. None once the suite has ended."""
        self.collected = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(_POLL_SECONDS)
        self._token = secrets.token_hex(16)
        self._connection: socket.socket | None = None
        self._received = b""
        self._selection = context.selection
        self._launcher = context.testbed.launcher
        # A benchmark stays open while the other version measures, so its limit is for each answer.
        self._answer_timeout = context.timeout
        address = LockstepAddress(self._listener.getsockname()[1], self._token)
        in_lockstep = replace(
            context,
            suite=replace(context.suite, timeout=_NO_TIMEOUT, retries=0),
            pytest=replace(context.pytest, lockstep=address),
            report=self._note_results,
        )
        self._thread = threading.Thread(target=self._run_suite, args=[in_lockstep])

    @contextmanager
    def run_in_thread(self) -> Iterator["LockstepSuite"]:
        """Run the suite in a thread for the length of a `with` block."""
        self._thread.start()
        try:
            yield self
        except BaseException:
            self._launcher.stop.set()
            raise
        finally:
            self._thread.join()
            self._listener.close()

    def advance(self) -> None:
        """Go on to the next benchmark. After a crash, that is in the supervisor's next process."""
        if self.benchmark:
            self._ask_for_calls(0)
        self.benchmark = None
        while self._connection or self._thread.is_alive():
            if not self._connection:
                self._accept_process()
                continue
            test_id = self._read_message()
            if test_id:
                self.benchmark = str(test_id)
                return

    def measure(self, calls: int, core: int | None = None) -> list[float]:
        """Time some calls of the benchmark, and return the clocks that plugin/lockstep.py sends.

        Raise EOFError if the benchmark fails or crashes.
        """
        self._ask_for_calls(calls, core)
        answer = self._read_message() if self._connection else None
        if not isinstance(answer, list):
            self.benchmark = None
            raise EOFError
        return answer

    def _note_results(self, tests: list[Test], benchmarks: Sequence[Benchmark] = ()) -> None:
        self.collected += sum(test.outcome == "not_run" for test in tests)
        self.problems += [
            f"{test.id}: {test.message}"
            for test in tests
            if self._selection.is_unexcused_failure(test)
        ]

    def _run_suite(self, context: SuiteContext) -> None:
        try:
            conclusion = run_suite(context)
        except (ManycellError, OSError) as error:
            self.problems.append(str(error))
            return
        if conclusion.status == "failed":
            self.problems.append(conclusion.message)

    def _accept_process(self) -> None:
        with suppress(TimeoutError):
            self._connection = self._listener.accept()[0]
            self._received = b""
            self._connection.settimeout(_POLL_SECONDS)
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._read_message() != self._token:
                self._disconnect()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _ask_for_calls(self, calls: int, core: int | None = None) -> None:
        with suppress(OSError):
            if self._connection:
                self._connection.sendall(f"{json.dumps([calls, core])}\n".encode())

    def _read_message(self) -> object:
        """Return the next message, or None if the process has died."""
        assert self._connection
        for _ in range(int(self._answer_timeout / _POLL_SECONDS)):
            if b"\n" in self._received:
                line, self._received = self._received.split(b"\n", 1)
                return json.loads(line)
            self._launcher.raise_if_stopped()
            try:
                data = self._connection.recv(1 << 16)
            except TimeoutError:
                continue
            except ConnectionError:
                data = b""
            if not data:
                self._disconnect()
                return None
            self._received += data
        benchmark = self.benchmark or "a benchmark"
        raise ManycellError(f"{benchmark} gave no answer within {self._answer_timeout:g} s")
