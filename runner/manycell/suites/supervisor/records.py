"""Turning what the plugin has written into the records of results.json."""

from msgspec.structs import replace

from manycell.diagnosis.postmortem import FAILED_OUTPUT_LIMIT, PASSED_OUTPUT_LIMIT
from manycell.model.results import FAILING_OUTCOMES, AgreementValue, Benchmark, Outcome, Test
from manycell.plugin import protocol
from manycell.suites.supervisor.crashes import Crash
from manycell.suites.supervisor.journals import JournalReader
from manycell.suites.watch import EARLIER_FAILURE
from manycell.system.process.output import make_printable

SHARE_OF_PEAK = "% of peak bandwidth"
_GIGA = 1e9


def make_test_record(suite: str, event: protocol.TestEnded, process: JournalReader) -> Test:
    """Return the record of a test that has ended, with its part of the process's output."""
    limit = FAILED_OUTPUT_LIMIT if event.outcome in FAILING_OUTCOMES else PASSED_OUTPUT_LIMIT
    return Test(
        suite,
        make_printable(event.id),
        event.outcome,
        seconds=round(event.seconds, 6),
        message=make_printable(event.message),
        details=make_printable(event.details),
        output=process.read_output(event.output_spans, limit),
        location=make_printable(event.location),
        agreements=tuple(map(record_agreement, event.agreed_values)),
    )


def record_agreement(value: protocol.AgreedValue) -> AgreementValue:
    """Return the record of a value that a test has given to `cell.agree`."""
    name = make_printable(value.name)
    return AgreementValue(name, value.kind, value.values, value.ulps, value.is_single_precision)


def add_crash(test: Test, crash: Crash) -> Test:
    """Return a test with a crash that its process has survived, as it can on Windows."""
    return replace(
        test,
        message=crash.message,
        details=f"{crash.details}\n\n{test.details}",
        failure=crash.failure,
        native_location=crash.native_location,
    )


def add_earlier_crash(test: Test, crash: Crash) -> Test:
    """Return a test with the crash or the hang of a fixture that it could therefore not have."""
    return replace(
        test,
        details=crash.details,
        location=crash.location,
        failure=crash.failure,
        native_location=crash.native_location,
    )


def record_lost_process(
    suite: str, test_id: str, outcome: Outcome, crash: Crash, process: JournalReader
) -> Test:
    """Return the record of a test or a collector in which a process has died or hung."""
    is_test = bool(process.test_id)
    details = crash.details
    if process.failure_before_teardown:
        details += f"\n\n{EARLIER_FAILURE}{make_printable(process.failure_before_teardown)}"
    return Test(
        suite,
        make_printable(test_id),
        outcome,
        seconds=round(process.seconds_in_test, 3) if is_test else 0,
        message=crash.message if is_test else f"{crash.message}, while importing",
        details=details,
        output=process.read_output_from(process.output_at, FAILED_OUTPUT_LIMIT),
        location=crash.location,
        failure=crash.failure,
        native_location=crash.native_location,
    )


def record_benchmark(test: Test, timing: protocol.Timing) -> Benchmark:
    """Return the record of a test's timing, with the rates that follow from it."""
    peak_bandwidth = timing.peak_bytes_per_second / _GIGA
    rates = {}
    if timing.median and timing.bytes_per_call is not None:
        rates["GB/s"] = timing.bytes_per_call / timing.median / _GIGA
    if timing.median and timing.flops_per_call is not None:
        rates["GFLOP/s"] = timing.flops_per_call / timing.median / _GIGA
    if peak_bandwidth and "GB/s" in rates:
        rates[SHARE_OF_PEAK] = 100 * rates["GB/s"] / peak_bandwidth
    return Benchmark(
        id=test.id,
        suite=test.suite,
        median_seconds=timing.median,
        min_seconds=timing.minimum,
        q1_seconds=timing.lower_quartile,
        iqr_seconds=timing.interquartile_range,
        rounds=timing.rounds,
        rates=rates,
        device=make_printable(timing.device),
        peak_bandwidth=peak_bandwidth,
    )
