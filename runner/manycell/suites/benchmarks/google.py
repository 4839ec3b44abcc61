"""Programs that use Google Benchmark."""

import json
import math
import re
import statistics
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manycell.artifacts.binaries import list_function_extents
from manycell.model.results import Benchmark, Test
from manycell.suites.benchmarks.framework import SECONDS_BY_UNIT, Effort, Framework, UnitResults
from manycell.suites.counting import (
    ALL_CLOCKS,
    CPU_STOPWATCH,
    CountingClock,
    InstructionCount,
    TimerCode,
    find_spans_of_length,
)
from manycell.system.errors import Unavailable
from manycell.system.files import read_text

MARKS = (b"_ZN9benchmark", b"@benchmark@@", b"benchmark_list_tests")
"""Parts of symbols and texts, of which a program with this framework has at least one."""

_SIGN_OF_RELEASE_1_8 = "<integer>x"
"""A part of the help since that release, which warns of a time without an "s" at its end."""
_LISTING = "--benchmark_list_tests=true"
_NO_MATCH = "Failed to match any benchmarks"
_RATES_BY_FIELD = {"bytes_per_second": ("GB/s", 1e-9), "items_per_second": ("items/s", 1)}
_OTHER_NUMBERS = (
    "family_index",
    "per_family_instance_index",
    "repetitions",
)
_PAUSE_FUNCTION = "benchmark::State::PauseTiming()"
_RESUME_FUNCTION = "benchmark::State::ResumeTiming()"
_MOST_ITERATIONS = 10**9
"""The framework stops at no fewer than this many iterations, if a loop takes no time."""
_SECONDS_OF_NO_WORK = 0.01
_OPTIMISED_AWAY = (
    "it measured nothing, since the compiler has removed its loop. "
    "Give the result to benchmark::DoNotOptimize"
)


class _Repetition(Struct, frozen=True):
    """One entry of the framework's JSON file. Each time is that of one iteration."""

    name: str
    run_type: str = "iteration"
    aggregate_name: str = ""
    repetition_index: int = 0
    threads: int = 1
    iterations: float = 0
    real_time: float = 0
    cpu_time: float = 0
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""
    other_numbers: dict[str, float] = {}
    """The rates and the counters, which the file has as keys beside the others."""

    @property
    def real_seconds(self) -> float:
        return self.real_time * SECONDS_BY_UNIT[self.time_unit]

    @property
    def cpu_seconds(self) -> float:
        return self.cpu_time * SECONDS_BY_UNIT[self.time_unit]


class _Duration(NamedTuple):
    """How long a benchmark is to run."""

    repetitions: int
    seconds: float
    """The least time of each repetition."""


_DURATIONS_BY_EFFORT = {
    Effort.CHECK: _Duration(1, 0.01),
    Effort.SAMPLE: _Duration(5, 0.001),
    Effort.FULL: _Duration(5, 0.1),
}
# The first repetition finds the number of iterations, and pays for all that happens only once.
_DURATION_OF_COUNTING = _Duration(3, 0.2)


class GoogleBenchmark(Framework):
    """Each benchmark is a unit, so that a crash loses no other."""

    lists_benchmarks = True
    _time_suffix = ""

    def list_units(self) -> list[str]:
        listing = [*self.program.arguments, _LISTING]
        # What the program prints when no benchmark matches is its own, such as a log with times.
        own_lines = self.read_listing([*listing, "--benchmark_filter=^$"])
        own_shapes = set(map(_remove_digits, own_lines))
        if _SIGN_OF_RELEASE_1_8 in self.program.run([*listing, "--help"]).output:
            self._time_suffix = "s"
        names = [
            line
            for line in self.read_listing(listing)
            if _remove_digits(line) not in own_shapes and not line.startswith(_NO_MATCH)
        ]
        return list(dict.fromkeys(names))

    def may_want(self, unit: str) -> bool:
        return self.context.selection.wants(unit)

    def run_unit(
        self, unit: str, effort: Effort, env: Mapping[str, str] | None = None
    ) -> UnitResults:
        duration = self._spell_duration(_DURATIONS_BY_EFFORT[effort])
        own = self.program.arguments
        # Of two equal options the later counts, and the user's are meant for real timings.
        arguments = [*duration, *own] if effort == Effort.FULL else [*own, *duration]
        result = self.program.run([*arguments, *_list_options_for(unit)], env)
        test = self.program.record_run(unit, result)
        if test.outcome in ("crashed", "timeout"):
            return UnitResults([test])
        repetitions = self._read_repetitions()
        test = _apply_reported_outcome(test, repetitions)
        if test.outcome != "passed":
            return UnitResults([test])
        fastest = min(repetitions, key=lambda repetition: repetition.real_time)
        cpu_seconds = {unit: fastest.cpu_seconds} if _has_one_stopwatch(fastest) else {}
        return UnitResults([test], [_summarise_repetitions(test, repetitions)], cpu_seconds)

    def count_unit(self, unit: str) -> dict[str, InstructionCount]:
        is_under_wine = self.program.prepare_counter().is_under_wine
        clock = self._counting_clock
        duration = self._spell_duration(_DURATION_OF_COUNTING)
        arguments = [*self.program.arguments, *duration, *_list_options_for(unit)]
        profiles = self.program.run_counted(arguments, clock)
        repetitions = self._read_repetitions()
        trial = _apply_reported_outcome(Test(self.context.name, unit, "passed", 0, ""), repetitions)
        if trial.outcome != "passed":
            raise Unavailable(f"under the counter's QEMU, {trial.message}")

        last = repetitions[-1]
        times = [repetition.cpu_seconds for repetition in repetitions]
        if is_under_wine:
            if last.threads > 1 or "/manual_time" in last.name:
                raise Unavailable("under Wine, only the main thread's own timer can be counted")
            times = [repetition.real_seconds for repetition in repetitions]
            length = clock.convert_to_instructions(last.real_seconds * last.iterations)
            profiles = [profiles[index] for index in find_spans_of_length(profiles, length)]
        samples = list(map(clock.convert_to_instructions, times[1:] or times))
        return {unit: InstructionCount(samples, profiles[-1] if profiles else None)}

    @cached_property
    def _counting_clock(self) -> CountingClock:
        clock = ALL_CLOCKS if self.program.prepare_counter().is_under_wine else CPU_STOPWATCH
        files = self.program.list_loaded_files([*self.program.arguments, _LISTING], clock)
        return clock._replace(timer=_find_timer(files))

    def _spell_duration(self, duration: _Duration) -> list[str]:
        return [
            f"--benchmark_repetitions={duration.repetitions}",
            f"--benchmark_min_time={duration.seconds}{self._time_suffix}",
        ]

    def _read_repetitions(self) -> list[_Repetition]:
        """Return the repetitions of the last start, or their median if it has reported no more."""
        try:
            # Unlike msgspec, the standard library takes the NaN that a counter can be.
            entries = json.loads(read_text(self.program.results_file), strict=False)["benchmarks"]
            everything = [_convert_entry(entry) for entry in entries]
        except (OSError, ValueError, KeyError):
            return []
        repetitions = [entry for entry in everything if entry.run_type == "iteration"]
        medians = [entry for entry in everything if entry.aggregate_name == "median"]
        return _add_up_namesakes(repetitions or medians)


def _list_options_for(name: str) -> list[str]:
    """Return the options that run one benchmark, and write its results."""
    return [
        f"--benchmark_filter=^{_escape_for_regex(name)}$",
        "--benchmark_out={benchmarks}",
        "--benchmark_out_format=json",
        "--benchmark_report_aggregates_only=false",
    ]


def _find_timer(files: Sequence[Path]) -> TimerCode | None:
    """Return the framework's timer, if one of a program's files has symbols for it."""
    for file in files:
        # Searching a file is much quicker than parsing it.
        if not file.is_file() or b"PauseTiming" not in file.read_bytes():
            continue
        # A function's rarely used part has the same name, and is shorter.
        extents = sorted(list_function_extents(file), key=lambda extent: extent.end - extent.start)
        extent_by_name = {extent.name: extent for extent in extents}
        if _PAUSE_FUNCTION in extent_by_name and _RESUME_FUNCTION in extent_by_name:
            return TimerCode(
                file, extent_by_name[_PAUSE_FUNCTION], extent_by_name[_RESUME_FUNCTION]
            )
    return None


def _remove_digits(line: str) -> str:
    return re.sub(r"\d+", "", line)


def _escape_for_regex(text: str) -> str:
    """Return a text as an extended POSIX expression, in which most escapes are errors."""
    return re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", text)


def _convert_entry(entry: dict[str, Any]) -> _Repetition:
    other_numbers = {}
    for name, value in entry.items():
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        is_known = name in _Repetition.__struct_fields__ or name in _OTHER_NUMBERS
        if is_number and not is_known and math.isfinite(value):
            other_numbers[name] = value
    return msgspec.convert(entry | {"other_numbers": other_numbers}, _Repetition)


def _add_up_namesakes(repetitions: Sequence[_Repetition]) -> list[_Repetition]:
    """Return each repetition once. Benchmarks with one name run together, and count as one."""
    totals: dict[int, _Repetition] = {}
    for each in repetitions:
        earlier = totals.get(each.repetition_index)
        if earlier and (earlier.error_occurred or earlier.skipped):
            continue
        totals[each.repetition_index] = each
        if earlier:
            unit = SECONDS_BY_UNIT[each.time_unit]
            real_time = each.real_time + earlier.real_seconds / unit
            cpu_time = each.cpu_time + earlier.cpu_seconds / unit
            totals[each.repetition_index] = replace(
                each, real_time=real_time, cpu_time=cpu_time, other_numbers={}
            )
    return list(totals.values())


def _apply_reported_outcome(test: Test, repetitions: Sequence[_Repetition]) -> Test:
    """Return a program's record as its results make it. It exits with 0 even after an error."""
    for repetition in repetitions:
        if repetition.error_occurred:
            return replace(test, outcome="failed", message=repetition.error_message)
    if test.outcome != "passed":
        return test
    if not repetitions:
        return replace(test, outcome="error", message="the program has reported no result for it")
    for repetition in repetitions:
        if repetition.skipped:
            return replace(test, outcome="skipped", message=repetition.skip_message)
        if not repetition.real_time and repetition.name.endswith("/manual_time"):
            message = "it measured nothing. Call SetIterationTime in its loop"
            return replace(test, outcome="failed", message=message)
        total_seconds = repetition.iterations * repetition.real_seconds
        if repetition.iterations >= _MOST_ITERATIONS and total_seconds < _SECONDS_OF_NO_WORK:
            return replace(test, outcome="failed", message=_OPTIMISED_AWAY)
    return test


def _has_one_stopwatch(repetition: _Repetition) -> bool:
    """Return whether the CPU time is one thread's, over the same stretch as the real time."""
    has_other_clock = "/manual_time" in repetition.name or "/process_time" in repetition.name
    return repetition.threads == 1 and not has_other_clock


def _summarise_repetitions(test: Test, repetitions: Sequence[_Repetition]) -> Benchmark:
    times = sorted(repetition.real_seconds for repetition in repetitions)
    quartiles = statistics.quantiles(times, method="inclusive") if len(times) > 1 else times * 3
    rates = {}
    counters = {}
    for name in repetitions[0].other_numbers:
        values = [each.other_numbers[name] for each in repetitions if name in each.other_numbers]
        value = statistics.median(values)
        if name in _RATES_BY_FIELD:
            unit, factor = _RATES_BY_FIELD[name]
            rates[unit] = value * factor
        elif name.endswith("/s"):
            rates[name] = value
        else:
            counters[name] = value
    return Benchmark(
        id=test.id,
        suite=test.suite,
        median_seconds=quartiles[1],
        min_seconds=times[0],
        q1_seconds=quartiles[0],
        iqr_seconds=quartiles[2] - quartiles[0],
        rounds=len(times),
        rates=rates,
        counters=counters,
    )
