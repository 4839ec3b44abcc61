"""Programs that write `{benchmarks}`. tests/e2e has the frameworks, and the counts."""

import json

import pytest
from msgspec.structs import replace

from manycell.config.settings import BenchmarkLimits, SuiteSettings
from manycell.model.results import Benchmark, Test
from manycell.suites.benchmarks.catch2 import _split_arguments
from manycell.suites.limits import check_limits
from manycell.suites.selection import Selection


@pytest.fixture
def measure(run_suite):
    """Runs a program that writes this text, and gives the tests and the benchmarks."""

    def run(text, after="true", **settings):
        command = ("sh", "-c", f'cp results "$MANYCELL_BENCHMARKS"; {after}')
        _, tests = run_suite({"results": text}, kind="benchmark", command=command, **settings)
        return tests, run_suite.benchmarks

    return run


def entries(*triples):
    return json.dumps([dict(zip(("name", "unit", "value"), each, strict=True)) for each in triples])


@pytest.mark.parametrize(
    ("unit", "seconds"),
    [("ns", 2e-9), ("ns/iter", 2e-9), ("µs", 2e-6), ("msec", 2e-3), ("Seconds", 2), ("s/op", 2)],
)
def test_a_time_may_have_any_usual_unit(measure, unit, seconds):
    _, benchmarks = measure(entries(("a", unit, 2)))
    assert benchmarks["a"].median_seconds == pytest.approx(seconds)


def test_other_units_are_rates_or_counters_and_no_times(measure):
    text = "\ufeff" + entries(("a", "MB/s", 5), ("a", "bytes", "7"), ("b", "ops/sec", 1)) + "\r\n"
    _, benchmarks = measure(text)
    expected = Benchmark("a", suite="s", rates={"MB/s": 5}, counters={"bytes": 7})
    assert (benchmarks["a"], benchmarks["b"].rates) == (expected, {"ops/sec": 1})


@pytest.mark.parametrize(
    ("text", "after", "message"),
    [
        ("[]", "true", "its list of results is empty"),
        ("[{", "true", "its results cannot be read"),
        ('[{"name": "a"}]', "true", "missing required field `unit`"),
        (entries(("a", "s", 1), ("a", "ms", 1)), "true", "it has reported a twice"),
        (entries(("a", "s", "nan")), "true", "lacks a name or a number"),
        ("", 'rm "$MANYCELL_BENCHMARKS"', "it measured nothing"),
    ],
)
def test_results_that_say_nothing_are_an_error(measure, text, after, message):
    tests, benchmarks = measure(text, after)
    assert (tests["s"].outcome, benchmarks) == ("error", {})
    assert message in tests["s"].message


def test_a_failure_keeps_the_other_figures(measure):
    tests, benchmarks = measure(entries(("a", "s", 1), ("b", "s", 0)), "kill -SEGV $$")
    outcomes = {name: test.outcome for name, test in tests.items()}
    assert (outcomes, list(benchmarks)) == ({"a": "passed", "b": "failed", "s": "crashed"}, ["a"])


def test_a_skipped_benchmark_has_no_figure_and_a_retry_has(measure):
    fails_once = "test -e again || { touch again; exit 1; }"
    text = entries(("a", "s", 1), ("b", "s", 1))
    tests, benchmarks = measure(text, fails_once, skip=("b",), retries=1)
    assert (tests["s"].outcome, list(benchmarks)) == ("flaky", ["a"])


def test_catch2s_options_are_told_from_its_test_specs():
    words = [
        "-s",
        "[fast]",
        "--benchmark-samples",
        "5",
        "-r",
        "junit",
        "--out=a",
        "--order=lex",
        "b",
    ]
    options = ["-s", "--benchmark-samples", "5", "--order=lex"]
    assert _split_arguments(words) == (options, ["[fast]", "b"])


def test_a_benchmark_that_throws_fails_although_catch2_2_exits_with_0(run_suite):
    report = """<Catch><Group><TestCase name="a"><BenchmarkResults name="b">
        <failed message="boom"/></BenchmarkResults></TestCase></Group></Catch>"""
    program = """#!/bin/sh
        # N5Catch
        case "$*" in *--list-test-names-only) echo a;; *) cp report "$MANYCELL_BENCHMARKS";; esac"""
    files = {"report": report, "bench": program}
    _, tests = run_suite(files, kind="benchmark", command=("./bench",), executables=["bench"])
    assert (tests["b"].outcome, tests["b"].message) == ("failed", "boom")


MEASURED = Benchmark("a/8", 0.002, instructions=500, rates={"GB/s": 3}, counters={"hits": 9})
PASSED = Test("s", "a/8", "passed", 0, "")


def hold(limits, benchmark=MEASURED, test=PASSED, glob="a/*", has_all_tests=True, **settings):
    selection = Selection(SuiteSettings(limits={glob: BenchmarkLimits(**limits)}, **settings))
    results = check_limits(
        selection, {test.id: test}, {benchmark.id: benchmark}, has_all_tests=has_all_tests
    )
    return [test.message for test in results.failed_tests], results.shortfall


def test_a_figure_at_its_limit_passes():
    limits = {"max_seconds": 0.002, "max_instructions": 500, "min_rates": {"GB/s": 3, "hits": 9}}
    assert hold(limits) == ([], None)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"max_seconds": 0.0019}, "it takes 2 ms, and `max_seconds` allows 1.9 ms"),
        ({"max_instructions": 499}, "it takes 500 instructions, and `max_instructions` allows 499"),
        ({"min_rates": {"GB/s": 3.5}}, "it reaches 3 GB/s, and `min_rates` needs 3.5"),
    ],
)
def test_a_figure_past_its_limit_fails(limits, message):
    assert hold(limits) == ([message], None)


def test_a_limit_without_a_figure_falls_short_unless_the_user_has_left_its_benchmark_out():
    limits = {"max_seconds": 1}
    untimed = Benchmark("a/8", instructions=5)
    skipped = replace(PASSED, outcome="skipped", message="no AVX")
    assert "max_seconds of a/8" in hold(limits, untimed)[1]
    assert "max_seconds of a/8" in hold(limits, untimed, skipped)[1]
    assert "the rate GFLOP/s of a/8" in hold({"min_rates": {"GFLOP/s": 1}})[1]
    assert "'b', which matches no benchmark" in hold(limits, glob="b")[1]
    assert hold(limits, glob="b", has_all_tests=False) == ([], None)
    assert hold(limits, untimed, skipped, skip=("a/8",)) == ([], None)
