"""The one loop that lists, selects, runs and retries the tests of any kind of suite."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec.structs import replace

from manycell.model.failures import UNCLASSIFIED
from manycell.model.results import PASSING_OUTCOMES, Conclusion, Test
from manycell.suites.context import SuiteContext
from manycell.suites.crash_stacks import add_crash_stacks
from manycell.suites.harness import Harness, Results, list_failed
from manycell.suites.kinds import get_kind
from manycell.system import trees
from manycell.system.files import make_empty_folder
from manycell.system.process.output import shorten_file

LARGEST_KEPT_LOG = 1 << 24
"""The bytes that are kept of each log of a test tool, once its suite has ended."""
_STOPPED = "the suite stopped at a failure, as its `args` say"


def run_suite(context: SuiteContext) -> Conclusion:
    """Run a suite on the files as the build left them. Its records go to `context.report`."""
    with ExitStack() as running:
        running.enter_context(open_suite(context))
        for watch in context.watches:
            running.enter_context(watch.watch_suite())
        harness = get_kind(context.suite).make_harness(context)
        running.callback(_shorten_logs, harness)
        return run_tests(harness)


@contextmanager
def open_suite(context: SuiteContext) -> Iterator[None]:
    """Reset the cell's files, and keep its runtime ready for the length of a `with` block."""
    testbed = context.testbed
    context.restore_files()
    make_empty_folder(context.folder)
    with testbed.runtime.keep_awake(testbed.launcher, testbed.env):
        yield


def _shorten_logs(harness: Harness) -> None:
    """Cut the logs that stay on disk, since a test may print gigabytes."""
    for file in [*trees.walk_files(harness.context.folder), *harness.list_log_files()]:
        with suppress(OSError):
            shorten_file(file, LARGEST_KEPT_LOG)


def run_tests(harness: Harness) -> Conclusion:
    """Take a harness through its tests, and return how the suite as a whole has ended."""
    context = harness.context
    chosen = harness.choose_tests(harness.list_tests())
    # If the run is killed, these records are what remains of the tests that it did not reach.
    context.report([Test(context.name, test_id, "not_run", 0, "") for test_id in chosen])

    skipped = _record_skipped(harness, chosen)
    results = harness.run_tests([test_id for test_id in chosen if test_id not in skipped])
    results |= skipped
    context.report(list(skipped.values()))
    _retry_failed(harness, results)

    conclusion = harness.trouble or _conclude(harness, chosen, results)
    add_crash_stacks(harness, results)
    return conclusion


def _record_skipped(harness: Harness, test_ids: list[str]) -> Results:
    skipped = {}
    for test_id in test_ids:
        reason = harness.explain_skip(test_id)
        if reason:
            skipped[test_id] = Test(harness.context.name, test_id, "skipped", 0, reason)
    return skipped


def _retry_failed(harness: Harness, results: Results) -> None:
    """Run the failed tests again as often as `retries` allows, and update their results.

    These are the tool's own results. A test that only an instrument has failed does not run again.
    """
    for attempt in range(2, harness.context.suite.retries + 2):
        failed = list(filter(harness.can_run_again, list_failed(results)))
        if not failed:
            return
        again = harness.run_again(failed)
        results |= merge_retry(results, failed, again, attempt)
        # Unchanged records too, since an instrument may have seen something in this attempt.
        harness.context.report([results[test_id] for test_id in again])


def merge_retry(before: Results, retried: list[str], again: Results, attempt: int) -> Results:
    """Return the records that a retry changes or adds.

    A test that passes on a retry is flaky. A failure that is new in the retry counts too, such as
    that of a ctest fixture which has run again with its tests.
    """
    retried_ids = set(retried)
    failed_again = set(list_failed(again))
    changed = {}
    for test_id, test in again.items():
        if test_id in retried_ids:
            changed[test_id] = _mark_if_flaky(before[test_id], test, attempt)
        elif test_id in failed_again or test_id not in before:
            changed[test_id] = test
    return changed


def _mark_if_flaky(first: Test, again: Test, attempt: int) -> Test:
    """Return the record of a test's first failure, as flaky if it has now passed."""
    if again.outcome not in PASSING_OUTCOMES:
        return first
    return replace(
        first,
        outcome="flaky",
        message=f"passed on attempt {attempt}, after: {first.message}",
        failure=UNCLASSIFIED,
        seconds=again.seconds,
        agreements=again.agreements,
    )


def _conclude(harness: Harness, chosen: list[str], results: Results) -> Conclusion:
    undone = [test_id for test_id in chosen if test_id not in results]
    if undone and harness.stops_at_failure:
        context = harness.context
        context.report([Test(context.name, test_id, "not_run", 0, _STOPPED) for test_id in undone])
    if undone:
        return harness.conclude_with_undone_tests(len(undone), results)
    return harness.conclude(results)
