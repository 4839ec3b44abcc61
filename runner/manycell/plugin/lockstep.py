"""For `manycell compare`: a benchmark waits, and runs whenever manycell says so."""

from __future__ import annotations

import json
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def _sleeps() -> int:
    if sys.platform != "linux":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def _clocks(settle: Callable[[], object]) -> tuple[float, ...]:
    settle()
    return time.perf_counter(), time.thread_time(), time.process_time(), _sleeps()


@contextmanager
def _on_core(number: int | None) -> Iterator[None]:
    if number is None or sys.platform != "linux":
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[number % len(cores)]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


class Lockstep:
    def __init__(self, port: int, token: str) -> None:
        connection = socket.create_connection(("127.0.0.1", port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._line = connection.makefile("rw", encoding="ascii")
        self._send(token)
        # Some sandboxes count none.
        before = _sleeps()
        time.sleep(0.001)
        self._counts_sleeps = _sleeps() > before

    def _send(self, message: object) -> None:
        self._line.write(json.dumps(message) + "\n")
        self._line.flush()

    def _serve(self, name: str, measure: Callable[[int], list[float]]) -> None:
        self._send(name)
        try:
            while (order := json.loads(self._line.readline() or "[0]"))[0]:
                with _on_core(order[1]):
                    figures = measure(order[0])
                self._send(figures[: 4 if self._counts_sleeps else 3])
        except Exception:
            self._send(False)
            raise

    def take_over(self, fixture: Any, name: str, settle: Callable[[], object]) -> None:
        """Replace pytest-benchmark's two ways to time a function. `settle` waits for a GPU."""

        def call(_: object, target: Any, /, *args: Any, **kwargs: Any) -> Any:
            return pedantic(_, target, args, kwargs)

        def pedantic(
            _: object,
            target: Any,
            args: Any = (),
            kwargs: Any = None,
            setup: Any = None,
            teardown: Any = None,
            **counts: int,
        ) -> Any:
            last = [None]

            def measure(calls: int) -> list[float]:
                total = [0.0] * 4
                rounds, each = (calls, 1) if setup or teardown else (1, calls)
                for _ in range(rounds):
                    given, named = (setup and setup()) or (args, kwargs or {})
                    before = _clocks(settle)
                    for _ in range(each):
                        last[0] = target(*given, **named)
                    total = [so_far + b - a for so_far, a, b in zip(total, before, _clocks(settle))]
                    if teardown:
                        teardown(*given, **named)
                return total

            measure(1)
            fixture._mode = "manycell compare"
            self._serve(name, measure)
            return last[0]

        methods = {"__call__": call, "pedantic": pedantic}
        fixture.__class__ = type("InLockstep", (type(fixture),), methods)
