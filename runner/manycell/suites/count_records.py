"""Reporting the instruction counts of a suite's benchmarks, and those that could not be taken."""

import statistics
from collections.abc import Sequence

from msgspec.structs import replace

from manycell.model.results import Benchmark, Conclusion
from manycell.suites.context import SuiteContext
from manycell.suites.counting import InstructionCount
from manycell.system.words import abbreviate_list

_MOST_NAMES = 3


class CountRecorder:
    """Takes the counts of one suite, whichever harness runs it."""

    def __init__(self, context: SuiteContext) -> None:
        self._context = context
        self._reason_by_id: dict[str, str] = {}

    def report_count(self, benchmark: Benchmark, count: InstructionCount | None) -> None:
        """Report a benchmark with its count, unless it has executed no native code."""
        instructions = _round_count(statistics.median(count.samples)) if count else 0
        self._reason_by_id.pop(benchmark.id, None)
        if count and instructions:
            self._context.counts[benchmark.id] = count
            self._context.report([], [replace(benchmark, instructions=instructions)])

    def note_uncounted(self, benchmark_ids: Sequence[str], reason: str) -> None:
        """Note benchmarks that should have been counted, and were not."""
        self._reason_by_id |= dict.fromkeys(benchmark_ids, reason)

    def find_shortfall(self) -> Conclusion | None:
        """Return `partial`, with the first reason, if any benchmark was not counted."""
        if not self._reason_by_id:
            return None
        reason = next(iter(self._reason_by_id.values()))
        ids = [name for name, own_reason in self._reason_by_id.items() if own_reason == reason]
        return Conclusion(
            "partial",
            f"no instruction count for {abbreviate_list(ids, _MOST_NAMES)}: {reason}. "
            f"To do without, give '{self._context.name}' `count: false` in this cell",
        )


def _round_count(instructions: float) -> int | float:
    """Return an average as a whole number, unless that leaves fewer than four digits."""
    rounded = round(instructions) if instructions >= 1000 else float(f"{instructions:.4g}")
    return int(rounded) if rounded == int(rounded) else rounded
