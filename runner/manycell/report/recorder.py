"""The receiver of all cells' events during a run."""

import threading
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from manycell.model import events
from manycell.model.builder import RunBuilder
from manycell.model.results import Run
from manycell.report.folder import EVENTS, ReportFolder, name_kept_file
from manycell.report.progress import PlainProgress
from manycell.system.errors import explain_os_error

_ONLY_FOR_DISPLAY = (events.StageStarted, events.DownloadProgressed, events.ToolBuildProgressed)


class Recorder:
    """Applies each event to the run's results, writes it to disk, and shows it.

    What is on disk outlives a kill. If `stop` is given, it is set at the first failure.
    """

    def __init__(
        self, run: Run, folder: ReportFolder, display: PlainProgress, stop: threading.Event | None
    ) -> None:
        self.builder = RunBuilder(run)
        self._folder = folder
        self._display = display
        self._stop = stop
        self._events_file = folder.claim(EVENTS).open("wb", buffering=0)
        self._lock = threading.Lock()
        self._shown_warnings: set[str] = set()

    def __call__(self, event: events.Event) -> None:
        """Handle an event. Any thread may call this."""
        with self._lock:
            if isinstance(event, events.WarningIssued):
                self._warn_once(event.message)
            elif not isinstance(event, _ONLY_FOR_DISPLAY):
                self._record_event(event)

            cell_result = self.builder.results_by_cell_id[event.cell]
            # A reader that has gone, as `head` does, must not end the run.
            with suppress(OSError):
                self._display.show_event(event, cell_result)

            has_failed = isinstance(event, events.StageEnded) and event.stage.status == "failed"
            if self._stop and has_failed and not cell_result.allow_failure:
                self._stop.set()

    def close(self) -> None:
        """End the display, and close the file of events."""
        self._display.close()
        self._events_file.close()

    def _record_event(self, event: events.Event) -> None:
        """Write an event to disk and apply it to the results. It is applied even on a full disk."""
        small_event = _drop_file_content(event)
        try:
            self._update_files(event)
            self._events_file.write(msgspec.json.encode(small_event) + b"\n")
        except OSError as error:
            self._warn_once(f"cannot write to the reports: {explain_os_error(error)}")
        self.builder.apply_event(small_event)

    def _update_files(self, event: events.Event) -> None:
        """Write the log or the kept file that an event carries, or delete a reset cell's files."""
        if isinstance(event, events.StageEnded) and event.log:
            self._folder.write(_name_log_file(event), event.log)
        elif isinstance(event, events.FileKept):
            self._folder.write(name_kept_file(event.cell, event.name), event.content)
        elif isinstance(event, events.CellReset):
            for name in self.builder.results_by_cell_id[event.cell].files:
                file = self._folder.claim(name_kept_file(event.cell, name))
                file.unlink(missing_ok=True)

    def _warn_once(self, message: str) -> None:
        if message in self._shown_warnings:
            return
        self._shown_warnings.add(message)
        with suppress(OSError):
            self._display.print_line(f"warning: {message}")


def _drop_file_content(event: events.Event) -> events.Event:
    """Return an event that only names the log or the kept file whose content it has carried."""
    if isinstance(event, events.StageEnded) and event.log:
        stage = replace(event.stage, log=_name_log_file(event))
        return replace(event, stage=stage, log="")
    if isinstance(event, events.FileKept):
        return replace(event, content=b"")
    return event


def _name_log_file(event: events.StageEnded) -> str:
    # Windows allows no colon in a file's name.
    stage_name = event.stage.name.replace(":", "-")
    return f"cells/{event.cell}/{stage_name}.log"
