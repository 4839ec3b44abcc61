"""The experiments on one failure, in their order, and the finding that they give."""

from pathlib import Path

from manycell.analysis import causes, grouping
from manycell.explain import locating
from manycell.explain.cells import CellComparison, CellsByVerdict, compare_cells, get_cell
from manycell.explain.locating import Explanation
from manycell.explain.reruns import rerun_subject
from manycell.explain.subject import FailedTestSubject, Subject, Trial
from manycell.model.failures import FailureKind
from manycell.model.results import Finding, Stage
from manycell.system.files import read_text

_MAX_SOURCE_LINE_LENGTH = 300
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

    # Most of the time is kept for finding the line.
    with subject.lab.limit_time(subject.lab.seconds_left / 3):
        comparison = compare_cells(subject, run_cells)
    baseline = trials[0]
    explanation = _search_for_line(subject, baseline, comparison)
    if not explanation:
        explanation = _explain_without_line(subject, comparison)
    if not explanation:
        return _make_finding(subject, "unexplained", _describe_failed_search(subject, comparison))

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


def _search_for_line(
    subject: Subject, baseline: Trial, comparison: CellComparison
) -> Explanation | None:
    if isinstance(baseline.record, Stage):
        return _explain_failed_stage(baseline.record)
    if isinstance(subject, FailedTestSubject) and locating.can_locate_cause(baseline):
        return locating.locate_cause(subject, baseline, comparison)
    return None


def _explain_failed_stage(stage: Stage) -> Explanation | None:
    """Return the error of the compiler or the linker, if that has named a line itself."""
    if not stage.location:
        return None
    first_line = stage.message.partition("\n")[0]
    error = first_line.rpartition(f"{stage.location}: ")[2]
    return Explanation(message=error, location=stage.location)


def _explain_without_line(subject: Subject, comparison: CellComparison) -> Explanation | None:
    """Return an explanation from where the failure occurs: in which cells, or with which tests."""
    # Naming the cells helps only for a wrong value, and not for a failure such as a missing file.
    if len(comparison.conditions) == 1 and grouping.may_be_wrong_value(subject.record):
        condition = causes.format_conditions(comparison.conditions)
        return Explanation(message=f"fails exactly where {condition}; no line was found")
    if isinstance(subject, FailedTestSubject) and subject.needs_whole_suite:
        message = "it fails only beside other tests of its suite; no line was found"
        return Explanation(message=message)
    return None


def _describe_failed_search(subject: Subject, comparison: CellComparison) -> str:
    message = "no cause was found"
    if not subject.lab.has_time:
        message += " in the time"
    if comparison.conditions:
        message += f"; it fails where {causes.format_conditions(comparison.conditions)}"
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
