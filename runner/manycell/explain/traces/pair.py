"""A failing and a passing trace side by side, and what each difference between them comes from."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from manycell.explain.traces.alignment import Alignment
from manycell.explain.traces.memory import Byte, Memory
from manycell.explain.traces.trace import NONE, Trace

_MOST_PASSED = 3000
_SIGNED = re.compile(r"sext|sitofp|sdiv|srem|ashr|icmp s..|.* nsw")
_UNSIGNED = re.compile(r"zext|uitofp|udiv|urem|lshr|icmp u..")


class Use(NamedTuple):
    """An event of the failing trace."""

    event: int
    signed: bool | None = None
    """How its user reads its highest bit. That matters where the two builds' widths differ."""


class TracePair:
    def __init__(self, failing: Trace, passing: Trace) -> None:
        self.failing = failing
        self.passing = passing
        self.is_swapped = failing.is_big_endian != passing.is_big_endian
        self.alignment = Alignment(failing, passing)
        self.memory = Memory(failing)
        self.other_memory = Memory(passing)
        self.other = self.alignment.first.other
        self._back = self.alignment.second.other

    def differs(self, use: Use) -> bool | None:
        """None if there is nothing to compare it with, and for two addresses."""
        if (other := self.other[use.event]) == NONE:
            return None
        site = self.failing.site(use.event)
        twin = self.passing.site(other)
        values = self.failing.values[use.event], self.passing.values[other]
        if site.kind != twin.kind or not site.kind:
            return None
        if site.kind == "pointer":
            return all(values) != any(values) or None
        if site.kind == "float" or site.bits == twin.bits:
            return values[0] != values[1]
        signed = self.signedness(use)
        return not any(
            self.failing.number(use.event, way) == self.passing.number(other, way)
            for way in ((True, False) if signed is None else (signed,))
        )

    def signedness(self, use: Use) -> bool | None:
        site = self.failing.site(use.event)
        if site.variable and site.variable.bits == site.bits and site.role != "argument":
            return site.variable.signed
        if site.signed is not None:
            return site.signed
        return True if site.name.endswith(" nsw") else use.signed

    def nearest_differences(self, uses: Iterable[Use]) -> tuple[list[Use], list[int]]:
        """Those among the uses or behind them, and the events that were passed on the way."""
        found = list[Use]()
        passed = dict[int, None]()
        waiting = list(uses)
        for use in waiting:
            if differs := self.differs(use):
                found.append(use)
            elif differs is None and use.event not in passed and len(passed) < _MOST_PASSED:
                passed[use.event] = None
                branch = self.alignment.first.branch_of(use.event)
                waiting += [Use(branch)] if branch != NONE else []
                waiting += [] if branch != NONE and self.differs(Use(branch)) else self.inputs(use)
        return found, list(passed)

    def inputs(self, use: Use) -> list[Use]:
        event = use.event
        site = self.failing.site(use.event)
        other = self.other[use.event]
        signed = self.signedness(use)
        if site.role in ("load", "bytes") and other != NONE:
            return [Use(each, signed) for each in self._through_memory(event, other)]
        if site.role == "result" and not self.memory.is_from_traced_code(event):
            is_address = site.kind == "pointer" and not self.differs(use)
            return [] if is_address else list(map(Use, self.given_to(event)))
        if site.role in ("cast", "compute", "compare"):
            if other != NONE and self.passing.site(other).name != site.name:
                signed = None
            elif _SIGNED.fullmatch(site.name) or _UNSIGNED.fullmatch(site.name):
                signed = bool(_SIGNED.fullmatch(site.name))
            elif site.role == "compare" or site.name == "trunc":
                signed = None
        sources = self.memory.sources(event)
        if site.role in ("load", "bytes"):
            sources = list(self._as_inputs(sources))
        if not self.failing.code.is_own(site):
            sources += self._choices_behind(event)
        return [Use(each, signed) for each in sources]

    def _choices_behind(self, event: int) -> list[int]:
        """In a template such as std::max_element, all branches since the project's code called it.

        Its events have no twins, so a branch that has gone the other way leaves no gap.
        """
        role = self.failing.site(event).role
        copies = self.memory.read_by(event, 1)[0].copies if role == "load" else ()
        own = self._own_events
        branches = self._branches_of_templates
        found = list[int]()
        for each in (*copies, *[event] * (role in ("store", "return"))):
            start = own[place - 1] if (place := bisect_right(own, each)) else 0
            end = bisect_right(branches, own[place]) if place < len(own) else len(branches)
            found += branches[max(bisect_right(branches, start), end - 50) : end]
        return found

    @cached_property
    def _own_events(self) -> list[int]:
        return self.failing.events_of(self.failing.code.is_own)

    @cached_property
    def _branches_of_templates(self) -> list[int]:
        is_own = self.failing.code.is_own
        return self.failing.events_of(lambda site: site.role == "branch" and not is_own(site))

    def given_to(self, call: int) -> Iterator[int]:
        """For a function that is not traced: its numbers, and the values that it may have read."""
        for event in self.failing.operands(call):
            site = self.failing.site(event)
            if site.kind != "pointer" or self.differs(Use(event)):
                yield event
            elif site.variable and site.variable.bits:
                writer = self.memory.byte(event, self.failing.values[event]).writer
                yield from [writer] if writer != NONE and self.differs(Use(writer)) else []

    def _as_inputs(self, writers: Iterable[int]) -> Iterator[int]:
        for writer in writers:
            if self.failing.site(writer).role != "argument":
                yield writer
            elif self.alignment.first.branch_of(writer) != NONE:
                yield self.alignment.first.branch_of(writer)
            else:
                yield from self.given_to(self.failing.call_of(writer))

    def unlike_bytes(self, event: int, other: int) -> tuple[list[Byte], list[Byte]]:
        """What each of the two has read. A byte swap that is meant leaves the same bytes."""
        own = self.memory.read_by(event)
        others = self.other_memory.read_by(other)
        is_whole = self.memory.is_whole(own) and self.other_memory.is_whole(others)
        is_load = self.failing.site(event).role == "load"
        if is_load and (is_whole or len(own) != len(others)):
            return own, others
        if len(own) != len(others):
            # One of two texts ends early.
            size = min(len(own), len(others))
            own = [*own[:size], self.memory.byte(event, self.failing.addresses[event] + size)]
            others = [
                *others[:size],
                self.other_memory.byte(other, self.passing.addresses[other] + size),
            ]
        pairs = list(zip(own, others, strict=True))
        unlike = [
            pair
            for pair in pairs
            if None not in (pair[0].value, pair[1].value) and pair[0].value != pair[1].value
        ]
        unlike = unlike[:8] or [pair for pair in pairs if None in (pair[0].value, pair[1].value)]
        return [pair[0] for pair in unlike], [pair[1] for pair in unlike]

    def _through_memory(self, event: int, other: int) -> Iterator[int]:
        own, others = (_events(found) for found in self.unlike_bytes(event, other))
        first = self.alignment.first
        second = self.alignment.second
        copies = [each for each in own if self.failing.site(each).role == "copy"]
        yield from self._as_inputs(each for each in own if each not in copies)
        branches = [*map(first.branch_of, copies), *map(second.branch_of, others)]
        yield from (branch for branch in branches if branch != NONE)
        # Where the two were written by different events, an address or a length has differed.
        # A template of the system has no twins, so there that cannot be told.
        is_unknown = not any(self.failing.code.is_own(self.failing.site(each)) for each in own)
        if (strays := self.strays(own, others)) or is_unknown:
            yield from (
                each for each in (*strays, *copies) if self.failing.site(each).role == "copy"
            )
            for access in (event, *strays):
                yield from self.failing.pointers(access)
        if self.failing.site(event).role == "bytes":
            yield from self.failing.operands(event - 1)

    def strays(self, own: list[int], others: list[int]) -> list[int]:
        """The failing trace's writes that have reached this memory in only one of the traces."""
        twins = [self._back[each] for each in others if self._back[each] != NONE]
        aligned = [each for each in own if self.other[each] != NONE]
        return sorted(set(twins) ^ set(aligned), reverse=True)

    def writers(self, event: int) -> tuple[list[int], list[int]]:
        own, others = self.unlike_bytes(event, self.other[event])
        return _events(own), _events(others)


def _events(found: list[Byte]) -> list[int]:
    events = (event for byte in found for event in (byte.writer, *byte.copies))
    return [event for event in dict.fromkeys(events) if event != NONE]
