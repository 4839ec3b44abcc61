"""The events of one traced run, as toolchains/tracing/tracer.c wrote them."""

import re
import struct
import sys
from array import array
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from manycell.explain.traces.code import TracedCode
from manycell.instruments.tracing.sites import UNIT_SHIFT, Site

MOST_EVENTS = 3_000_000
EVENT_BYTES = 32
PROCESSES = 4096
NONE = -1
"""In the place of an event's number."""
ALL = 2**32 - 1
_HEADER = "6I2Q"
_OF_A_PROCESS = 6


class Landmark(NamedTuple):
    """A site's event, by how many it has had before in that process."""

    process: int
    site: int
    before: int


class Extent(NamedTuple):
    """Which events a run is to note."""

    each_site: int = ALL
    processes: tuple[int, ...] = ()
    """By the order of their starts; by default all."""
    start: Landmark | None = None
    is_survey: bool = False
    """Then an event's frame is its process, and its address the number of events before it."""
    until: int = 2**64 - 1
    """After how many events a survey ends the test."""


def create(file: Path, byte_order: str, extent: Extent) -> None:
    """The file is sparse, so only what is written takes space."""
    rows = [[0] * _OF_A_PROCESS for _ in range(PROCESSES)]
    for number, row in enumerate(rows):
        row[2] = bool(extent.start or (extent.processes and number not in extent.processes))
    if extent.start:
        rows[extent.start.process][3:5] = extent.start[1:]
    first = 0, MOST_EVENTS, extent.each_site, 0, extent.is_survey, 0, 0, extent.until
    header = _header(byte_order).pack(*first, *chain(*rows))
    with file.open("wb") as opened:
        opened.write(header)
        opened.truncate(len(header) + MOST_EVENTS * EVENT_BYTES)


def _header(byte_order: str) -> struct.Struct:
    return struct.Struct(
        f"{'>' if byte_order == 'big' else '<'}{_HEADER}{_OF_A_PROCESS * PROCESSES}I"
    )


class Trace:
    """An event is known by its number. Each thread's follow those of the one that began before."""

    def __init__(self, file: Path, code: TracedCode, byte_order: str) -> None:
        self.code = code
        self.is_big_endian = byte_order == "big"
        with file.open("rb") as opened:
            header = _header(byte_order)
            used, room, each_site, started, _, is_ended, _, _, *table = header.unpack(
                opened.read(header.size)
            )
            data = opened.read(min(used, room) * EVENT_BYTES)
        self.outputs: list[int] = table[1::_OF_A_PROCESS][:started]
        """For each process, a hash of what it has printed, whether or not it was traced."""
        self.has_holes = each_site != ALL or any(table[3::_OF_A_PROCESS])
        """Whether events that others depend on may be left out."""
        self.is_cut = bool(is_ended or used > room)
        narrow = array("I", data)
        wide = array("Q", data)
        if byte_order != sys.byteorder:
            narrow.byteswap()
            wide.byteswap()
        columns = [narrow[0::8], narrow[1::8], wide[2::4], wide[3::4], narrow[3::8]]
        threads = narrow[2::8]
        ranks = {thread: rank for rank, thread in enumerate(dict.fromkeys(threads))}
        if len(ranks) > 1 or not code.sites.keys() >= set(columns[0]):
            # A process that is killed can leave an event half written.
            whole = [n for n, site in enumerate(columns[0]) if site in code.sites]
            whole.sort(key=lambda n: ranks[threads[n]])
            columns = [array(each.typecode, map(each.__getitem__, whole)) for each in columns]
            threads = array("I", map(threads.__getitem__, whole))
        self.ids, self.frames, self.values, self.addresses, self.counts = columns
        starts = [threads.index(thread) for thread in dict.fromkeys(threads)]
        self.threads = list(map(range, starts, [*starts[1:], len(threads)]))
        pairs = array("I", bytes(8 * len(self.ids)))
        pairs[0::2] = self.ids
        pairs[1::2] = self.frames
        self._pairs = pairs.tobytes()

    def __len__(self) -> int:
        return len(self.ids)

    def site(self, event: int) -> Site:
        return self.code.sites[self.ids[event]]

    def events_of(self, is_wanted: Callable[[Site], bool]) -> list[int]:
        wanted = {number for number, site in self.code.sites.items() if is_wanted(site)}
        return [event for event, number in enumerate(self.ids) if number in wanted]

    def latest(self, event: int, site: int) -> int:
        """The last event before it, in the same call, of another site of its function."""
        unit = self.ids[event] >> UNIT_SHIFT << UNIT_SHIFT
        wanted = struct.pack("=2I", unit | site, self.frames[event])
        end = 8 * event
        while (found := self._pairs.rfind(wanted, 0, end)) > 0 and found % 8:
            end = found + 7
        return found // 8

    def operands(self, event: int) -> list[int]:
        site = self.site(event)
        found = [n for each in site.operands if (n := self.latest(event, each)) != NONE]
        return sorted(found)[-1:] if site.name == "phi" else found

    def pointers(self, event: int) -> list[int]:
        found = (self.latest(event, site) for site in self.site(event).pointers)
        return [each for each in found if each != NONE]

    def entry(self, event: int) -> int:
        site = self.site(event)
        return event if site.role == "enter" else self.latest(event, site.entry)

    def caller(self, event: int) -> int:
        """The `call` of its function. NONE if that came from code that is not traced."""
        call = self.entry(event) - 1
        return call if call >= 0 and self.enters(call) else NONE

    def enters(self, call: int) -> bool:
        """Whether it is a call of a traced function, and not of one that calls such a one back."""
        if call + 1 >= len(self) or self.site(call).role != "call":
            return False
        name = self.site(call).name
        inner = self.site(call + 1)
        is_named = not name or name.startswith("_Z") or name == inner.function
        return inner.role == "enter" and self.frames[call + 1] < self.frames[call] and is_named

    def call_of(self, argument: int) -> int:
        events = range(argument, min(argument + 200, len(self)))
        return next((n for n in events if self.site(n).role in ("call", "copy")), argument)

    def size(self, event: int) -> int:
        """Of the memory that it reads or writes."""
        site = self.site(event)
        if site.role in ("copy", "bytes"):
            return self.values[event - (site.role == "bytes")]
        return (site.bits + 7) // 8 or self.code.pointer_bytes

    def number(self, event: int, signed: bool | None) -> int | float:
        site = self.site(event)
        value = self.values[event]
        if site.kind == "float":
            return float(struct.unpack("<d", value.to_bytes(8, "little"))[0])
        bits = min(site.bits, 64)
        return value - (1 << bits) if signed and bits > 1 and value >> bits - 1 else value

    def image(self, event: int) -> bytes:
        """Its value as it lies in memory, where the trace tells."""
        site = self.site(event)
        size = self.size(event)
        if site.role == "bytes" or size > 8:
            return self.values[event].to_bytes(8, "little")[:size] if size <= 8 else b""
        data = self.values[event].to_bytes(8, "little")[:size]
        data = struct.pack("<f", self.number(event, None)) if site.type == "float" else data
        return data[::-1] if self.is_big_endian else data

    def text(self, event: int) -> str:
        site = self.site(event)
        return self.code.text(site.file, site.line)

    def place(self, event: int) -> tuple[str, str]:
        """The location and the function. Inside a library's template, those of its caller."""
        while event != NONE:
            site = self.site(event)
            if location := self.code.location(site.file, site.line):
                return location, re.sub(r"^__pyx_\w+_\d+(?=[A-Za-z_])", "", site.function)
            event = NONE if self.code.is_own(site) else self.caller(event)
        return "", ""
