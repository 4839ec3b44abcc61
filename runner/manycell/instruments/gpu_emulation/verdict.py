"""What a test's record becomes once the emulator has reported on it."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from manycell.diagnosis.stacks import ProjectCode
from manycell.diagnosis.symbols import StackFrame
from manycell.instruments.gpu_emulation.reports import EmulatorReport, TitledStack
from manycell.model.failures import UNCLASSIFIED, Failure, FailureKind
from manycell.model.results import FAILING_OUTCOMES, Test
from manycell.suites.watch import EARLIER_FAILURE
from manycell.system.process.output import make_printable

MOST_REPORTS = 5
"""The most distinct reports that a test's details keep."""
_LONGEST_FUNCTION = 100
# The lines that show a failed check, by the framework that prints them.
_FAILED_CHECKS = {
    "pytest": rf"(?<={EARLIER_FAILURE}).*",
    "GoogleTest": r"^.+:\d+: Failure$",
    "Catch2": r"^.+:\d+: FAILED:",
    "doctest": r"^.+:\d+: (?:FATAL )?ERROR: [A-Z_]+\(.*",
    "Boost.Test": r'^.+\(\d+\): (?:fatal )?error: in ".*',
    "Unity": r"^.+:\d+:\w+:FAIL\b.*",
    "TAP": r"^not ok\b(?!.*# *(?i:todo)).*",
}
_FAILED_CHECK = re.compile("|".join(_FAILED_CHECKS.values()), re.MULTILINE)


def fail_test(test: Test, reports: Sequence[EmulatorReport], project: ProjectCode) -> Test:
    """Return a test as failed by some reports, of which the first gives the message."""
    first = reports[0]
    return replace(
        add_reports(test, reports, project),
        outcome="crashed" if test.outcome == "crashed" else "failed",
        message=summarise_report(first, project),
        failure=Failure(FailureKind.KERNEL_FAULT, first.kind),
    )


def add_reports(test: Test, reports: Sequence[EmulatorReport], project: ProjectCode) -> Test:
    """Return a test with some reports in its details, and with the first one's line."""
    distinct_texts = dict.fromkeys(_format_report(report, project) for report in reports)
    texts = list(distinct_texts)[:MOST_REPORTS]
    if test.details:
        texts.append(test.details)
    elif test.outcome in FAILING_OUTCOMES and test.message:
        texts.append(test.message)
    location = _find_own_frame(reports[0].stacks[:1], project)[1] if reports else ""
    details = make_printable("\n\n".join(texts))
    return replace(test, details=details, native_location=location or test.native_location)


def judge_unfinished_test(test: Test, lack: str) -> Test:
    """Return a test that a lack of the emulator has ended. It is skipped, unless it had failed."""
    failed_check = _FAILED_CHECK.search(f"{test.output}\n{test.details}")
    if failed_check:
        message = make_printable(f"{failed_check[0].strip()}; the test then ended, since {lack}")
        return replace(test, outcome="failed", message=message, failure=UNCLASSIFIED)
    return Test(
        test.suite, test.id, "skipped", test.seconds, make_printable(lack), output=test.output
    )


def summarise_report(report: EmulatorReport, project: ProjectCode) -> str:
    """Return a report as one line, which starts with its function and its line in the project."""
    frame, location = _find_own_frame(report.stacks[:1], project)
    message = report.message
    if frame:
        message = f"{_name_function(frame)} ({location}): {message}"
    for stack in report.stacks[1:]:
        _, other_location = _find_own_frame([stack], project)
        if other_location:
            message += f"; {stack.title} at {other_location}"
    return make_printable(message)


def _find_own_frame(
    stacks: Sequence[TitledStack], project: ProjectCode
) -> tuple[StackFrame | None, str]:
    """Return the innermost frame that is in the project's sources, and its FILE:LINE."""
    for stack in stacks:
        for frame in stack.frames:
            location = project.locate(frame)
            if location:
                return frame, location
    return None, ""


def _name_function(frame: StackFrame) -> str:
    """Return a function's name without its parameters, which in CUB's take many lines."""
    name = frame.function.removeprefix("void ").replace("(anonymous namespace)::", "")
    return name.partition("(")[0][:_LONGEST_FUNCTION]


def _format_report(report: EmulatorReport, project: ProjectCode) -> str:
    lines = [report.message]
    for stack in report.stacks:
        if stack.title:
            lines.append(f"{stack.title}:")
        for frame in stack.frames:
            if frame.line:
                place = project.locate(frame) or f"{frame.file}:{frame.line}"
                lines.append(f"    in {_name_function(frame)} ({place})")
    return "\n".join(lines)
