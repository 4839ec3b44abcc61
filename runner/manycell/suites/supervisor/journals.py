"""Following the files that one pytest process writes, while it runs and after it has died.

plugin/journal.py writes them.
"""

import json
import mmap
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from manycell.plugin import protocol
from manycell.system.process.output import decode_output, read_both_ends

KEPT_ON_DISK = 1 << 24
"""When a test prints without end, this many bytes at each end of its output stay on disk."""
_LONGEST_NOTES = 1 << 16
_EVENT_TYPES = {kind.__name__: kind for kind in protocol.JournalEvent.__subclasses__()}


class JournalReader:
    """One pytest process, as far as its journal has been read."""

    def __init__(self, stem: Path) -> None:
        """`stem` is the path of the process's files, without their endings."""
        self.pid = 0
        self.test_id: str | None = None
        """The test that it is in."""
        self.shared_fixture = ""
        """The fixture of a wider scope that it is setting up."""
        self.is_in_teardown = False
        self.failure_before_teardown = ""
        self.output_at = 0
        """Where in the output the present test, collector or exit began."""
        self.announced_exit_code: int | None = None
        """What pytest means to exit with, once its session has finished."""
        self._stem = stem
        self._output_file = stem.with_suffix(".output")
        self._collector_ids: list[str] = []
        self._test_start_time = 0.0
        self._bytes_read = 0

    @property
    def collector_id(self) -> str:
        """The id of the innermost collector that it is in, if any."""
        return self._collector_ids[-1] if self._collector_ids else ""

    @property
    def busy_with(self) -> str:
        """The id of the test or the collector that it is in, if any."""
        return self.test_id or self.collector_id

    @property
    def seconds_in_test(self) -> float:
        """The time since the present test began."""
        return time.monotonic() - self._test_start_time

    def read_new_events(self) -> Iterator[protocol.JournalEvent]:
        """Yield the events written since the last call, and update the state from each."""
        with self._stem.with_suffix(".events").open("rb") as file:
            file.seek(self._bytes_read)
            *whole_lines, _ = file.read().split(b"\n")
        for line in whole_lines:
            self._bytes_read += len(line) + 1
            event = _decode_event(line)
            if event:
                self._follow_event(event)
                yield event

    def _follow_event(self, event: protocol.JournalEvent) -> None:
        match event:
            case protocol.ProcessStarted():
                self.pid = event.pid
            case protocol.CollectorStarted():
                self._collector_ids.append(event.id)
                self.output_at = event.output_at
            case protocol.CollectorEnded() if self._collector_ids:
                self._collector_ids.pop()
            case protocol.TestStarted():
                self.test_id = event.id
                self.output_at = event.output_at
                self.shared_fixture = ""
                self._test_start_time = time.monotonic()
            case protocol.SharedFixtureChanged():
                self.shared_fixture = event.id
            case protocol.TeardownStarted():
                self.is_in_teardown = True
                self.failure_before_teardown = event.failure
            case protocol.TestEnded() | protocol.TestWithdrawn():
                self.test_id = None
                self.is_in_teardown = False
                self.failure_before_teardown = ""
            case protocol.SessionFinished():
                self.announced_exit_code = event.exit_code
                self.output_at = event.output_at

    def read_python_stacks(self) -> str:
        """Return what faulthandler has written."""
        return self._read_notes(".stack")

    def read_native_notes(self) -> str:
        """Return what the crash helper has written."""
        return self._read_notes(".native")

    def _read_notes(self, ending: str) -> str:
        try:
            return _read_spans(self._stem.with_suffix(ending), [(0, sys.maxsize)], _LONGEST_NOTES)
        except OSError:
            return ""

    def read_output(self, spans: Sequence[tuple[int, int]], limit: int) -> str:
        """Return these parts of what it has printed. Of a long part, only the two ends."""
        return _read_spans(self._output_file, spans, limit) if spans else ""

    def read_output_from(self, start: int, limit: int) -> str:
        """Return what it has printed from an offset on."""
        return self.read_output([(start, sys.maxsize)], limit)

    def delete_output(self) -> None:
        """Delete the file with all that it has printed."""
        self._output_file.unlink()

    def free_disk(self) -> None:
        """Free the disk space of the middle of a huge output. Only its two ends are reported."""
        start = _round_to_page(self.output_at + KEPT_ON_DISK)
        # Only Linux has MADV_REMOVE, and not on every file system.
        with suppress(OSError, AttributeError, ValueError):
            length = _round_to_page(self._output_file.stat().st_size - KEPT_ON_DISK - start)
            if length <= KEPT_ON_DISK:
                return
            with (
                self._output_file.open("r+b") as file,
                mmap.mmap(file.fileno(), length, offset=start) as middle,
            ):
                middle.madvise(mmap.MADV_REMOVE)


def _decode_event(line: bytes) -> protocol.JournalEvent | None:
    """Return the event on a line. Only a test that writes to the journal can spoil one."""
    try:
        # msgspec's own decoder would refuse the lone surrogates that a message can have.
        fields = json.loads(line)
        return msgspec.convert(fields, _EVENT_TYPES[fields["event"]])
    except (ValueError, KeyError, TypeError, msgspec.ValidationError):
        return None


def _round_to_page(size: int) -> int:
    return size // mmap.PAGESIZE * mmap.PAGESIZE


def _read_spans(file: Path, spans: Sequence[tuple[int, int]], limit: int) -> str:
    return decode_output(b"".join(read_both_ends(file, limit, start, end) for start, end in spans))
