"""Which event wrote the memory that another reads, and where a pointer came from."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from itertools import islice
from typing import NamedTuple

from manycell.explain.traces.trace import NONE, Trace
from manycell.instruments.tracing.sites import Site

_SMALL = 256
_MOST_LOOKED_AT = 20_000
_LONGEST_CHAIN = 60
_FILLING = {
    "0": re.compile(r".*(sn?w?printf|fread|gets|str(n?cpy|n?cat|ftime)|mbstowcs|wcstombs).*"),
    "1": re.compile(r"_?read|.*time\w*_r"),
}
"""By the number of the argument through which they write."""


class Byte(NamedTuple):
    writer: int
    """A store, a memset, or the pointer given to a function that is not traced; or NONE."""
    offset: int
    copies: tuple[int, ...]
    """Those that it has passed through since, the last first."""
    value: int | None


def _may_write(site: Site) -> bool:
    return site.role in ("store", "copy") or (site.role, site.kind) == ("argument", "pointer")


class Memory:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._large = array("I")
        self._words: dict[int, array[int]] = defaultdict(lambda: array("I"))
        for event in trace.events_of(_may_write):
            span = self._span(event)
            if len(span) > _SMALL:
                self._large.append(event)
                continue
            for word in range(span.start >> 3, span.stop + 7 >> 3) if span else ():
                self._words[word].append(event)

    def _span(self, event: int) -> range:
        trace = self._trace
        site = self._trace.site(event)
        if site.role != "argument":
            return range(start := trace.addresses[event], start + min(trace.size(event), 1 << 31))
        call = trace.call_of(event)
        start = trace.values[event]
        read = (trace.addresses[n] for n in range(event, call) if trace.site(n).role == "bytes")
        if trace.site(call).role != "call" or trace.enters(call) or start in read:
            return range(0)
        size = site.variable.size if site.variable else 0
        return range(start, start + (size or _SMALL * self._is_filled(event)))

    def _is_filled(self, argument: int) -> bool:
        pattern = _FILLING.get(self._trace.site(argument).name)
        return bool(
            pattern and pattern.fullmatch(self._trace.site(self._trace.call_of(argument)).name)
        )

    def read_by(self, event: int, most: int = 4096) -> list[Byte]:
        """For a load or a `bytes`. A text has its end too."""
        trace = self._trace
        seen = trace.image(event)
        start = trace.addresses[event]
        size = min(trace.size(event), most)
        return [self.byte(event, start + n, seen[n] if seen else None) for n in range(size)]

    def byte(self, before: int, address: int, seen: int | None = None, depth: int = 0) -> Byte:
        """A function that was given the address has written it, unless a store explains it."""
        trace = self._trace
        maybe = NONE
        for event in self._writes(before, address):
            if address not in (span := self._span(event)):
                continue
            site = trace.site(event)
            offset = address - span.start
            if site.role == "argument":
                is_likely = seen is not None or self._is_filled(event)
                maybe = event if maybe == NONE and is_likely else maybe
                continue
            found = self._of_copy(event, offset, seen, depth)
            if site.role == "store":
                image = trace.image(event)
                found = Byte(event, offset, (), image[offset] if image else None)
            if maybe == NONE or (seen is not None and found.value == seen):
                return found
            break
        return Byte(maybe, 0, (), seen)

    def _of_copy(self, event: int, offset: int, seen: int | None, depth: int) -> Byte:
        trace = self._trace
        if (
            trace.site(event).role != "copy"
            or trace.site(event - 1).role != "bytes"
            or depth > _LONGEST_CHAIN
        ):
            return Byte(event, 0, (), seen)
        found = self.byte(event, trace.addresses[event - 1] + offset, seen, depth + 1)
        return found._replace(copies=(event, *found.copies))

    def _writes(self, before: int, address: int) -> Iterator[int]:
        def backwards(events: "array[int]") -> Iterator[int]:
            return map(events.__getitem__, reversed(range(bisect_left(events, before))))

        lists = self._words.get(address >> 3, array("I")), self._large
        return islice(merge(*map(backwards, lists), reverse=True), _MOST_LOOKED_AT)

    def is_whole(self, found: list[Byte]) -> bool:
        """Whether these bytes are just those of one store."""
        writer = found[0].writer if found else NONE
        if writer == NONE or self._trace.site(writer).role != "store":
            return False
        own = [(writer, offset) for offset in range(self._trace.size(writer))]
        return [byte[:2] for byte in found] == own

    def sources(self, event: int) -> list[int]:
        """The events that its value comes straight from."""
        trace = self._trace
        site = self._trace.site(event)
        if site.role in ("load", "bytes"):
            return list({byte.writer: 0 for byte in self.read_by(event, 64) if byte.writer != NONE})
        if site.role == "param":
            given = trace.operands(call) if (call := trace.caller(event)) != NONE else []
            return [each for each in given if trace.site(each).name == site.name]
        if site.role == "result" and self.is_from_traced_code(event):
            return [event - 1]
        if site.name == "phi" and (last := self._before_joining(event)) != event:
            return [*trace.operands(event), last]
        return trace.operands(event)

    def _before_joining(self, event: int) -> int:
        trace = self._trace
        near = range(event - 1, max(event - 40, -1), -1)
        own = (n for n in near if trace.frames[n] == trace.frames[event])
        return next((n for n in own if trace.site(n).role == "branch"), event)

    def is_from_traced_code(self, result: int) -> bool:
        trace = self._trace
        return trace.site(result - 1).role == "return" and trace.caller(result - 1) != NONE

    def lineage(self, access: int) -> Iterator[int]:
        """The events that the address of an access has come through, nearest first."""
        trace = self._trace
        events = self._trace.pointers(access)
        for _ in range(_LONGEST_CHAIN):
            if not (events := [each for each in events if trace.site(each).kind == "pointer"]):
                return
            yield (event := events[0])
            if trace.site(event).role == "result" and not self.is_from_traced_code(event):
                return
            events = self.sources(event)
