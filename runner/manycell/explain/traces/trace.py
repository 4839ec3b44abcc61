"""The events of one traced run, and the choice of which events a run is to record."""

import re
import struct
from array import array
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from manycell.explain.traces import file_format
from manycell.explain.traces.code import TracedCode
from manycell.explain.traces.file_format import EventColumns, ProcessEntry, TraceHeader
from manycell.instruments.tracing.sites import Site, get_unit, make_site_id

MAX_EVENTS = 3_000_000
"""How many events a trace holds."""
NO_EVENT = -1
"""What stands in the place of an event's number where there is no such event."""

_NO_SITE_LIMIT = 2**32 - 1
_NO_CLOCK_LIMIT = 2**64 - 1
_VALUE_BYTES = 8
"""The size of an event's value."""
_MAX_EVENTS_BEFORE_CALL = 200
"""How many events may lie between an argument and its call."""
_SITE_AND_FRAME = struct.Struct("=2I")
_FILE_CHANGING_FUNCTION = re.compile(r"_*(?:f?write|f?putc|fputs|fprintf|[fl]seek\w*)(?:_\w+)?")
# Matches `__pyx_pf_3lib_2` in `__pyx_pf_3lib_2total`, which is Cython's name for `total`.
_CYTHON_PREFIX = re.compile(r"^__pyx_\w+_\d+(?=[A-Za-z_])")


class Landmark(NamedTuple):
    """An event, named in such a way that another run can recognise it."""

    process: int
    site_id: int
    earlier_runs: int
    """How often the site has run before in that process."""


class Extent(NamedTuple):
    """The events that a run is to record. By default that is all of them."""

    max_per_site: int = _NO_SITE_LIMIT
    processes: tuple[int, ...] = ()
    """The only processes to record, numbered in the order in which they start."""
    start: Landmark | None = None
    """The event to start at. Only its process is recorded."""
    is_survey: bool = False
    """Whether to record only outputs and some calls. extents.py reads such a trace."""
    max_clock: int = _NO_CLOCK_LIMIT
    """The number of events, recorded or not, after which a survey ends the test."""


def create_trace_file(file: Path, byte_order: str, extent: Extent) -> None:
    """Create the file that a traced program records its events in."""
    header = TraceHeader(
        event_count=0,
        capacity=MAX_EVENTS,
        max_per_site=extent.max_per_site,
        process_count=0,
        is_survey=extent.is_survey,
        was_stopped=False,
        clock=0,
        max_clock=extent.max_clock,
    )
    processes = [_make_process_entry(number, extent) for number in range(file_format.MAX_PROCESSES)]
    file_format.write_empty_trace(file, byte_order, header, processes)


def _make_process_entry(number: int, extent: Extent) -> ProcessEntry:
    start = extent.start
    if start and start.process == number:
        return ProcessEntry(is_muted=True, start_site=start.site_id, start_count=start.earlier_runs)
    if start or (extent.processes and number not in extent.processes):
        return ProcessEntry(is_muted=True)
    return ProcessEntry()


class UserLocation(NamedTuple):
    """Where an event has happened, as the user is told. Both parts are empty if that is unknown."""

    location: str
    """The file and the line, such as "src/lib.c:8"."""
    function: str


class Trace:
    """The events of one run. Each attribute that is an array has one item for each event.

    A thread's events are kept together, and follow those of the thread that began before it.
    """

    def __init__(self, file: Path, code: TracedCode, byte_order: str) -> None:
        header, processes, events = file_format.read_trace(file, byte_order)
        self.code = code
        self.is_big_endian = byte_order == "big"
        self.is_truncated = bool(header.was_stopped) or header.event_count > header.capacity
        """Whether the run was ended early, since the trace was full or a survey long enough."""
        has_late_start = any(process.start_site for process in processes)
        self.has_holes = has_late_start or header.max_per_site != _NO_SITE_LIMIT
        """Whether events that others depend on may be left out."""
        self.output_hashes = [process.output_hash for process in processes[: header.process_count]]
        """For each process, a hash of what it has printed, whether or not it was traced."""

        events = _group_by_thread(events, code)
        self.threads = _find_thread_ranges(events)
        """The events of each thread."""
        self.site_ids = events.site_ids
        self.values = events.values
        self.addresses = events.addresses
        """The memory that a load, a store, a copy or a `bytes` has touched."""
        self.frames = events.frames
        """An address in the stack frame of the call. A callee's is lower than its caller's."""
        self.counts = events.counts
        """How often the event's site has run before in its process."""
        self._sites_and_frames = _pack_sites_and_frames(events)

    def __len__(self) -> int:
        return len(self.site_ids)

    def get_site(self, event: int) -> Site:
        """Return the site that has recorded an event."""
        return self.code.sites[self.site_ids[event]]

    def find_events(self, is_wanted: Callable[[Site], bool]) -> list[int]:
        """Return all events of the sites that meet a condition."""
        wanted = {site_id for site_id, site in self.code.sites.items() if is_wanted(site)}
        return [event for event, site_id in enumerate(self.site_ids) if site_id in wanted]

    @cached_property
    def project_events(self) -> list[int]:
        """The events of the project's own code."""
        return self.find_events(self.code.is_in_project)

    @cached_property
    def sites_run(self) -> list[Site]:
        """The sites that have recorded an event."""
        return [self.code.sites[site_id] for site_id in set(self.site_ids)]

    @cached_property
    def functions_run(self) -> set[str]:
        """The names of the project's functions that have run."""
        return {site.function for site in self.sites_run if self.code.is_in_project(site)}

    @cached_property
    def file_changes(self) -> list[int]:
        """The calls that write to a file, or move to another place in one."""
        return self.find_events(
            lambda site: site.role == "call" and bool(_FILE_CHANGING_FUNCTION.fullmatch(site.name))
        )

    @cached_property
    def template_branches(self) -> list[int]:
        """The branches in templates from outside the project."""
        is_in_project = self.code.is_in_project
        return self.find_events(lambda site: site.role == "branch" and not is_in_project(site))

    def find_latest(self, event: int, site_index: int) -> int:
        """Return the last event of another site of an event's function, in the same call of it.

        Only the events before the given one count. The answer is NO_EVENT if there is none.
        """
        site_id = make_site_id(get_unit(self.site_ids[event]), site_index)
        wanted = _SITE_AND_FRAME.pack(site_id, self.frames[event])
        size = _SITE_AND_FRAME.size
        end = event * size
        while True:
            offset = self._sites_and_frames.rfind(wanted, 0, end)
            if offset < 0:
                return NO_EVENT
            if offset % size == 0:
                return offset // size
            # The match was made up of the parts of two events.
            end = offset + size - 1

    def find_operands(self, event: int) -> list[int]:
        """Return the events in the same call that an event's value is made from."""
        site = self.get_site(event)
        operands = self._find_latest_of_each(event, site.operands)
        if site.name == "phi" and operands:
            # It takes the value of the block that has just run. The others are from earlier turns.
            return [max(operands)]
        return operands

    def find_pointers(self, event: int) -> list[int]:
        """Return the events that gave the address of the memory that an event touches."""
        return self._find_latest_of_each(event, self.get_site(event).pointers)

    def _find_latest_of_each(self, event: int, site_indexes: Iterable[int]) -> list[int]:
        candidates = [self.find_latest(event, index) for index in site_indexes]
        return [candidate for candidate in candidates if candidate != NO_EVENT]

    def find_entry(self, event: int) -> int:
        """Return the `enter` of the call that an event belongs to, or NO_EVENT."""
        site = self.get_site(event)
        if site.role == "enter":
            return event
        return self.find_latest(event, site.entry)

    def find_caller(self, event: int) -> int:
        """Return the `call` that started an event's function, or NO_EVENT if that is not traced."""
        call = self.find_entry(event) - 1
        if call >= 0 and self.is_traced_call(call):
            return call
        return NO_EVENT

    def find_call(self, argument: int) -> int:
        """Return the `call` or the `copy` that an argument is for, or else the argument itself."""
        end = min(argument + _MAX_EVENTS_BEFORE_CALL, len(self))
        for event in range(argument, end):
            if self.get_site(event).role in ("call", "copy"):
                return event
        return argument

    def is_traced_call(self, event: int) -> bool:
        """Return whether an event is the `call` of a traced function.

        A call of `qsort` is not, although the next event is the `enter` of its callback.
        """
        entry = event + 1
        if entry >= len(self):
            return False
        call_site = self.get_site(event)
        entry_site = self.get_site(entry)
        if call_site.role != "call" or entry_site.role != "enter":
            return False
        is_deeper = self.frames[entry] < self.frames[event]
        return is_deeper and (not call_site.names_callee or call_site.name == entry_site.function)

    def is_traced_result(self, result: int) -> bool:
        """Return whether a `result` comes from a traced function, whose `return` is just before."""
        previous = result - 1
        return self.get_site(previous).role == "return" and self.find_caller(previous) != NO_EVENT

    def get_size(self, event: int) -> int:
        """Return how many bytes of memory an event reads or writes."""
        site = self.get_site(event)
        if site.role == "copy":
            return self.values[event]
        if site.role == "bytes":
            length_event = event - 1
            return self.values[length_event]
        if site.bits == 0:
            return self.code.pointer_bytes
        return (site.bits + 7) // 8

    def get_number(self, event: int, *, signed: bool = False) -> int | float:
        """Return an event's value as a number. `signed` says how to read an integer."""
        site = self.get_site(event)
        value = self.values[event]
        if site.kind == "float":
            (number,) = struct.unpack("<d", value.to_bytes(_VALUE_BYTES, "little"))
            return float(number)
        bits = min(site.bits, 8 * _VALUE_BYTES)
        if signed and bits > 1 and value >= 1 << (bits - 1):
            return value - (1 << bits)
        return value

    def get_bytes(self, event: int) -> bytes:
        """Return an event's value as it lies in memory, or nothing if it is too long to be kept."""
        site = self.get_site(event)
        size = self.get_size(event)
        if size > _VALUE_BYTES:
            return b""
        if site.type == "float":
            # It was recorded as a double.
            data = struct.pack("<f", self.get_number(event))
        else:
            data = self.values[event].to_bytes(_VALUE_BYTES, "little")[:size]
        # A `bytes` has its first byte in the lowest bits on any target.
        if self.is_big_endian and site.role != "bytes":
            return data[::-1]
        return data

    def get_source_line(self, event: int) -> str:
        """Return the text of the line that an event's site is on."""
        site = self.get_site(event)
        return self.code.get_line(site.file, site.line)

    def locate(self, event: int) -> UserLocation:
        """Return where an event has happened. For a library's template, that is at its caller."""
        while event != NO_EVENT:
            site = self.get_site(event)
            location = self.code.find_user_location(site.file, site.line)
            if location:
                return UserLocation(location, _CYTHON_PREFIX.sub("", site.function))
            if self.code.is_in_project(site):
                break
            event = self.find_caller(event)
        return UserLocation("", "")


def _group_by_thread(events: EventColumns, code: TracedCode) -> EventColumns:
    """Put each thread's events together, and drop those that a killed process left half written."""
    start_order = {thread: rank for rank, thread in enumerate(dict.fromkeys(events.threads))}
    if len(start_order) <= 1 and set(events.site_ids).issubset(code.sites):
        return events
    intact = [event for event, site_id in enumerate(events.site_ids) if site_id in code.sites]
    intact.sort(key=lambda event: start_order[events.threads[event]])
    return events.select(intact)


def _find_thread_ranges(events: EventColumns) -> list[range]:
    starts = [events.threads.index(thread) for thread in dict.fromkeys(events.threads)]
    return [range(start, end) for start, end in pairwise([*starts, len(events.threads)])]


def _pack_sites_and_frames(events: EventColumns) -> bytes:
    """Return each event's site and frame as bytes, which are far quicker to search than a list."""
    packed = array("I", bytes(_SITE_AND_FRAME.size * len(events.site_ids)))
    packed[0::2] = events.site_ids
    packed[1::2] = events.frames
    return packed.tobytes()
