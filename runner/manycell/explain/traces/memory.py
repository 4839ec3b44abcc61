"""The history of memory in one trace: which event has written the bytes that another reads."""

import heapq
import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from manycell.explain.traces.trace import NO_EVENT, Trace
from manycell.instruments.tracing.sites import Site

_WORD_BYTES = 8
_MAX_INDEXED_BYTES = 256
"""A longer write is kept in a list of its own, and not under each word that it covers."""
_MAX_WRITE_BYTES = 1 << 31
_MAX_READ_BYTES = 4096
_GUESSED_BUFFER_BYTES = 256
"""How much a library function is taken to write into a buffer of unknown size."""
_MAX_WRITES_SEARCHED = 20_000
_MAX_COPIES_FOLLOWED = 60
_BUFFER_FILLERS = {
    # Matches snprintf, __fread_chk, fgets, strncpy and the like.
    "0": re.compile(r".*(sn?w?printf|fread|gets|str(n?cpy|n?cat|ftime)|mbstowcs|wcstombs).*"),
    # Matches read, gmtime_r and the like.
    "1": re.compile(r"_?read|.*time\w*_r"),
}
"""The library functions that fill a buffer, by the position of the argument that points at it.

The position is a text, as in `Site.name`.
"""


class ByteHistory(NamedTuple):
    """Where one byte of memory has come from."""

    writer: int
    """A store, a memset, or the pointer that was given to an untraced function; or NO_EVENT.

    It is a memcpy if the chain of copies is too long to follow.
    """
    offset: int = 0
    """The byte's position within the value of that store."""
    copies: tuple[int, ...] = ()
    """The copies that the byte has passed through since, the last first."""
    value: int | None = None
    """The byte itself, if the trace tells."""


class WriteIndex:
    """An index of all writes in a trace, by their addresses."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._writes_by_word: dict[int, array[int]] = defaultdict(lambda: array("I"))
        self._long_writes = array("I")
        for event in trace.find_events(_may_write):
            self._add_to_index(event)

    def _add_to_index(self, event: int) -> None:
        addresses = self._find_written_addresses(event)
        if len(addresses) > _MAX_INDEXED_BYTES:
            self._long_writes.append(event)
        elif addresses:
            first_word = addresses[0] // _WORD_BYTES
            last_word = addresses[-1] // _WORD_BYTES
            for word in range(first_word, last_word + 1):
                self._writes_by_word[word].append(event)

    def find_bytes_read(self, event: int, limit: int = _MAX_READ_BYTES) -> list[ByteHistory]:
        """Return the history of each byte that an event has read, up to a limit."""
        trace = self.trace
        data = trace.get_bytes(event)
        histories = []
        for offset in range(min(trace.get_size(event), limit)):
            value = data[offset] if data else None
            histories.append(self.find_history(event, trace.addresses[event] + offset, value))
        return histories

    def find_history(
        self, reader: int, address: int, value: int | None = None, depth: int = 0
    ) -> ByteHistory:
        """Return the history of the byte that is at an address at the time of an event.

        `value` is the byte as it was read, if that is known. `depth` counts the copies so far.

        The trace does not show what an untraced function writes. One that was given the address
        since the last store is taken for the writer, unless that store explains the value.
        """
        suspected_argument = NO_EVENT
        for write in self._list_nearby_writes(reader, address):
            addresses = self._find_written_addresses(write)
            if address not in addresses:
                continue
            if self.trace.get_site(write).role == "argument":
                is_plausible = value is not None or self.is_buffer(write)
                if suspected_argument == NO_EVENT and is_plausible:
                    suspected_argument = write
                continue
            history = self._follow_write(write, address - addresses.start, value, depth)
            explains_value = value is not None and history.value == value
            # The trace does not have what a memset writes, as when a buffer is cleared for fread.
            if suspected_argument != NO_EVENT and self.is_buffer(suspected_argument):
                explains_value = explains_value and self.trace.get_site(write).role == "store"
            if suspected_argument == NO_EVENT or explains_value:
                return history
            break
        return ByteHistory(suspected_argument, value=value)

    def is_one_whole_store(self, histories: Sequence[ByteHistory]) -> bool:
        """Return whether some bytes are exactly those of one store, in their order."""
        if not histories:
            return False
        store = histories[0].writer
        if store == NO_EVENT or self.trace.get_site(store).role != "store":
            return False
        if any(history.writer != store for history in histories):
            return False
        offsets = [history.offset for history in histories]
        return offsets == list(range(self.trace.get_size(store)))

    def _follow_write(self, write: int, offset: int, value: int | None, depth: int) -> ByteHistory:
        """Return the history of the byte at an offset within a store or a copy."""
        trace = self.trace
        if trace.get_site(write).role == "store":
            data = trace.get_bytes(write)
            return ByteHistory(write, offset, value=data[offset] if data else None)
        # A memcpy's source is recorded just before it. A memset has none.
        source = write - 1
        if trace.get_site(source).role != "bytes" or depth > _MAX_COPIES_FOLLOWED:
            return ByteHistory(write, value=value)
        history = self.find_history(write, trace.addresses[source] + offset, value, depth + 1)
        return history._replace(copies=(write, *history.copies))

    def _list_nearby_writes(self, reader: int, address: int) -> Iterator[int]:
        """Yield the recent writes before an event that may cover an address, the last first."""
        short_writes = self._writes_by_word.get(address // _WORD_BYTES, ())
        writes = heapq.merge(
            _iterate_backwards(short_writes, before=reader),
            _iterate_backwards(self._long_writes, before=reader),
            reverse=True,
        )
        return islice(writes, _MAX_WRITES_SEARCHED)

    def _find_written_addresses(self, event: int) -> range:
        trace = self.trace
        if trace.get_site(event).role == "argument":
            return self._guess_addresses_written_by_callee(event)
        start = trace.addresses[event]
        return range(start, start + min(trace.get_size(event), _MAX_WRITE_BYTES))

    def _guess_addresses_written_by_callee(self, argument: int) -> range:
        """Return the memory that an untraced function may write through a pointer argument."""
        trace = self.trace
        call = trace.find_call(argument)
        if trace.get_site(call).role != "call" or trace.is_traced_call(call):
            return range(0)
        start = trace.values[argument]
        if self._is_known_to_read(start, range(argument, call)):
            return range(0)
        variable = trace.get_site(argument).variable
        if variable and variable.size:
            return range(start, start + variable.size)
        if self.is_buffer(argument):
            return range(start, start + _GUESSED_BUFFER_BYTES)
        return range(0)

    def _is_known_to_read(self, address: int, events_before_call: range) -> bool:
        """Return whether the bytes at an address were recorded as an input of a call."""
        trace = self.trace
        for event in events_before_call:
            if trace.get_site(event).role == "bytes" and trace.addresses[event] == address:
                return True
        return False

    def is_buffer(self, argument: int) -> bool:
        """Return whether an argument is the buffer of a function such as `snprintf`."""
        trace = self.trace
        fillers = _BUFFER_FILLERS.get(trace.get_site(argument).name)
        if fillers is None:
            return False
        callee = trace.get_site(trace.find_call(argument)).name
        return bool(fillers.fullmatch(callee))


def _may_write(site: Site) -> bool:
    if site.role == "argument":
        return site.kind == "pointer"
    return site.role in ("store", "copy")


def _iterate_backwards(events: Sequence[int], before: int) -> Iterator[int]:
    """Yield those of some sorted events that come before another, the last first."""
    for index in reversed(range(bisect_left(events, before))):
        yield events[index]
