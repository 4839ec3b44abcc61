"""Following the files that one pytest process writes, while it runs and after it has died."""

import json
import mmap
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from manycell.system.process.output import decode

KEPT_ON_DISK = 1 << 24
END = 1 << 62


class JournalReader(Struct):
    base: Path
    pid: int = 0
    test: str | None = None
    collecting: list[str] = []
    fixture: str = ""
    in_teardown: bool = False
    since: float = 0
    """When the present test began."""
    at: int = 0
    """Where in the output the present test, collection or exit began."""
    status: int | None = None
    """What pytest meant to exit with, once its session has finished."""
    _read: int = 0
    _rest: bytes = b""

    @property
    def busy_with(self) -> str:
        """The id of a test or of a collector, if any."""
        return self.test or "".join(self.collecting[-1:])

    def events(self) -> Iterator[dict[str, Any]]:
        with self.base.with_suffix(".events").open("rb") as file:
            file.seek(self._read)
            data = file.read()
        self._read += len(data)
        *lines, self._rest = (self._rest + data).split(b"\n") if data else [self._rest]
        for line in lines:
            # Only a test that writes to a descriptor that is not its own can spoil a line.
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                self._follow(event := json.loads(line))
                yield event

    def _follow(self, event: dict[str, Any]) -> None:
        self.at = event.get("at", self.at)
        match event["event"]:
            case "alive":
                self.pid = event["pid"]
            case "collecting":
                self.collecting.append(event["id"])
            case "scanned":
                del self.collecting[-1:]
            case "started":
                self.test = event["id"]
                self.since = time.monotonic()
                self.fixture = ""
            case "ended" | "withdrawn":
                self.test = None
                self.in_teardown = False
            case "teardown":
                self.in_teardown = True
            case "fixture":
                self.fixture = event["id"]
            case "finished":
                self.status = event["status"]

    def text(self, ending: str) -> str:
        with suppress(OSError):
            return excerpt(self.base.with_suffix(ending), [0, END], 1 << 16)
        return ""

    def output(self, spans: Sequence[int], limit: int) -> str:
        return excerpt(self.base.with_suffix(".output"), spans, limit) if spans else ""

    def free_disk(self) -> None:
        """Of endless output only the head and the tail are reported, so the rest can go."""
        file = self.base.with_suffix(".output")
        start = (self.at + KEPT_ON_DISK) // mmap.PAGESIZE * mmap.PAGESIZE
        with suppress(OSError, AttributeError, ValueError):
            length = (file.stat().st_size - KEPT_ON_DISK - start) // mmap.PAGESIZE * mmap.PAGESIZE
            if length > KEPT_ON_DISK:
                with file.open("r+b") as log, mmap.mmap(log.fileno(), length, offset=start) as part:
                    part.madvise(mmap.MADV_REMOVE)


def excerpt(file: Path, spans: Sequence[int], limit: int) -> str:
    """The text between pairs of offsets. Of a long one, the head and the tail."""
    parts = []
    with file.open("rb") as opened:
        size = os.fstat(opened.fileno()).st_size
        for start, end in zip(spans[::2], spans[1::2], strict=True):
            length = max(min(end, size) - start, 0)
            opened.seek(start)
            parts.append(opened.read(length if length <= limit else limit // 2))
            if length > limit:
                opened.seek(start + length - limit // 2)
                gap = f"\n[... {length - limit:,} bytes left out ...]\n"
                parts += [gap.encode(), opened.read(limit // 2)]
    return decode(b"".join(parts))
