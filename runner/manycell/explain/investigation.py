"""The experiments on one failure, in their order, and the finding that they give."""

import re
from pathlib import Path

from manycell.analysis import causes, grouping
from manycell.analysis.causes import Condition
from manycell.explain import locating
from manycell.explain.cells import (
    CellsByVerdict,
    find_conditions,
    find_passing_cell,
    get_cell,
    narrow_conditions,
)
from manycell.explain.locating import Explanation
from manycell.explain.reruns import rerun_subject
from manycell.explain.subject import FailedTestSubject, Subject, Trial
from manycell.model.failures import FailureKind
from manycell.model.results import Finding, Stage, Test
from manycell.system.files import read_text

_MAX_SOURCE_LINE_LENGTH = 300
_QUICK_CELL_SECONDS = 20
"""Once the line is known, more cells are tried for its reason only if a cell takes no longer."""
_MISSING_FILE = re.compile("No such file or directory|FileNotFoundError")
_HOST_CAUSES = {
    FailureKind.NO_GPU: "CUDA has found no usable driver or GPU on the host",
    FailureKind.RANDOM_ADDRESSES: "the sanitizer cannot start with the kernel's random addresses",
}
"""The kinds of failure that are their own explanation."""


def investigate_subject(subject: Subject, run_cells: CellsByVerdict) -> Finding:
    """Make the experiments on a failure, and return a finding that names no cells or tests yet."""
    host_cause = _HOST_CAUSES.get(subject.record.failure.kind)
    if host_cause:
        return _make_finding(subject, "explanation", host_cause)

    subject, trials = rerun_subject(subject, get_cell(run_cells.failing[0]))
    verdicts = {trial.verdict for trial in trials}
    if "unclear" in verdicts:
        return make_unexplained_finding(subject, "it could not be run again")
    if verdicts == {"passes"}:
        message = "flaky, or fixed since the run: it did not fail again"
        return _make_finding(subject, "flaky", message)
    if "passes" in verdicts:
        return _make_finding(subject, "flaky", "flaky: it fails only some of the time")

    baseline = trials[0]
    plain_cause = _explain_by_kind(subject.record)
    if plain_cause:
        return _make_explained_finding(subject, baseline, plain_cause)

    # Most of the time is kept for finding the line.
    with subject.lab.limit_time(subject.lab.seconds_left / 3):
        cells = find_passing_cell(subject, run_cells)
    explanation = _search_for_line(subject, baseline, cells)
    if explanation and explanation.lacks_reason:
        explanation = _add_reason(explanation, subject, baseline, cells)
    if explanation:
        return _make_explained_finding(subject, baseline, explanation)

    conditions = narrow_conditions(subject, cells)
    crash_location = _get_crash_location(subject.record)
    explanation = None if crash_location else _explain_without_line(subject, conditions)
    if explanation:
        return _make_explained_finding(subject, baseline, explanation)
    return _make_finding(subject, "unexplained", _describe_failed_search(subject, conditions))


def _make_explained_finding(subject: Subject, baseline: Trial, explanation: Explanation) -> Finding:
    source = _read_source_line(baseline.plan.matrix_folder, explanation.location)
    return _make_finding(subject, "explanation", explanation.message, explanation.location, source)


def make_unexplained_finding(subject: Subject, obstacle: str) -> Finding:
    """Return the finding for a subject whose experiments something has prevented."""
    return _make_finding(subject, "unexplained", f"no cause was found: {obstacle}")


def _make_finding(
    subject: Subject, kind: str, message: str, location: str = "", source: str = ""
) -> Finding:
    return Finding(
        cells=[],
        tests=[],
        message=message,
        kind=kind,
        location=location,
        source=source,
        evidence=list(subject.evidence),
    )


def _explain_by_kind(record: Stage | Test) -> Explanation | None:
    """Return the cause of a test's failure whose kind leaves nothing for experiments to find."""
    if not isinstance(record, Test):
        return None
    extension = record.failure.missing_extension
    if extension:
        message = f"the processor lacks {extension}, or at least this instruction of it"
        return Explanation(message, record.native_location)
    if record.failure.kind is FailureKind.MISALIGNED_ACCESS:
        message = "SIGBUS: the address lacks the alignment that its type needs"
        return Explanation(message, record.native_location)
    first_line = record.message.partition("\n")[0]
    if record.failure.kind is FailureKind.KERNEL_FAULT:
        return Explanation(first_line, record.native_location)
    if record.failure.kind is FailureKind.ENVIRONMENT and _MISSING_FILE.search(first_line):
        return Explanation(f"a file is missing: {first_line.removeprefix('Failed: ')}")
    return None


def _search_for_line(
    subject: Subject, baseline: Trial, cells: CellsByVerdict
) -> Explanation | None:
    if isinstance(baseline.record, Stage):
        return _explain_failed_stage(baseline.record)
    if isinstance(subject, FailedTestSubject) and locating.can_locate_cause(baseline):
        return locating.locate_cause(subject, baseline, cells)
    return None


def _add_reason(
    explanation: Explanation, subject: Subject, baseline: Trial, cells: CellsByVerdict
) -> Explanation:
    """Return an explanation with what sets the failing cells apart, if one thing does."""
    conditions = find_conditions(subject, cells)
    on_trait = [condition for condition in conditions if condition[0].subject == explanation.trait]
    if on_trait:
        conditions = on_trait
    elif baseline.cell_result.seconds < _QUICK_CELL_SECONDS:
        conditions = narrow_conditions(subject, cells)
    if len(conditions) != 1:
        return explanation
    reason = causes.format_conditions(conditions)
    return explanation._replace(message=f"{explanation.message}: {reason}")


def _get_crash_location(record: Stage | Test) -> str:
    """Return the line at which a test has crashed, unless an `assert` has ended it."""
    if isinstance(record, Test) and locating.has_crashed_without_abort(record):
        return record.native_location
    return ""


def _explain_failed_stage(stage: Stage) -> Explanation | None:
    """Return the error of the compiler or the linker, if that has named a line itself."""
    if not stage.location or stage.failure.kind is FailureKind.OTHER:
        return None
    first_line = stage.message.partition("\n")[0]
    error = first_line.rpartition(f"{stage.location}: ")[2]
    return Explanation(message=error, location=stage.location)


def _explain_without_line(subject: Subject, conditions: list[Condition]) -> Explanation | None:
    """Return an explanation from where the failure occurs: in which cells, or with which tests."""
    # Naming the cells helps only for a wrong value, and not for a failure such as a missing file.
    if len(conditions) == 1 and grouping.may_be_wrong_value(subject.record):
        condition = causes.format_conditions(conditions)
        return Explanation(message=f"fails exactly where {condition}; no line was found")
    if isinstance(subject, FailedTestSubject) and subject.needs_whole_suite:
        message = "it fails only beside other tests of its suite; no line was found"
        return Explanation(message=message)
    return None


def _describe_failed_search(subject: Subject, conditions: list[Condition]) -> str:
    message = "no cause was found"
    if not subject.lab.has_time:
        message += " in the time"
    crash_location = _get_crash_location(subject.record)
    if crash_location:
        message += f"; it crashes at {crash_location}, but the fault may lie anywhere before that"
    if conditions:
        message += f"; it fails where {causes.format_conditions(conditions)}"
    return message


def _read_source_line(root: Path, location: str) -> str:
    """Return the text at a FILE:LINE, or "" if there is no such line."""
    file, _, line_number = location.rpartition(":")
    try:
        lines = read_text(root / file).split("\n")
        line = lines[int(line_number) - 1]
    except (OSError, IndexError, ValueError):
        return ""
    return line.strip()[:_MAX_SOURCE_LINE_LENGTH]
