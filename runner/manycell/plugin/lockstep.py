"""For `manycell compare`: a benchmark waits, and runs whenever manycell says so.

suites/lockstep.py is the other side, and the two exchange lines of JSON. This side sends its token,
and then for each benchmark its id. manycell sends `[calls, core]` for each sample, and `[0, null]`
to go on to the next benchmark. The answer to a sample is the list from `_TimedFunction.measure`, or
`false` if the benchmark has failed.
"""

from __future__ import annotations

import json
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def _count_sleeps() -> int:
    """Return how often this thread has given up its core to wait for something."""
    if sys.platform != "linux":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


@contextmanager
def _pin_to_core(number: int | None) -> Iterator[None]:
    if number is None or sys.platform != "linux":
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[number % len(cores)]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


class _TimedFunction:
    """A benchmark's function, with the arguments of pytest-benchmark's `pedantic`."""

    def __init__(
        self,
        wait_for_gpu: Callable[[], object],
        target: Any,
        args: Any = (),
        kwargs: Any = None,
        setup: Any = None,
        teardown: Any = None,
        **ignored_counts: int,
    ) -> None:
        self._wait_for_gpu = wait_for_gpu
        self._target = target
        self._arguments = (args, kwargs or {})
        self._setup = setup
        self._teardown = teardown
        self.last_result: Any = None

    def measure(self, calls: int) -> list[float]:
        """Return the wall time, the thread's and the process's CPU time, and the sleeps."""
        if not self._setup and not self._teardown:
            return self._measure_batch(calls)
        batches = [self._measure_batch(1) for _ in range(calls)]
        return [sum(clock) for clock in zip(*batches)]

    def _measure_batch(self, calls: int) -> list[float]:
        target = self._target
        from_setup = self._setup() if self._setup else None
        args, kwargs = from_setup or self._arguments
        before = self._read_clocks()
        for _ in range(calls):
            self.last_result = target(*args, **kwargs)
        after = self._read_clocks()
        if self._teardown:
            self._teardown(*args, **kwargs)
        return [end - start for start, end in zip(before, after)]

    def _read_clocks(self) -> tuple[float, ...]:
        self._wait_for_gpu()
        return time.perf_counter(), time.thread_time(), time.process_time(), _count_sleeps()


class Lockstep:
    """This process's connection to `manycell compare`."""

    def __init__(self, port: int, token: str) -> None:
        connection = socket.create_connection(("127.0.0.1", port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = connection.makefile("rw", encoding="ascii")
        self._send(token)
        # Some sandboxes count no sleeps.
        before = _count_sleeps()
        time.sleep(0.001)
        self._can_count_sleeps = _count_sleeps() > before

    def take_over(self, fixture: Any, test_id: str, wait_for_gpu: Callable[[], object]) -> None:
        """Replace the two ways in which pytest-benchmark's fixture times a function."""

        def pedantic(_: object, *args: Any, **kwargs: Any) -> Any:
            function = _TimedFunction(wait_for_gpu, *args, **kwargs)
            function.measure(1)
            fixture._mode = "manycell compare"
            self._serve(test_id, function)
            return function.last_result

        def call(_: object, target: Any, /, *args: Any, **kwargs: Any) -> Any:
            return pedantic(_, target, args, kwargs)

        methods = {"__call__": call, "pedantic": pedantic}
        fixture.__class__ = type("InLockstep", (type(fixture),), methods)

    def _serve(self, test_id: str, function: _TimedFunction) -> None:
        """Take samples of one benchmark for as long as manycell asks."""
        self._send(test_id)
        try:
            for line in iter(self._stream.readline, ""):
                calls, core = json.loads(line)
                if not calls:
                    return
                with _pin_to_core(core):
                    clocks = function.measure(calls)
                self._send(clocks if self._can_count_sleeps else clocks[:-1])
        except Exception:
            self._send(False)
            raise

    def _send(self, message: object) -> None:
        self._stream.write(json.dumps(message) + "\n")
        self._stream.flush()
