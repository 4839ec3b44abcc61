"""The experiments that look for a line of native code, and which of their answers to believe."""

import re
from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from manycell.analysis import grouping
from manycell.analysis.warnings import may_change_result
from manycell.axes import CPU, LIBC
from manycell.driver.installation import is_driver_available
from manycell.driver.log import read_compilations
from manycell.explain import flags, sanitizer, tracing
from manycell.explain.cells import CellsByVerdict, get_cell, list_cells_to_compare
from manycell.explain.flags import FixingFlag
from manycell.explain.subject import FailedTestSubject, Trial
from manycell.explain.traces.wording import Divergence
from manycell.explain.tracing import TraceComparison
from manycell.instruments.flags.changes import ALIASING, asks_for_fast_math
from manycell.model.failures import NOT_STARTED_KINDS
from manycell.model.results import CompilerWarning, Test
from manycell.workspace import file_kinds

# Matches a sanitizer's message such as "heap-buffer-overflow" or "index 4 out of bounds".
_MEMORY_ERROR = re.compile("buffer|use-after|free|bounds")


class Explanation(NamedTuple):
    """The cause of a failure, in words for the user."""

    message: str
    location: str = ""
    """FILE:LINE, if one was found."""
    lacks_reason: bool = False
    """Whether it says only what differs, and the cells have to tell why."""
    trait: str = ""
    """The trait of the cells that would be that reason, such as "byte order"."""


def can_locate_cause(baseline: Trial) -> bool:
    """Return whether the cell's own code has run in a trial, and can be built in other ways."""
    test = baseline.record
    if not isinstance(test, Test) or test.failure.kind in NOT_STARTED_KINDS:
        return False
    if baseline.plan.options.wheels:
        return False
    # In a trial, a test whose failure is a disagreement with other cells has "passed".
    has_suspect_outcome = test.outcome in ("timeout", "crashed", "passed")
    is_suspect = has_suspect_outcome or grouping.may_be_wrong_value(test)
    return is_suspect and is_driver_available()


def locate_cause(
    subject: FailedTestSubject, baseline: Trial, cells: CellsByVerdict
) -> Explanation | None:
    """Try traces, flags and sanitizers on a test, and return the most precise of their answers.

    `baseline` is a trial in which the test has failed again.
    """
    test = subject.test
    if sanitizer.has_sanitizer_report(test):
        return Explanation(message=_format_headline(test), location=test.native_location)
    if not read_compilations(baseline.plan.work):
        subject.add_evidence("the cell compiles no C or C++, so no flag and no trace can tell more")
        return None

    fix, comparison = _trace_and_try_flags(subject, baseline, cells)
    divergence = comparison.divergence
    if divergence and divergence.has_line:
        location = test.location if divergence.is_callers_fault else divergence.location
        return _explain_by_divergence(divergence, fix)._replace(location=location)

    warnings = _list_telling_warnings(subject, cells, comparison.lines_run)
    report = sanitizer.find_sanitizer_report(subject, baseline.plan.cell)
    if report and _is_report_the_cause(subject, report, cells, fix):
        return _explain_by_report(report, fix)
    if fix:
        return _explain_by_flag(fix, warnings)
    if divergence:
        return _explain_by_divergence(divergence, fix)
    return None


def _trace_and_try_flags(
    subject: FailedTestSubject, baseline: Trial, cells: CellsByVerdict
) -> tuple[FixingFlag | None, TraceComparison]:
    """Make the likelier of the two experiments, and the other one unless that has settled it."""

    def try_flags(idle_sources: Collection[str] = ()) -> FixingFlag | None:
        with subject.lab.limit_time(subject.lab.seconds_left * 2 / 3):
            return flags.find_fixing_flag(subject, baseline, cells.passing, idle_sources)

    comparison = TraceComparison()
    if _does_evidence_suggest_flags(baseline, cells):
        fix = try_flags()
        if not fix or not _has_own_kind_of_trace(fix):
            comparison = _compare_with_passing_cells(subject, baseline, cells)
    else:
        comparison = _compare_with_passing_cells(subject, baseline, cells)
        divergence = comparison.divergence
        is_settled = divergence and divergence.has_line and not divergence.is_rounding
        fix = None if is_settled else try_flags(comparison.idle_sources)
    if not fix:
        return None, comparison

    # A traced build is unoptimised, so a flag for the optimiser would change nothing in it.
    has_line = comparison.divergence and comparison.divergence.has_line
    if _has_own_kind_of_trace(fix) or not (has_line or fix.change.undefined):
        divergence = _trace_with_flag(subject, baseline, fix) or comparison.divergence
        comparison = comparison._replace(divergence=divergence)
    return fix, comparison


def _does_evidence_suggest_flags(baseline: Trial, cells: CellsByVerdict) -> bool:
    """Return whether the optimiser is a likelier cause than the target. A trace turns it off."""
    if not cells.passing or asks_for_fast_math(flags.collect_given_flags(baseline.plan)):
        return True
    failing = baseline.plan.cell
    passing = get_cell(cells.passing_nearest_first[0])
    has_same_machine = all(failing[axis] == passing[axis] for axis in (CPU, LIBC))
    return has_same_machine and failing.platform == passing.platform


def _has_own_kind_of_trace(fix: FixingFlag) -> bool:
    """Return whether a flag turns off what no comparison with a passing cell would show."""
    return fix.change is ALIASING or bool(fix.change.precision)


def _trace_with_flag(
    subject: FailedTestSubject, baseline: Trial, fix: FixingFlag
) -> Divergence | None:
    """Trace the failing cell, and look for what a flag changes in it."""
    cell = baseline.plan.cell
    failing = tracing.plan_traced_build(subject, cell, precision=fix.change.precision)
    if fix.change is ALIASING:
        return tracing.trace_aliasing_violation(subject, failing, fix.file)
    if fix.change.precision:
        # A traced build that imitates no extra precision computes what the flag would give.
        strict = tracing.plan_traced_build(subject, cell)
        passing = replace(strict, name=f"{cell.id} with {fix.change}")
    else:
        passing = tracing.plan_traced_build(subject, cell, flags=fix.change.flags)
    divergence = tracing.compare_traced_builds(subject, failing, passing).divergence
    # The two builds differ in nothing but the flag, so that is the reason.
    return divergence._replace(explanation="") if divergence else None


def _compare_with_passing_cells(
    subject: FailedTestSubject, baseline: Trial, cells: CellsByVerdict
) -> TraceComparison:
    """Compare the failing cell's trace with that of the nearest cell that runs the same code."""
    if not cells.passing:
        subject.add_evidence(
            "it passes in no known cell, so there is nothing to compare a trace with"
        )
        return TraceComparison()
    failing = tracing.plan_traced_build(subject, baseline.plan.cell)
    comparison = TraceComparison()
    for cell in list_cells_to_compare(cells):
        passing = tracing.plan_traced_build(subject, cell)
        comparison = tracing.compare_traced_builds(subject, failing, passing)
        if not comparison.needs_other_cell or not subject.lab.has_time:
            break
    return comparison


def _explain_by_divergence(divergence: Divergence, fix: FixingFlag | None) -> Explanation:
    """Return what differs between two traces, and the best known reason for that."""
    if divergence.explanation:
        return Explanation(f"{divergence.summary}: {divergence.explanation}")
    if fix:
        return Explanation(f"{divergence.summary}: {fix.change.meaning}")
    return Explanation(divergence.summary, lacks_reason=True, trait=divergence.trait)


def _is_report_the_cause(
    subject: FailedTestSubject, report: Test, cells: CellsByVerdict, fix: FixingFlag | None
) -> bool:
    """Return whether there is reason to blame a failure on what a sanitizer has reported.

    Most projects have some undefined behaviour that does no harm.
    """
    if fix:
        return _would_flag_hide_report(fix, report)
    if has_crashed_without_abort(subject.test):
        # A null pointer that is used where the test crashes is the crash itself, and no cause.
        is_same_line = report.native_location == subject.test.native_location
        is_the_crash = "null pointer" in report.message
        return (is_same_line and not is_the_crash) or bool(_MEMORY_ERROR.search(report.message))
    if not cells.passing:
        return False
    return sanitizer.is_free_of_report(subject, get_cell(cells.passing_nearest_first[0]), report)


def _would_flag_hide_report(fix: FixingFlag, report: Test) -> bool:
    """Return whether a report is of what a flag makes harmless, in the file that needs the flag."""
    pattern = fix.change.undefined
    if not pattern or not re.search(pattern, report.message):
        return False
    reported_file = report.native_location.rpartition(":")[0]
    # A header's code is compiled into the file that needs the flag.
    return not fix.file or fix.file == reported_file or file_kinds.is_header(reported_file)


def has_crashed_without_abort(test: Test) -> bool:
    """Return whether a test has crashed, and not at a check that has noticed a wrong value."""
    return test.outcome == "crashed" and test.failure.subject != "SIGABRT"


def _explain_by_report(report: Test, fix: FixingFlag | None) -> Explanation:
    message = _format_headline(report)
    if fix:
        message += f"; it passes with {fix.change}"
    return Explanation(message=message, location=report.native_location)


def _list_telling_warnings(
    subject: FailedTestSubject, cells: CellsByVerdict, lines_run: Collection[str]
) -> list[CompilerWarning]:
    """Return the warnings that no passing cell gives, at lines which the test runs."""
    harmless_locations: set[str] = set()
    for cell_result in cells.passing:
        harmless_locations.update(warning.location for warning in cell_result.warnings)
    failing = cells.failing[0]
    warnings = []
    for warning in filter(may_change_result, failing.warnings):
        if warning.location in lines_run and warning.location not in harmless_locations:
            warnings.append(warning)
            subject.add_evidence(
                f"it runs {warning.location}, where only {failing.id} warns: {warning.message}"
            )
    return warnings


def _explain_by_flag(fix: FixingFlag, warnings: list[CompilerWarning]) -> Explanation:
    """Return the flag and its file, or the one line of that file that only this cell warns of."""
    in_file = [warning for warning in warnings if warning.location.startswith(f"{fix.file}:")]
    if len({warning.location for warning in in_file}) == 1:
        message = f"only this cell warns: {in_file[0].message}; it passes with {fix.change}"
        return Explanation(message=message, location=in_file[0].location)
    message = f"passes with {fix.change}"
    if fix.file:
        message += f" on {fix.file}"
    return Explanation(message=f"{message}: {fix.change.meaning}")


def _format_headline(test: Test) -> str:
    """Return the first line of a test's message, without the location at its end."""
    first_line = test.message.partition("\n")[0]
    return first_line.removesuffix(f" ({test.native_location})")
