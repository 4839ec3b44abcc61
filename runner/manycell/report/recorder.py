"""Where every cell's events meet: the record, the file that outlives a kill, and the display."""

import threading
from contextlib import suppress

import msgspec

from manycell.model import events
from manycell.model.builder import RunBuilder
from manycell.model.results import Run
from manycell.report.folder import EVENTS, ReportFolder, name_kept_file
from manycell.report.progress import PlainProgress
from manycell.system.errors import explain_os_error


class Recorder:
    def __init__(
        self, run: Run, folder: ReportFolder, display: PlainProgress, stop: threading.Event | None
    ) -> None:
        """`stop` is set at the first failure."""
        self.builder = RunBuilder(run)
        self._folder = folder
        self._display = display
        self._stop = stop
        self._journal = folder.claim(EVENTS).open("wb", buffering=0)
        self._lock = threading.Lock()
        self._said: set[str] = set()

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            if isinstance(event, events.WarningIssued):
                self._warn(event.message)
            elif not isinstance(event, events.StageStarted | events.Downloading):
                self._store(event)
            cell = self.builder.cells[event.cell]
            # A reader that has gone, as `head` does, must not end the run.
            with suppress(OSError):
                self._display.show(event, cell)
            failed = isinstance(event, events.StageEnded) and event.stage.status == "failed"
            if self._stop and failed and not cell.allow_failure:
                self._stop.set()

    def _store(self, event: events.Event) -> None:
        try:
            if isinstance(event, events.StageEnded) and event.log:
                name = f"cells/{event.cell}/{event.stage.name.replace(':', '-')}.log"
                log = event.log
                stage = msgspec.structs.replace(event.stage, log=name)
                event = events.StageEnded(event.cell, stage)
                self._folder.write(name, log)
            elif isinstance(event, events.FileKept):
                content = event.content
                event = events.FileKept(event.cell, event.name)
                self._folder.write(name_kept_file(event.cell, event.name), content)
            elif isinstance(event, events.CellReset):
                for name in self.builder.cells[event.cell].files:
                    self._folder.claim(name_kept_file(event.cell, name)).unlink(missing_ok=True)
            self._journal.write(msgspec.json.encode(event) + b"\n")
        except OSError as error:
            self._warn(f"cannot write to the reports: {explain_os_error(error)}")
        self.builder.apply(event)

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            with suppress(OSError):
                self._display.say(f"warning: {message}")

    def close(self) -> None:
        self._display.close()
        self._journal.close()
