"""The layout of a trace file. It must agree with the structs in instruments/tracing/tracer.c.

The file has a header, a table of processes, and then the events. Its numbers are in the byte order
of the traced program. tracer.c describes each field.
"""

import struct
import sys
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

MAX_PROCESSES = 4096

_HEADER_FORMAT = "6I2Q"
_PROCESS_FORMAT = "6I"
_EVENT_BYTES = 32
_BYTE_ORDER_PREFIXES = {"little": "<", "big": ">"}


class TraceHeader(NamedTuple):
    """The fields at the start of `struct trace`."""

    event_count: int
    capacity: int
    max_per_site: int
    process_count: int
    is_survey: int
    was_stopped: int
    clock: int
    max_clock: int


class ProcessEntry(NamedTuple):
    """The fields of `struct process`."""

    identity: int = 0
    output_hash: int = 0
    is_muted: int = 0
    start_site: int = 0
    start_count: int = 0
    padding: int = 0


class EventColumns(NamedTuple):
    """An array for each field of `struct event`. Millions of objects would take too much memory."""

    site_ids: "array[int]"
    frames: "array[int]"
    threads: "array[int]"
    counts: "array[int]"
    values: "array[int]"
    addresses: "array[int]"

    def select(self, events: Sequence[int]) -> "EventColumns":
        """Return the columns of only the given events, in the given order."""
        columns = []
        for column in self:
            columns.append(array(column.typecode, (column[event] for event in events)))
        return EventColumns(*columns)


class TraceFileContent(NamedTuple):
    """All that a trace file holds."""

    header: TraceHeader
    processes: list[ProcessEntry]
    """The whole table, including the entries that no process has taken."""
    events: EventColumns


def write_empty_trace(
    file: Path, byte_order: str, header: TraceHeader, processes: Sequence[ProcessEntry]
) -> None:
    """Write a file with room for `header.capacity` events. It is sparse, so that takes no space."""
    prefix = _BYTE_ORDER_PREFIXES[byte_order]
    with file.open("wb") as stream:
        stream.write(struct.pack(prefix + _HEADER_FORMAT, *header))
        for process in processes:
            stream.write(struct.pack(prefix + _PROCESS_FORMAT, *process))
        stream.truncate(stream.tell() + header.capacity * _EVENT_BYTES)


def read_trace(file: Path, byte_order: str) -> TraceFileContent:
    """Return the content of a trace file."""
    prefix = _BYTE_ORDER_PREFIXES[byte_order]
    header_struct = struct.Struct(prefix + _HEADER_FORMAT)
    process_struct = struct.Struct(prefix + _PROCESS_FORMAT)
    with file.open("rb") as stream:
        header = TraceHeader(*header_struct.unpack(stream.read(header_struct.size)))
        table = stream.read(MAX_PROCESSES * process_struct.size)
        events = stream.read(min(header.event_count, header.capacity) * _EVENT_BYTES)
    processes = [ProcessEntry(*fields) for fields in process_struct.iter_unpack(table)]
    return TraceFileContent(header, processes, _split_into_columns(events, byte_order))


def _split_into_columns(events: bytes, byte_order: str) -> EventColumns:
    # An event is as long as eight 32-bit numbers or four 64-bit ones. It has four of the first
    # kind, and then two of the second.
    as_32_bits = array("I", events)
    as_64_bits = array("Q", events)
    if byte_order != sys.byteorder:
        as_32_bits.byteswap()
        as_64_bits.byteswap()
    return EventColumns(
        site_ids=as_32_bits[0::8],
        frames=as_32_bits[1::8],
        threads=as_32_bits[2::8],
        counts=as_32_bits[3::8],
        values=as_64_bits[2::4],
        addresses=as_64_bits[3::4],
    )
