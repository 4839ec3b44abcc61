"""Counting the instructions of a benchmark's function, in a process under counter.c."""

from __future__ import annotations

import time
from typing import Any

from . import protocol
from .fixture import BenchmarkCall

_MOST_CALLS = 4
_ENOUGH_INSTRUCTIONS = 500_000_000
"""Once the calls have taken this many, no more are made, since the emulator is slow."""
_LARGEST_COUNT = 10**17
"""A larger reading is the real time since 1970, in a process that has escaped the counter."""
# Windows lacks the function, and a test may replace it.
_READ_CLOCK: Any = getattr(time, "clock_gettime_ns", None)


def count_instructions(call: BenchmarkCall) -> list[int]:
    """Return the instructions of each of a few calls. The first only warms up, if more follow."""
    samples: list[int] = []
    while len(samples) < min(_MOST_CALLS, call.most_calls) and sum(samples) < _ENOUGH_INSTRUCTIONS:
        before, after = call.run(1, lambda: int(_READ_CLOCK(protocol.COUNTING_CLOCK)))
        if after > _LARGEST_COUNT:
            return []
        samples.append(after - before)
    return samples[1:] or samples
