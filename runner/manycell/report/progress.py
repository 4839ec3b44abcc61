"""What the terminal shows while cells run: a live view, or plain lines where none can be seen."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from manycell.model import events
from manycell.model.results import FAILING_OUTCOMES, CellResult, Stage, Test
from manycell.report.failures import format_status
from manycell.system.words import format_count, format_size

if TYPE_CHECKING:
    from rich.progress import TaskID


class PlainProgress:
    """Prints a line for each stage and cell that ends, and for each quarter of a long task."""

    def __init__(self, cell_count: int, print_line: Callable[[str], None]) -> None:
        self.print_line = print_line
        self._cell_count = cell_count
        self._ended_cell_count = 0
        self._shown_quarters_by_task: dict[str, int] = {}

    def show_event(self, event: events.Event, cell_result: CellResult) -> None:
        """Show an event. `cell_result` is the state of its cell after it."""
        match event:
            case events.DownloadProgressed():
                self._show_download(event)
            case events.ToolBuildProgressed():
                self._show_tool_build(event)
            case events.StageEnded(stage=stage):
                self._show_ended_stage(stage, cell_result)
            case events.CellEnded():
                self._show_ended_cell(cell_result)

    def close(self) -> None:
        """Give the terminal back. Plain lines leave nothing to undo."""

    def _show_download(self, download: events.DownloadProgressed) -> None:
        size = format_size(download.total_bytes)
        self._show_quarter(
            f"downloading {download.name}", download.done_bytes, download.total_bytes, size
        )

    def _show_tool_build(self, build: events.ToolBuildProgressed) -> None:
        steps = format_count(build.total_steps, "step")
        self._show_quarter(f"building {build.name}", build.done_steps, build.total_steps, steps)

    def _show_quarter(self, task: str, done: int, total: int, total_text: str) -> None:
        if not total:
            return
        quarters = min(4 * done // total, 4)
        if quarters > self._shown_quarters_by_task.get(task, 0):
            self._shown_quarters_by_task[task] = quarters
            self.print_line(f"{task}: {25 * quarters}% of {total_text}")

    def _show_ended_stage(self, stage: Stage, cell_result: CellResult) -> None:
        note = f"{stage.seconds:.1f} s"
        if cell_result.cached:
            note = "cached"
        elif stage.status == "failed" and cell_result.allow_failure:
            note = f"allowed, {note}"
        self.print_line(f"{cell_result.id}: {stage.name} {stage.status} ({note})")

    def _show_ended_cell(self, cell_result: CellResult) -> None:
        self._ended_cell_count += 1
        position = f"[{self._ended_cell_count}/{self._cell_count}]"
        self.print_line(f"{position} {cell_result.id} {format_status(cell_result)}")


class SuiteProgress:
    """Counts the tests of the suite that a cell is running.

    A test can be recorded several times: when it is listed, when it ends, after a retry, and with
    the stack of its crash. Only its latest record counts.
    """

    def __init__(self) -> None:
        self.known_ids: set[str] = set()
        self.finished_ids: set[str] = set()
        self._failed_ids: set[str] = set()
        self.has_listing = False
        """Whether the suite has listed its tests before running them, and so has a total."""

    def count_tests(self, tests: Sequence[Test]) -> None:
        """Take new records, in place of any earlier ones of the same tests."""
        for test in tests:
            self.known_ids.add(test.id)
            self.finished_ids.discard(test.id)
            self._failed_ids.discard(test.id)
            if test.outcome == "not_run":
                self.has_listing = True
            else:
                self.finished_ids.add(test.id)
            if test.outcome in FAILING_OUTCOMES:
                self._failed_ids.add(test.id)

    def format_note(self) -> str:
        """Return the counts in words, such as "2 of 5 tests, 1 failed"."""
        note = format_count(len(self.known_ids), "test")
        if self.has_listing:
            note = f"{len(self.finished_ids):,} of {note}"
        if self._failed_ids:
            note += f", {len(self._failed_ids):,} failed"
        return note


class LiveProgress(PlainProgress):
    """Shows a bar for each running cell and each long task, and a line for each cell that ends."""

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
        self._suites_by_cell_id: dict[str, SuiteProgress] = defaultdict(SuiteProgress)
        self._bars.start()

    def show_event(self, event: events.Event, cell_result: CellResult) -> None:
        match event:
            case events.DownloadProgressed():
                self._show_download(event)
            case events.ToolBuildProgressed():
                self._show_tool_build(event)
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
        note = f"{format_size(download.done_bytes)} of {format_size(download.total_bytes)}"
        self._show_bar(download.name, download.done_bytes, download.total_bytes, note)

    def _show_tool_build(self, build: events.ToolBuildProgressed) -> None:
        note = f"{build.done_steps:,} of {format_count(build.total_steps, 'step')}"
        self._show_bar(f"building {build.name}", build.done_steps, build.total_steps, note)

    def _show_bar(self, name: str, done: int, total: int, note: str) -> None:
        if done >= total:
            self._remove_bar(name)
        else:
            self._bars.update(self._ensure_bar(name), completed=done, total=total, note=note)

    def _show_tests(self, cell_id: str, tests: Sequence[Test]) -> None:
        suite = self._suites_by_cell_id[cell_id]
        suite.count_tests(tests)
        self._bars.update(
            self._ensure_bar(cell_id),
            completed=len(suite.finished_ids),
            total=len(suite.known_ids) if suite.has_listing else None,
            note=suite.format_note(),
        )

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
