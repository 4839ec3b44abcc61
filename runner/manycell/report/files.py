"""Writing everything that is derived from results.json."""

from collections.abc import Sequence

import msgspec

from manycell.analysis import trends
from manycell.model import history
from manycell.model.folder import ReportFolder
from manycell.model.results import Run
from manycell.report import failures, html, junit, markdown, timings
from manycell.report.failures import FailureEntry

SUMMARY = "summary.md"


def write_junit(
    run: Run, folder: ReportFolder, failed: Sequence[FailureEntry], *, each: bool
) -> None:
    by_test = {(entry.cell, entry.test.suite, entry.test.id): entry for entry in failed}
    cells = [junit.suites(cell, by_test) for cell in run.cells]
    folder.write("junit.xml", junit.document(cells))
    for cell, suites in zip(run.cells, cells, strict=True) if each else ():
        folder.write(f"cells/{cell.id}/junit.xml", junit.document([suites]))


def write_all(run: Run, folder: ReportFolder, keep_history: int) -> list[FailureEntry]:
    folder.save(run)
    failed = list(failures.of(run))
    write_junit(run, folder, failed, each=True)
    folder.write("timings.json", msgspec.json.format(msgspec.json.encode(timings.timings(run))))
    folder.write("benchmarks.json", msgspec.json.encode(timings.for_github_action(run)))
    folder.write(SUMMARY, markdown.summary(run, failed))
    earlier, now = history.History(folder.path), history.condense(run)
    folder.write("index.html", html.page(run, now, failed, trends.since(run, earlier.before(run))))
    earlier.add(run, now, keep_history)
    return failed
