"""Reading Meson's JSON log while Meson writes it. A line has all that one test has printed."""

import json
import re
from pathlib import Path

import msgspec
from msgspec import Struct

from manycell.system.process.output import CHUNK_BYTES

LOG_BASE = "manycell"
"""The start of the logs' names. Meson adds the name of a setup or of a wrapper to it."""
_KEPT_HALF = 1 << 19
"""The bytes that are kept at each end of a long string."""
_CUT_ESCAPE = re.compile(rb"\\(u[0-9a-f]{0,3})?\Z")


class LogEntry(Struct, frozen=True):
    """One line of Meson's JSON log."""

    name: str
    """The test's title, which has the project and the suites in it."""
    result: str
    duration: float
    returncode: int | None = None
    stdout: str | None = None
    stderr: str | None = None


class GrowingLogs:
    """The JSON logs of some runs of `meson test`, one after the other."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._readers: dict[Path, _LogReader] = {}
        for earlier in list_log_files(folder):
            earlier.unlink()

    def read_new_entries(self) -> list[LogEntry]:
        """Return the entries that have been completed since the last call."""
        files = sorted(self._folder.glob(f"{LOG_BASE}*.json"))
        known_files = list(self._readers)
        entries = []
        # Only the newest of the known logs can still grow.
        for file in [*known_files[-1:], *(file for file in files if file not in self._readers)]:
            entries += self._readers.setdefault(file, _LogReader(file)).read_new_entries()
        return entries


def list_log_files(folder: Path) -> list[Path]:
    """Return the logs, in all formats, that manycell's runs of Meson have left in a folder."""
    return list(folder.glob(f"{LOG_BASE}*"))


class _LogReader:
    """Reads one log in chunks, and drops the middle of each long string on the way."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._offset = 0
        self._pieces = [_Piece()]
        """The unfinished line, split at its quotation marks."""

    def read_new_entries(self) -> list[LogEntry]:
        entries: list[LogEntry] = []
        with self._file.open("rb") as opened:
            while True:
                opened.seek(self._offset)
                chunk = opened.read(CHUNK_BYTES)
                # Respelt like this, each remaining quotation mark starts or ends a string.
                text = chunk.replace(rb"\\", rb"\u005c").replace(rb"\"", rb"\u0022")
                # A last backslash is read again, together with what it escapes.
                used_bytes = len(chunk) - 1 if text.endswith(b"\\") else len(chunk)
                if not used_bytes:
                    return entries
                self._offset += used_bytes
                entries += self._add_text(text.removesuffix(b"\\"))

    def _add_text(self, text: bytes) -> list[LogEntry]:
        entries = []
        *whole_lines, rest = text.split(b"\n")
        for line in whole_lines:
            self._extend_line(line)
            document = b'"'.join(piece.join() for piece in self._pieces)
            entries.append(msgspec.convert(json.loads(document), LogEntry))
            self._pieces = [_Piece()]
        self._extend_line(rest)
        return entries

    def _extend_line(self, text: bytes) -> None:
        first, *others = text.split(b'"')
        self._pieces[-1].add(first)
        for other in others:
            self._pieces.append(_Piece())
            self._pieces[-1].add(other)


class _Piece:
    """The two ends of the JSON text between two quotation marks."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._is_cut = False

    def add(self, text: bytes) -> None:
        self._text += text
        if len(self._text) > 2 * _KEPT_HALF:
            del self._text[_KEPT_HALF:-_KEPT_HALF]
            self._is_cut = True

    def join(self) -> bytes:
        if not self._is_cut:
            return bytes(self._text)
        # The rest of an escape is plain text, but its start alone is not valid.
        head = _CUT_ESCAPE.sub(b"", self._text[:_KEPT_HALF])
        return bytes(head + rb"\n[... left out ...]\n" + self._text[_KEPT_HALF:])
