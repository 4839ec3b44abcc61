"""A test's record, once a sanitizer has reported on it."""

from collections.abc import Sequence

from msgspec.structs import replace

from manycell.model.failures import Failure, Kind
from manycell.model.results import BAD, Test
from manycell.suites.sanitizers.places import OwnCode
from manycell.suites.sanitizers.reports import LEAK, SIGNAL, TROUBLE, SanitizerReport
from manycell.system.process.output import printable, shorten

MOST_REPORTS = 5
_LAST = {LEAK: 1, SIGNAL: 2, TROUBLE: 3}


def summary(report: SanitizerReport, own: OwnCode) -> tuple[str, str]:
    """One line, and the innermost place in the project."""
    frames = own.frames(report)
    frame = next(filter(own.place, frames), next(iter(frames), None))
    place, function = (own.place(frame), frame.function) if frame else ("", "")
    where = f" in {function}" * bool(function) + f" ({place})" * bool(place)
    return printable(f"{report.tool}: {report.words}{where}"), place


def with_reports(test: Test, reports: Sequence[SanitizerReport], own: OwnCode) -> Test:
    """A signal alone fails nothing: a test may make a child crash on purpose."""
    reports = [each for each in reports if each.kind != SIGNAL or test.outcome in BAD]
    if not reports or test.outcome == "not_run":
        return test
    # Of one bad access ASan says more than UBSan.
    reports.sort(key=lambda report: (_LAST.get(report.kind, 0), report.tool == "UBSan"))
    first = reports[0]
    distinct = {summary(each, own): each for each in reversed(reports)}
    texts = [shorten(each.text.strip(), 8000) for each in reversed(distinct.values())]
    earlier = test.details or (test.message if test.outcome in BAD else "")
    details = printable("\n\n".join(filter(None, [*texts[:MOST_REPORTS], earlier])))
    message, place = summary(first, own)
    test = replace(test, details=details, native_location=place or test.native_location)
    if first.kind == TROUBLE:
        message = f"{first.tool} could not work: {printable(first.words)}"
        return replace(test, outcome="error", message=message, failure=Failure(Kind.SANITIZER))
    if test.outcome == "timeout" or (first.kind == SIGNAL and test.outcome == "crashed"):
        return test
    if first.kind == SIGNAL:
        name = "SIGSEGV" if first.words == "stack-overflow" else f"SIG{first.words}"
        failure = Failure(Kind.CRASH, name)
        message = f"{name}: {message}"
        return replace(test, outcome="crashed", message=message, failure=failure)
    by_signal = test.outcome == "crashed" and test.failure.subject.startswith("SIG")
    outcome = test.outcome if by_signal else "failed"
    return replace(
        test, outcome=outcome, message=message, failure=Failure(Kind.SANITIZER, first.kind)
    )
