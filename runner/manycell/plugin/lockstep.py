"""For `manycell compare`: a benchmark waits, and runs whenever manycell says so.

suites/lockstep.py is the other side, and the two exchange lines of JSON. This side sends its token,
and then for each benchmark its id. manycell sends `[calls, core]` for each sample, and `[0, null]`
to go on to the next benchmark. The answer to a sample is the list from `_time_calls`, or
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

from .fixture import BenchmarkCall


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


def _time_calls(call: BenchmarkCall, calls: int, wait_for_gpu: Callable[[], object]) -> list[float]:
    """Return the wall time, the thread's and the process's CPU time, and the sleeps."""

    def read_clocks() -> tuple[float, ...]:
        wait_for_gpu()
        return time.perf_counter(), time.thread_time(), time.process_time(), _count_sleeps()

    batches = []
    for batch_size in [calls] if call.can_repeat else [1] * calls:
        before, after = call.run(batch_size, read_clocks)
        batches.append([end - start for start, end in zip(before, after)])
    return [sum(clock) for clock in zip(*batches)]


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

    def serve(self, test_id: str, wait_for_gpu: Callable[[], object], call: BenchmarkCall) -> None:
        """Warm one benchmark up, and take samples of it for as long as manycell asks."""
        _time_calls(call, 1, wait_for_gpu)
        self._send(test_id)
        try:
            for line in iter(self._stream.readline, ""):
                calls, core = json.loads(line)
                if not calls:
                    return
                with _pin_to_core(core):
                    clocks = _time_calls(call, calls, wait_for_gpu)
                self._send(clocks if self._can_count_sleeps else clocks[:-1])
        except Exception:
            self._send(False)
            raise

    def _send(self, message: object) -> None:
        self._stream.write(json.dumps(message) + "\n")
        self._stream.flush()
