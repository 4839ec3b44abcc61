"""comparison.json, from which the summary and the page show what `manycell compare` has found."""

from collections.abc import Sequence

import msgspec

from manycell.model.comparison import COMPARISON_FORMAT, ComparisonReport
from manycell.report.folder import COMPARISON, ReportFolder
from manycell.system.errors import UsageError


def write_comparison(folder: ReportFolder, report: ComparisonReport) -> None:
    """Write comparison.json."""
    folder.write(COMPARISON, msgspec.json.encode(report) + b"\n")


def read_comparison(folder: ReportFolder) -> ComparisonReport | None:
    """Return the comparison that manycell has stored in a folder, if there is one."""
    file = folder.path / COMPARISON
    if not folder.owns(COMPARISON) or not file.is_file():
        return None
    try:
        report = msgspec.json.decode(file.read_bytes(), type=ComparisonReport)
    except msgspec.DecodeError as error:
        raise UsageError(f"{file} is damaged ({error}). Delete it, or compare again.") from None
    if report.format > COMPARISON_FORMAT:
        raise UsageError(f"{file} is from a newer manycell. Upgrade manycell.")
    return report


def merge_comparisons(reports: Sequence[ComparisonReport]) -> ComparisonReport:
    """Return the comparisons of several jobs as one."""
    merged = ComparisonReport(
        revision=" or ".join(dict.fromkeys(report.revision for report in reports)),
        commit=" or ".join(dict.fromkeys(report.commit for report in reports)),
        has_gaps=any(report.has_gaps for report in reports),
    )
    for report in reports:
        merged.comparisons += report.comparisons
        merged.notes += report.notes
        merged.problems += report.problems
        merged.identical += report.identical
    return merged
