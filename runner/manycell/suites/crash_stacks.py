"""Naming the native function and the line at which a test program has crashed.

The test runs once more for that, with a helper library that notes the stack. Had the helper been
there from the start, a test that looks at its signal handlers or its loaded libraries could have
got another verdict.
"""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from manycell.diagnosis.stacks import NativeStack, classify_crash, read_crash_notes, resolve_stack
from manycell.model.results import Test
from manycell.suites.harness import Harness, Results
from manycell.system.files import read_text

ALWAYS_RUN_AGAIN = 10
"""The number of a suite's crashed tests that run again for a stack, however long that takes."""
SECONDS_FOR_MORE = 60
"""Further crashed tests run again only until this time has passed since the first rerun began."""


def add_crash_stacks(harness: Harness, results: Results) -> None:
    """Rerun each crashed test to get its stack, and report it again. No outcome changes."""
    context = harness.context
    if harness.env is None or not context.crash_tools.reruns_tests:
        return
    if any(watch.reports_crashes for watch in context.watches):
        return
    crashed = [test for test in results.values() if _wants_stack(harness, test)]
    deadline = time.monotonic() + SECONDS_FOR_MORE
    for number, test in enumerate(crashed):
        if number >= ALWAYS_RUN_AGAIN and time.monotonic() > deadline:
            return
        with_stack = _crash_again(harness, test, harness.env)
        if with_stack:
            context.report([with_stack])


def _wants_stack(harness: Harness, test: Test) -> bool:
    if test.outcome != "crashed" or test.message.startswith("SIGKILL"):
        return False
    return harness.can_run_again(test.id) and not harness.context.selection.expects_failure(test)


def _crash_again(harness: Harness, test: Test, env: Mapping[str, str]) -> Test | None:
    """Run a test so that a crash leaves its stack, and return its record with that stack."""
    tools = harness.context.crash_tools
    runtime = harness.testbed.runtime
    folders = harness.testbed.folders
    notes = harness.context.folder / "crash-notes"
    notes.unlink(missing_ok=True)
    harness.testbed.launcher.log.add_line(f"{test.id} runs once more, to find where it crashes")
    stack_env = runtime.crashes.enable_stacks(env, runtime.loader, tools.build_helper, notes)
    output = harness.run_for_stack(test, stack_env)

    last_crash = read_text(notes).rpartition("crash ")[2] if notes.exists() else ""
    addresses = read_crash_notes(last_crash.splitlines(), folders.work, runtime)
    addresses += runtime.crashes.read_printed_stack(output, [folders.source, folders.build_tree])
    stack = resolve_stack(addresses, folders, tools.addr2line)
    if not stack:
        return None
    failure = classify_crash(test.failure, last_crash, addresses)
    return _attach_stack(replace(test, failure=failure), stack)


def _attach_stack(test: Test, stack: NativeStack) -> Test:
    # A failed assert has a location, and has said all that its message needs.
    message = test.message if test.location else f"{test.message} in {stack.function}"
    native_location = stack.location or test.native_location
    return replace(test, message=message, details=stack.listing, native_location=native_location)
