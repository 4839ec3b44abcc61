"""Writing everything that is derived from results.json."""

from collections.abc import Sequence

import msgspec

from manycell.model.history import History, condense
from manycell.model.results import Run
from manycell.report import contents, html, junit, markdown, timings
from manycell.report.contents import Contents
from manycell.report.failures import FailureEntry
from manycell.report.folder import ReportFolder

SUMMARY = "summary.md"


def write_junit(
    run: Run, folder: ReportFolder, failed: Sequence[FailureEntry], *, each: bool
) -> None:
    by_test = {(entry.cell, entry.test.suite, entry.test.id): entry for entry in failed}
    cells = [junit.suites(cell, by_test) for cell in run.cells]
    folder.write("junit.xml", junit.document(cells))
    for cell, suites in zip(run.cells, cells, strict=True) if each else ():
        folder.write(f"cells/{cell.id}/junit.xml", junit.document([suites]))


def write_all(run: Run, folder: ReportFolder, keep_history: int) -> Contents:
    folder.save(run)
    history = History(folder.path)
    shown = contents.of(run, list(history.before(run)))
    write_junit(run, folder, shown.failed, each=True)
    folder.write("timings.json", msgspec.json.format(msgspec.json.encode(timings.timings(run))))
    folder.write("benchmarks.json", msgspec.json.encode(timings.for_github_action(run)))
    folder.write(SUMMARY, markdown.summary(shown))
    folder.write("index.html", html.page(shown, folder.path))
    history.add(run, condense(run), keep_history)
    return shown
