"""A benchmark suite's `limits`, outside which a benchmark fails."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from manycell.config.settings import BenchmarkLimits
from manycell.model.results import PASSING_OUTCOMES, Benchmark, Test
from manycell.plugin.globs import covers_id
from manycell.suites.selection import Selection
from manycell.system.words import abbreviate_list, format_duration, format_number

_MOST_NAMES = 3


class LimitResults(NamedTuple):
    """What has come of a suite's limits."""

    failed_tests: list[Test]
    shortfall: str | None
    """Which limits could not be measured, if any could not."""


class _Check(NamedTuple):
    """One limit, held against one benchmark."""

    setting: str
    is_measured: bool
    violation: str = ""


def check_limits(
    selection: Selection,
    tests: Mapping[str, Test],
    benchmarks: Mapping[str, Benchmark],
    *,
    has_all_tests: bool,
) -> LimitResults:
    """Hold a finished suite's figures against its limits. Both mappings are by id."""
    failed_tests = []
    unmeasured = []
    unused_globs = set(selection.suite.limits) if has_all_tests else set()
    for test in tests.values():
        benchmark = benchmarks.get(test.id, Benchmark(test.id))
        checks: list[_Check] = []
        for glob, limits in selection.suite.limits.items():
            if covers_id(selection.show_id(test.id), [glob]):
                unused_globs.discard(glob)
                checks += _check_benchmark(benchmark, limits)
        if not _is_expected_to_measure(test, selection):
            continue
        unmeasured += [f"{check.setting} of {test.id}" for check in checks if not check.is_measured]
        violations = [check.violation for check in checks if check.violation]
        if violations:
            failed_tests.append(replace(test, outcome="failed", message="; ".join(violations)))

    unmeasured += [f"'{glob}', which matches no benchmark" for glob in sorted(unused_globs)]
    if not unmeasured:
        return LimitResults(failed_tests, None)
    shortfall = (
        f"these `limits` were not measured: {abbreviate_list(unmeasured, _MOST_NAMES)}; "
        "correct them, or set them in an override for the cells that measure them"
    )
    return LimitResults(failed_tests, shortfall)


def _is_expected_to_measure(test: Test, selection: Selection) -> bool:
    """Return whether a test has passed, or has skipped itself for no reason that the matrix has."""
    if selection.skips(test.id):
        return False
    if test.outcome == "skipped":
        return test.message != selection.no_gpu
    return test.outcome in PASSING_OUTCOMES


def _check_benchmark(benchmark: Benchmark, limits: BenchmarkLimits) -> Iterator[_Check]:
    if limits.max_seconds:
        seconds = benchmark.median_seconds
        violation = ""
        if seconds is not None and seconds > limits.max_seconds:
            allowed = format_duration(limits.max_seconds)
            violation = f"it takes {format_duration(seconds)}, and `max_seconds` allows {allowed}"
        yield _Check("max_seconds", seconds is not None, violation)

    if limits.max_instructions:
        count = benchmark.instructions
        violation = ""
        if count is not None and count > limits.max_instructions:
            allowed = format_number(limits.max_instructions)
            violation = (
                f"it takes {format_number(count)} instructions, "
                f"and `max_instructions` allows {allowed}"
            )
        yield _Check("max_instructions", count is not None, violation)

    for unit, least in limits.min_rates.items():
        rate = (benchmark.counters | benchmark.rates).get(unit)
        violation = ""
        if rate is not None and rate < least:
            needed = format_number(least)
            violation = f"it reaches {format_number(rate)} {unit}, and `min_rates` needs {needed}"
        yield _Check(f"the rate {unit}", rate is not None, violation)
