"""What the terminal shows while cells run: a live view, or plain lines where none can be seen."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from manycell.model import events
from manycell.model.results import BAD, CellResult
from manycell.report import failures
from manycell.system.words import format_size


class PlainProgress:
    def __init__(self, total: int, say: Callable[[str], None]) -> None:
        self._total = total
        self._done = 0
        self.say = say
        self._quarters: dict[str, int] = {}

    def show(self, event: events.Event, cell: CellResult) -> None:
        match event:
            case events.Downloading(name=name, done=done, total=total) if total:
                if (quarter := min(4 * done // total, 4)) > self._quarters.get(name, 0):
                    self._quarters[name] = quarter
                    self.say(f"downloading {name}: {25 * quarter}% of {format_size(total)}")
            case events.StageEnded(stage=stage):
                self.say(f"{cell.id}: {stage.name} {stage.status} ({stage.seconds:.1f} s)")
            case events.CellEnded():
                self._done += 1
                self.say(f"[{self._done}/{self._total}] {cell.id} {failures.status(cell)}")

    def close(self) -> None:
        pass


class LiveProgress(PlainProgress):
    def __init__(self, total: int) -> None:
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        super().__init__(total, self._print)
        name = TextColumn("{task.description}", markup=False)
        note = TextColumn("{task.fields[note]}", markup=False)
        columns = name, BarColumn(20), TimeElapsedColumn(), note
        self._bars = Progress(*columns, transient=True, refresh_per_second=4)
        self._tasks: dict[str, Any] = {}
        self._tests: dict[str, Counter[str]] = {}
        self._bars.start()

    def _print(self, text: str) -> None:
        self._bars.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def _update(self, name: str, **fields: Any) -> None:
        if name not in self._tasks:
            self._tasks[name] = self._bars.add_task(name, total=None, note="")
        self._bars.update(self._tasks[name], **fields)

    def _remove(self, name: str) -> None:
        if name in self._tasks:
            self._bars.remove_task(self._tasks.pop(name))

    def show(self, event: events.Event, cell: CellResult) -> None:
        match event:
            case events.Downloading(name=name, done=done, total=total) if done < total:
                note = f"{format_size(done)} of {format_size(total)}"
                self._update(name, completed=done, total=total, note=note)
            case events.Downloading(name=name):
                self._remove(name)
            case events.StageStarted(activity=activity):
                self._update(cell.id, note=activity)
            case events.TestsRecorded(tests=tests):
                seen = self._tests.setdefault(cell.id, Counter())
                seen.update("all" if test.outcome == "not_run" else "done" for test in tests)
                seen["bad"] += sum(test.outcome in BAD for test in tests)
                note = f"{seen['done']} of {seen['all']} tests"
                note += f", {seen['bad']} failed" if seen["bad"] else ""
                self._update(cell.id, completed=seen["done"], total=seen["all"] or None, note=note)
            case events.StageEnded() | events.SuiteReset() | events.CellReset():
                self._tests.pop(cell.id, None)
                self._remove(cell.id)
            case events.CellEnded():
                super().show(event, cell)

    def close(self) -> None:
        self._bars.stop()


def for_terminal(total: int, say: Callable[[str], None]) -> PlainProgress:
    live = sys.stdout.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
    return LiveProgress(total) if live else PlainProgress(total, say)
