"""The writing of results.json, and of every report file that is derived from it."""

from collections.abc import Sequence

from manycell.model.history import History, condense_run
from manycell.model.results import Run
from manycell.report import html, junit, markdown, timings
from manycell.report.comparison_file import read_comparison
from manycell.report.contents import Contents, build_contents
from manycell.report.failures import FailureEntry
from manycell.report.folder import ReportFolder

SUMMARY = "summary.md"


def write_reports(
    run: Run, folder: ReportFolder, keep_history: int, earlier_results: Sequence[Run] = ()
) -> Contents:
    """Write all reports of a run, and add it to a history of `keep_history` runs.

    The earlier results go into the page, and into none of the files that programs read.
    """
    folder.save(run)
    contents = write_pages(run, folder, earlier_results)
    write_junit(run, folder, contents.failure_entries, per_cell=True)
    folder.write("timings.json", timings.encode_timings(run))
    folder.write("benchmarks.json", timings.encode_github_benchmarks(run))
    History(folder.path).add_run(run, condense_run(run), keep_history)
    return contents


def write_pages(run: Run, folder: ReportFolder, earlier_results: Sequence[Run]) -> Contents:
    """Write the summary and the page, with the folder's comparison if it has one."""
    past_runs = list(History(folder.path).read_other_runs(run))
    contents = build_contents(run, past_runs, earlier_results, read_comparison(folder))
    folder.write(SUMMARY, markdown.format_markdown_summary(contents))
    folder.write("index.html", html.build_page(contents, folder.path))
    return contents


def write_junit(
    run: Run, folder: ReportFolder, failed: Sequence[FailureEntry], *, per_cell: bool
) -> None:
    """Write the run's junit.xml. If `per_cell` is true, also write one for each cell."""
    entries_by_key = {entry.failure.key: entry for entry in failed}
    cell_xmls = [junit.format_cell_xml(cell_result, entries_by_key) for cell_result in run.cells]
    folder.write("junit.xml", junit.format_junit_document(cell_xmls))
    if per_cell:
        for cell_result, cell_xml in zip(run.cells, cell_xmls, strict=True):
            document = junit.format_junit_document([cell_xml])
            folder.write(f"cells/{cell_result.id}/junit.xml", document)
