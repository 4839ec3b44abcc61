"""Counting the instructions of a benchmark's function, in a process under counter.c."""

from __future__ import annotations

import sys
import time
from typing import Any

from . import protocol
from .fixture import BenchmarkCall

_MOST_CALLS = 4
_ENOUGH_INSTRUCTIONS = 500_000_000
"""Once the calls have taken this many, no more are made, since the emulator is slow."""
_LARGEST_COUNT = 10**16
"""A larger reading is the real time since 1970, in a process that has escaped the counter."""
_COUNT_REQUEST = 0x6D636E74
"""After a seek to this offset, the next reading of the time of day under Wine is the count."""
_FILE_TIME_OF_1970 = 116_444_736 * 10**9
# Windows lacks the function, and a test may replace it.
_READ_CLOCK: Any = getattr(time, "clock_gettime_ns", None)


def count_instructions(call: BenchmarkCall) -> list[int]:
    """Return the instructions of each of a few calls. The first only warms up, if more follow."""
    samples: list[int] = []
    while len(samples) < min(_MOST_CALLS, call.most_calls) and sum(samples) < _ENOUGH_INSTRUCTIONS:
        before, after = call.run(1, _read_instructions)
        if max(before, after) > _LARGEST_COUNT:
            return []
        samples.append(after - before)
    return samples[1:] or samples


def _read_instructions() -> int:
    if sys.platform != "win32":
        return int(_READ_CLOCK(protocol.COUNTING_CLOCK))
    import ctypes

    read_time_of_day = ctypes.windll.kernel32.GetSystemTimePreciseAsFileTime
    file_time = ctypes.c_uint64()
    with open(__file__, "rb", buffering=0) as any_file:
        any_file.seek(_COUNT_REQUEST)
        read_time_of_day(ctypes.byref(file_time))
    return file_time.value - _FILE_TIME_OF_1970
