"""What the terminal shows while cells run: a live view, or plain lines where none can be seen."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from manycell.model import events
from manycell.model.results import FAILING_OUTCOMES, CellResult, Test
from manycell.report.failures import format_status
from manycell.system.words import format_size

if TYPE_CHECKING:
    from rich.progress import TaskID


class PlainProgress:
    """Prints a line for each stage and cell that ends, and for each quarter of a download."""

    def __init__(self, cell_count: int, print_line: Callable[[str], None]) -> None:
        self.print_line = print_line
        self._cell_count = cell_count
        self._ended_cell_count = 0
        self._shown_quarters_by_download: dict[str, int] = {}

    def show_event(self, event: events.Event, cell_result: CellResult) -> None:
        """Show an event. `cell_result` is the state of its cell after it."""
        match event:
            case events.DownloadProgressed():
                self._show_download(event)
            case events.StageEnded(stage=stage):
                self.print_line(
                    f"{cell_result.id}: {stage.name} {stage.status} ({stage.seconds:.1f} s)"
                )
            case events.CellEnded():
                self._show_ended_cell(cell_result)

    def close(self) -> None:
        """Give the terminal back. Plain lines leave nothing to undo."""

    def _show_download(self, download: events.DownloadProgressed) -> None:
        if not download.total_bytes:
            return
        quarters = min(4 * download.done_bytes // download.total_bytes, 4)
        if quarters > self._shown_quarters_by_download.get(download.name, 0):
            self._shown_quarters_by_download[download.name] = quarters
            size = format_size(download.total_bytes)
            self.print_line(f"downloading {download.name}: {25 * quarters}% of {size}")

    def _show_ended_cell(self, cell_result: CellResult) -> None:
        self._ended_cell_count += 1
        position = f"[{self._ended_cell_count}/{self._cell_count}]"
        self.print_line(f"{position} {cell_result.id} {format_status(cell_result)}")


class _SuiteProgress(Struct):
    """The numbers of tests in the suite that a cell is running."""

    listed: int = 0
    finished: int = 0
    failed: int = 0

    def count_tests(self, tests: Sequence[Test]) -> None:
        for test in tests:
            # A suite first records each of its tests as not run.
            if test.outcome == "not_run":
                self.listed += 1
            else:
                self.finished += 1
            if test.outcome in FAILING_OUTCOMES:
                self.failed += 1


class LiveProgress(PlainProgress):
    """Shows a bar for each running cell and each download, and a line for each cell that ends."""

    def __init__(self, cell_count: int) -> None:
        # rich takes long to import, and a run without a terminal does not need it.
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        super().__init__(cell_count, self._print_above_bars)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TimeElapsedColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            transient=True,
            refresh_per_second=4,
        )
        self._bar_ids_by_name: dict[str, TaskID] = {}
        self._suites_by_cell_id: dict[str, _SuiteProgress] = defaultdict(_SuiteProgress)
        self._bars.start()

    def show_event(self, event: events.Event, cell_result: CellResult) -> None:
        match event:
            case events.DownloadProgressed():
                self._show_download(event)
            case events.StageStarted(stage_name=activity):
                self._bars.update(self._ensure_bar(cell_result.id), note=activity)
            case events.TestsRecorded(tests=tests):
                self._show_tests(cell_result.id, tests)
            case events.StageEnded() | events.SuiteReset() | events.CellReset():
                self._suites_by_cell_id.pop(cell_result.id, None)
                self._remove_bar(cell_result.id)
            case events.CellEnded():
                self._show_ended_cell(cell_result)

    def close(self) -> None:
        self._bars.stop()

    def _show_download(self, download: events.DownloadProgressed) -> None:
        if download.done_bytes >= download.total_bytes:
            self._remove_bar(download.name)
            return
        note = f"{format_size(download.done_bytes)} of {format_size(download.total_bytes)}"
        bar_id = self._ensure_bar(download.name)
        self._bars.update(
            bar_id, completed=download.done_bytes, total=download.total_bytes, note=note
        )

    def _show_tests(self, cell_id: str, tests: Sequence[Test]) -> None:
        suite = self._suites_by_cell_id[cell_id]
        suite.count_tests(tests)
        note = f"{suite.finished} of {suite.listed} tests"
        if suite.failed:
            note += f", {suite.failed} failed"
        bar_id = self._ensure_bar(cell_id)
        self._bars.update(bar_id, completed=suite.finished, total=suite.listed or None, note=note)

    def _ensure_bar(self, name: str) -> "TaskID":
        """Return the id of the bar with a name, after adding it if there is none."""
        if name not in self._bar_ids_by_name:
            self._bar_ids_by_name[name] = self._bars.add_task(name, total=None, note="")
        return self._bar_ids_by_name[name]

    def _remove_bar(self, name: str) -> None:
        if name in self._bar_ids_by_name:
            self._bars.remove_task(self._bar_ids_by_name.pop(name))

    def _print_above_bars(self, text: str) -> None:
        self._bars.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)


def make_progress_display(cell_count: int, print_line: Callable[[str], None]) -> PlainProgress:
    """Return the live display if a person is watching a terminal, or else the plain one."""
    if not sys.stdout.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        return PlainProgress(cell_count, print_line)
    return LiveProgress(cell_count)
