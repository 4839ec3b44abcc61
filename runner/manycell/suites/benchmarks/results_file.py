"""Programs that write their own results to `{benchmarks}`, in github-action-benchmark's form."""

import math
import re
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.model.results import Benchmark, Test
from manycell.suites.benchmarks.framework import SECONDS_BY_UNIT, Effort, Framework, UnitResults
from manycell.suites.counting import ALL_CLOCKS, CountingClock, InstructionCount, SpanProfile
from manycell.suites.testbed import PYTHON_COMMANDS
from manycell.system.errors import Unavailable
from manycell.system.files import read_text

_FORM = '[{"name": "sum", "unit": "ns", "value": 41.5}]'
_NO_FILE = (
    "it measured nothing. The program has neither Google Benchmark nor Catch2, so it must write "
    f"{_FORM} to the file in `{{benchmarks}}` or MANYCELL_BENCHMARKS"
)
_UNITS_BY_WORD = {
    "": "s",
    "milli": "ms",
    "m": "ms",
    "micro": "us",
    "u": "us",
    "\N{MICRO SIGN}": "us",
    "\N{GREEK SMALL LETTER MU}": "us",
    "nano": "ns",
    "n": "ns",
    "pico": "ps",
    "p": "ps",
}
# Matches "ns", "msec", "Seconds", "ns/op" and "us per iteration".
_TIME_UNIT = re.compile(rf"(?i)({'|'.join(_UNITS_BY_WORD)})s(?:ec(?:ond)?s?)?(?: ?/.*| per .*)?")
# Matches "GB/s", "ops/sec" and "items per second".
_RATE_UNIT = re.compile(r"(?i).+(?:/ ?| per )s(?:ec(?:ond)?)?")
_SLOWER_CLOCK = ALL_CLOCKS._replace(tick=2 * ALL_CLOCKS.tick)
_CLOCK_TOLERANCE = 0.05
"""How far the counts on the two clocks may be apart. Another clock puts a factor of 2 between."""
_ITERATION_TOLERANCE = 0.01


class _Entry(Struct, frozen=True):
    """One figure of the file. Several may have the same name."""

    name: str
    unit: str
    value: float

    @property
    def seconds(self) -> float | None:
        """The figure as a time, if it is one."""
        unit = _TIME_UNIT.fullmatch(self.unit.strip())
        return self.value * SECONDS_BY_UNIT[_UNITS_BY_WORD[unit[1].lower()]] if unit else None


class ResultsFile(Framework):
    """The whole program is one unit, which has the suite's name."""

    def list_units(self) -> list[str]:
        return [self.context.name]

    def may_want(self, unit: str) -> bool:
        return True

    def run_unit(
        self, unit: str, effort: Effort, env: Mapping[str, str] | None = None
    ) -> UnitResults:
        record = self.program.record_run(unit, self.program.run(self.program.arguments, env))
        try:
            benchmarks = self._read_benchmarks()
        except ValueError as error:
            if record.outcome == "passed":
                record = replace(record, outcome="error", message=str(error))
            return UnitResults([record])

        seconds = record.seconds / len(benchmarks)
        tests = {each.id: _record_benchmark(each, seconds) for each in benchmarks}
        if record.outcome != "passed":
            tests[unit] = record
        measured = [each for each in benchmarks if tests[each.id].outcome == "passed"]
        return UnitResults(list(tests.values()), measured)

    def count_unit(self, unit: str) -> dict[str, InstructionCount]:
        if self.context.suite.command[0] in PYTHON_COMMANDS:
            raise Unavailable(
                "it would have Python's instructions; use pytest's fixture `benchmark`"
            )
        counts, profiles = self._count_on(ALL_CLOCKS)
        if not counts:
            raise Unavailable("the program reports no time, from which a count would come")
        # A time from a cycle counter, or from a file, would be taken for a count.
        second_counts, _ = self._count_on(_SLOWER_CLOCK)
        for name, instructions in counts.items():
            if not math.isclose(instructions, second_counts.get(name, 0), rel_tol=_CLOCK_TOLERANCE):
                raise Unavailable(
                    f"the time of {name} does not follow from its instructions; "
                    "read it from clock_gettime or std::chrono on the main thread"
                )
        return {
            name: InstructionCount([instructions], _find_loop_profile(profiles, instructions))
            for name, instructions in counts.items()
        }

    def _count_on(self, clock: CountingClock) -> tuple[dict[str, float], list[SpanProfile]]:
        """Return the instructions of each benchmark that has a time, and the program's profiles."""
        profiles = self.program.run_counted(self.program.arguments, clock)
        try:
            benchmarks = self._read_benchmarks()
        except ValueError as error:
            raise Unavailable(f"under the counter's QEMU, {error}") from None
        counts = {
            benchmark.id: clock.convert_to_instructions(benchmark.median_seconds)
            for benchmark in benchmarks
            if benchmark.median_seconds
        }
        return counts, profiles

    def _read_benchmarks(self) -> list[Benchmark]:
        """Return the benchmarks of the last start, or raise a ValueError that says why not."""
        file = self.program.results_file
        if not file.is_file():
            raise ValueError(_NO_FILE)
        try:
            entries = msgspec.json.decode(read_text(file), type=list[_Entry], strict=False)
        except msgspec.DecodeError as error:
            raise ValueError(f"its results cannot be read ({error}). Write {_FORM}") from None
        if not entries:
            raise ValueError(f"it measured nothing: its list of results is empty. Write {_FORM}")
        benchmarks: dict[str, Benchmark] = {}
        for entry in entries:
            so_far = benchmarks.get(entry.name, Benchmark(entry.name, suite=self.context.name))
            benchmarks[entry.name] = _add_entry(so_far, entry)
        return list(benchmarks.values())


def _add_entry(benchmark: Benchmark, entry: _Entry) -> Benchmark:
    if not entry.name or not math.isfinite(entry.value):
        raise ValueError(f"the result '{entry.name}' lacks a name or a number. Write {_FORM}")
    has_second_time = entry.seconds is not None and benchmark.median_seconds is not None
    if has_second_time or entry.unit in benchmark.rates | benchmark.counters:
        raise ValueError(f"it has reported {entry.name} twice. Give each result its own name")
    if entry.seconds is not None:
        return replace(benchmark, median_seconds=entry.seconds, rounds=1)
    if _RATE_UNIT.fullmatch(entry.unit):
        return replace(benchmark, rates=benchmark.rates | {entry.unit: entry.value})
    return replace(benchmark, counters=benchmark.counters | {entry.unit: entry.value})


def _record_benchmark(benchmark: Benchmark, seconds: float) -> Test:
    time = benchmark.median_seconds
    if time is not None and time <= 0:
        message = f"it measured nothing: its time is {time:g} s. Time a longer loop"
        return Test(benchmark.suite, benchmark.id, "failed", seconds, message)
    return Test(benchmark.suite, benchmark.id, "passed", seconds, "")


def _find_loop_profile(profiles: Sequence[SpanProfile], instructions: float) -> SpanProfile | None:
    """Return the profile whose span is a whole number of iterations, if one is.

    The program has divided one span's length by its iterations to get the figure.
    """

    def measure_remainder(profile: SpanProfile) -> float:
        iterations = profile.instructions / instructions
        return abs(iterations - max(round(iterations), 1))

    best = min(profiles, key=measure_remainder, default=None)
    return best if best and measure_remainder(best) < _ITERATION_TOLERANCE else None
