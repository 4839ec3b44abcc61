"""What a test's record becomes once a sanitizer has reported on it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from manycell.diagnosis.symptoms import HOST_SYMPTOMS, classify_texts
from manycell.instruments.sanitizers.blame import Blame
from manycell.instruments.sanitizers.reports import LEAK, SIGNAL, TROUBLE, SanitizerReport
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import FAILING_OUTCOMES, Test
from manycell.system.process.output import make_printable, shorten_middle

MOST_REPORTS = 5
"""The most distinct reports that a test's details keep."""
_LONGEST_REPORT = 8000
# The lowest rank gives the test its message. Any other kind is an error in the code, of rank 0.
_RANK = {LEAK: 1, SIGNAL: 2, TROUBLE: 3}


class ReportSummary(NamedTuple):
    """A report in one line."""

    message: str
    location: str
    """FILE:LINE of its innermost frame in the project, if it has one."""


def apply_reports(test: Test, reports: Sequence[SanitizerReport], blame: Blame) -> Test:
    """Return a test as failed by its reports, or the same record if none of them counts."""
    # A signal alone fails nothing: a test may make a child crash on purpose.
    counting = [
        report for report in reports if report.kind != SIGNAL or test.outcome in FAILING_OUTCOMES
    ]
    if not counting or test.outcome == "not_run":
        return test
    counting.sort(key=_rank_report)
    first = counting[0]
    summary = summarise_report(first, blame)
    test = replace(
        test,
        details=_join_details(test, counting, blame),
        native_location=summary.location or test.native_location,
    )

    if first.kind == TROUBLE:
        message = f"{first.tool} could not work: {make_printable(first.headline)}"
        failure = classify_texts(
            first.headline, otherwise=Failure(FailureKind.SANITIZER), symptoms=HOST_SYMPTOMS
        )
        return replace(test, outcome="error", message=message, failure=failure)
    if test.outcome == "timeout":
        return test
    if first.kind == SIGNAL:
        return _mark_crashed(test, first, summary)
    has_died_of_signal = test.outcome == "crashed" and test.failure.subject.startswith("SIG")
    return replace(
        test,
        outcome="crashed" if has_died_of_signal else "failed",
        message=summary.message,
        failure=Failure(FailureKind.SANITIZER, first.kind),
    )


def summarise_report(report: SanitizerReport, blame: Blame) -> ReportSummary:
    """Return a report as a line such as "UBSan: shift exponent 40 ... in hash (src/a.c:12)"."""
    message = f"{report.tool}: {report.headline}"
    frames = blame.list_project_frames(report)
    if not frames:
        return ReportSummary(make_printable(message), "")
    frame = next(filter(blame.project.locate, frames), frames[0])
    location = blame.project.locate(frame)
    if frame.function:
        message += f" in {frame.function}"
    if location:
        message += f" ({location})"
    return ReportSummary(make_printable(message), location)


def _rank_report(report: SanitizerReport) -> tuple[int, bool]:
    # If both report the same bad access, ASan's report says more than UBSan's.
    return _RANK.get(report.kind, 0), report.tool == "UBSan"


def _join_details(test: Test, reports: Sequence[SanitizerReport], blame: Blame) -> str:
    """Return the texts of the first distinct reports, and then how the test itself has failed."""
    distinct: dict[ReportSummary, str] = {}
    for report in reports:
        distinct.setdefault(summarise_report(report, blame), report.text.strip())
    texts = [shorten_middle(text, _LONGEST_REPORT) for text in distinct.values()][:MOST_REPORTS]
    if test.details:
        texts.append(test.details)
    elif test.outcome in FAILING_OUTCOMES and test.message:
        texts.append(test.message)
    return make_printable("\n\n".join(texts))


def _mark_crashed(test: Test, report: SanitizerReport, summary: ReportSummary) -> Test:
    """Return a failed test as crashed. The sanitizer has caught the signal, and exited."""
    if test.outcome == "crashed":
        return test
    signal = "SIGSEGV" if report.headline == "stack-overflow" else f"SIG{report.headline}"
    message = f"{signal}: {summary.message}"
    return replace(
        test, outcome="crashed", message=message, failure=Failure(FailureKind.CRASH, signal)
    )
