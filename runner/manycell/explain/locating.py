"""The experiments that look for a line of native code, and which of their answers to believe."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from manycell.analysis import causes, grouping
from manycell.driver.installation import is_driver_available
from manycell.driver.log import read_compilations
from manycell.explain import flags, sanitizer, tracing
from manycell.explain.cells import CellComparison, get_cell
from manycell.explain.flags import FixingFlag
from manycell.explain.subject import FailedTestSubject, Trial
from manycell.explain.traces.wording import Divergence
from manycell.instruments.flags.changes import ALIASING
from manycell.model.failures import NOT_STARTED_KINDS
from manycell.model.results import Test
from manycell.workspace import file_kinds

# Matches a sanitizer's message such as "heap-buffer-overflow" or "index 4 out of bounds".
_MEMORY_ERROR = re.compile("buffer|use-after|free|bounds")


class Explanation(NamedTuple):
    """The cause of a failure, in words for the user."""

    message: str
    location: str = ""
    """FILE:LINE, if one was found."""


def can_locate_cause(baseline: Trial) -> bool:
    """Return whether the cell's own code has run in a trial, and can be built in other ways."""
    test = baseline.record
    if not isinstance(test, Test) or test.failure.kind in NOT_STARTED_KINDS:
        return False
    if baseline.plan.options.wheels:
        return False
    # In a trial, a test whose failure is a disagreement with other cells has "passed".
    is_suspect = grouping.may_be_wrong_value(test) or test.outcome in (
        "timeout",
        "crashed",
        "passed",
    )
    return is_suspect and is_driver_available()


def locate_cause(
    subject: FailedTestSubject, baseline: Trial, comparison: CellComparison
) -> Explanation | None:
    """Try flags, traces and sanitizers on a test, and return the most precise of their answers.

    `baseline` is a trial in which the test has failed again.
    """
    test = subject.test
    if sanitizer.has_sanitizer_report(test):
        return Explanation(message=_format_headline(test), location=test.native_location)
    if not read_compilations(baseline.plan.work):
        subject.add_evidence("the cell compiles no C or C++, so no flag and no trace can tell more")
        return None

    with subject.lab.limit_time(subject.lab.seconds_left / 2):
        fix = flags.find_fixing_flag(subject, baseline, comparison.cells.passing)

    divergence = _trace_test(subject, baseline, comparison, fix)
    if divergence and (divergence.is_callers_fault or divergence.location):
        location = test.location if divergence.is_callers_fault else divergence.location
        message = _describe_divergence(divergence, comparison, fix)
        return Explanation(message=message, location=location)

    report = sanitizer.find_sanitizer_report(subject, baseline.plan.cell)
    if report and _is_report_the_cause(subject, report, comparison, fix):
        return _explain_by_report(report, fix)
    if fix:
        return _explain_by_flag(fix)
    if divergence:
        return Explanation(message=_describe_divergence(divergence, comparison, fix))
    if _has_crashed_without_abort(test) and test.native_location:
        return _explain_by_crash(test, comparison)
    return None


def _trace_test(
    subject: FailedTestSubject, baseline: Trial, comparison: CellComparison, fix: FixingFlag | None
) -> Divergence | None:
    """Trace the failing cell, and compare it with the nearest build in which the test passes."""
    cell = baseline.plan.cell
    precision = fix.change.precision if fix else ""
    failing = tracing.plan_traced_build(subject, cell, precision=precision)
    if fix and fix.change is ALIASING:
        return tracing.trace_aliasing_violation(subject, failing, fix.file)

    if fix and precision:
        # A traced build that imitates no extra precision computes what the flag would give.
        strict = tracing.plan_traced_build(subject, cell)
        passing = replace(strict, name=f"{cell.id} with {fix.change}")
    elif comparison.cells.passing:
        nearest = comparison.cells.passing_nearest_first[0]
        passing = tracing.plan_traced_build(subject, get_cell(nearest))
    elif fix and not fix.change.undefined:
        passing = tracing.plan_traced_build(subject, cell, flags=fix.change.flags)
    else:
        subject.add_evidence(
            "it passes in no known cell, so there is nothing to compare a trace with"
        )
        return None
    return tracing.compare_traced_builds(subject, failing, passing)


def _describe_divergence(
    divergence: Divergence, comparison: CellComparison, fix: FixingFlag | None
) -> str:
    """Return what differs between two traces, and the best known reason for that."""
    if divergence.explanation:
        return f"{divergence.summary}: {divergence.explanation}"
    if fix:
        return f"{divergence.summary}: {fix.change.meaning}"
    conditions_on_trait = [
        condition for condition in comparison.conditions if condition[0].subject == divergence.trait
    ]
    conditions = conditions_on_trait or comparison.conditions
    if len(conditions) == 1:
        return f"{divergence.summary}: {causes.format_conditions(conditions)}"
    return divergence.summary


def _is_report_the_cause(
    subject: FailedTestSubject, report: Test, comparison: CellComparison, fix: FixingFlag | None
) -> bool:
    """Return whether there is reason to blame a failure on what a sanitizer has reported.

    Most projects have some undefined behaviour that does no harm.
    """
    if fix:
        return _would_flag_hide_report(fix, report)
    if _has_crashed_without_abort(subject.test):
        is_same_line = report.native_location == subject.test.native_location
        return is_same_line or bool(_MEMORY_ERROR.search(report.message))
    if not comparison.cells.passing:
        return False
    nearest = comparison.cells.passing_nearest_first[0]
    return sanitizer.is_free_of_report(subject, get_cell(nearest), report)


def _would_flag_hide_report(fix: FixingFlag, report: Test) -> bool:
    """Return whether a report is of what a flag makes harmless, in the file that needs the flag."""
    pattern = fix.change.undefined
    if not pattern or not re.search(pattern, report.message):
        return False
    reported_file = report.native_location.rpartition(":")[0]
    # A header's code is compiled into the file that needs the flag.
    return not fix.file or fix.file == reported_file or file_kinds.is_header(reported_file)


def _has_crashed_without_abort(test: Test) -> bool:
    # A failed assert aborts. That is where a wrong value is noticed, and seldom where it is made.
    return test.outcome == "crashed" and test.failure.subject != "SIGABRT"


def _explain_by_report(report: Test, fix: FixingFlag | None) -> Explanation:
    message = _format_headline(report)
    if fix:
        message += f"; it passes with {fix.change}"
    return Explanation(message=message, location=report.native_location)


def _explain_by_flag(fix: FixingFlag) -> Explanation:
    message = f"passes with {fix.change}"
    if fix.file:
        message += f" on {fix.file}"
    return Explanation(message=f"{message}: {fix.change.meaning}")


def _explain_by_crash(test: Test, comparison: CellComparison) -> Explanation:
    message = "it crashes here"
    if len(comparison.conditions) == 1:
        message += f" where {causes.format_conditions(comparison.conditions)}"
    message += f": {_format_headline(test)}"
    return Explanation(message=message, location=test.native_location)


def _format_headline(test: Test) -> str:
    """Return the first line of a test's message, without the location at its end."""
    first_line = test.message.partition("\n")[0]
    return first_line.removesuffix(f" ({test.native_location})")
