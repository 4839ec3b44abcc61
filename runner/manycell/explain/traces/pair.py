"""A failing and a passing trace side by side: whether an event differs from its counterpart.

Unless a name says otherwise, an event here and in the modules above is one of the failing trace.
"""

from collections.abc import Iterable
from typing import NamedTuple

from manycell.explain.traces.alignment import Alignment
from manycell.explain.traces.memory import ByteHistory, WriteIndex
from manycell.explain.traces.trace import NO_EVENT, Trace

_MAX_DIFFERING_BYTES = 8


class Use(NamedTuple):
    """An event, as the operation that uses its value sees it."""

    event: int
    signed: bool | None = None
    """How that operation reads its highest bit, if that is known.

    It matters where the widths differ: 0xffffffff equals a 64-bit -1 only if both are signed.
    """


class ComparedBytes(NamedTuple):
    """The bytes that a read and its counterpart may differ in."""

    failing: list[ByteHistory]
    passing: list[ByteHistory]

    @property
    def failing_writes(self) -> list[int]:
        """The failing trace's events that have written or copied its bytes."""
        return _list_writes(self.failing)

    @property
    def passing_writes(self) -> list[int]:
        """The passing trace's events that have written or copied its bytes."""
        return _list_writes(self.passing)


class TracePair:
    """A failing and a passing trace, aligned with each other."""

    def __init__(self, failing: Trace, passing: Trace) -> None:
        self.failing = failing
        self.passing = passing
        self.byte_order_differs = failing.is_big_endian != passing.is_big_endian
        self.failing_memory = WriteIndex(failing)
        self.passing_memory = WriteIndex(passing)
        self._alignment = Alignment(failing, passing)
        self.counterparts = self._alignment.first.counterparts
        """For each event of the failing trace, that of the passing one, or NO_EVENT."""

    def has_counterpart(self, event: int) -> bool:
        """Return whether the passing trace has an event that stands for this one."""
        return self.counterparts[event] != NO_EVENT

    def find_in_failing(self, passing_event: int) -> int:
        """Return the event of the failing trace that stands for a passing one, or NO_EVENT."""
        return self._alignment.second.counterparts[passing_event]

    def find_deciding_branch(self, event: int) -> int:
        """Return the branch that is why only the failing run has an event, or NO_EVENT."""
        return self._alignment.first.find_deciding_branch(event)

    def find_branch_that_skips(self, passing_event: int) -> int:
        """Return the branch that is why only the passing run has an event, or NO_EVENT."""
        return self._alignment.second.find_deciding_branch(passing_event)

    def find_conditional_code(self, events: Iterable[int]) -> int:
        """Return the first event on a line that only the failing cell compiles, or NO_EVENT."""
        for event in events:
            if self._alignment.is_line_only_in_first(event):
                return event
        return NO_EVENT

    def differs(self, use: Use) -> bool | None:
        """Return whether a value differs from its counterpart's.

        The answer is None if that cannot be told: if there is no counterpart or no value, and for
        two addresses.
        """
        counterpart = self.counterparts[use.event]
        if counterpart == NO_EVENT:
            return None
        failing_site = self.failing.get_site(use.event)
        passing_site = self.passing.get_site(counterpart)
        if not failing_site.kind or failing_site.kind != passing_site.kind:
            return None
        failing_value = self.failing.values[use.event]
        passing_value = self.passing.values[counterpart]
        if failing_site.kind == "pointer":
            is_only_one_null = (failing_value == 0) != (passing_value == 0)
            return True if is_only_one_null else None
        if failing_site.kind == "float" or failing_site.bits == passing_site.bits:
            return failing_value != passing_value
        signed = self.infer_signedness(use)
        if signed is not None:
            return not self._is_same_number(use.event, signed=signed)
        is_same_if_signed = self._is_same_number(use.event, signed=True)
        is_same_if_unsigned = self._is_same_number(use.event, signed=False)
        return not (is_same_if_signed or is_same_if_unsigned)

    def _is_same_number(self, event: int, *, signed: bool) -> bool:
        failing_number = self.failing.get_number(event, signed=signed)
        passing_number = self.passing.get_number(self.counterparts[event], signed=signed)
        return failing_number == passing_number

    def infer_signedness(self, use: Use) -> bool | None:
        """Return whether an integer is signed, by its declaration, its operation or its use."""
        site = self.failing.get_site(use.event)
        if site.variable and site.has_value_of_variable:
            return site.variable.signed
        if site.signed is not None:
            return site.signed
        if site.name.endswith(" nsw"):
            return True
        return use.signed

    def compare_bytes(self, read: int) -> ComparedBytes:
        """Return the bytes that may explain why a load or a `bytes` differs from its counterpart.

        A byte swap that is meant leaves the same bytes in both runs, so those are left out.
        """
        counterpart = self.counterparts[read]
        failing_bytes = self.failing_memory.find_bytes_read(read)
        passing_bytes = self.passing_memory.find_bytes_read(counterpart)
        is_resized = len(failing_bytes) != len(passing_bytes)
        if self.failing.get_site(read).role == "load":
            is_whole_in_failing = self.failing_memory.is_one_whole_store(failing_bytes)
            is_whole_in_passing = self.passing_memory.is_one_whole_store(passing_bytes)
            if is_resized or (is_whole_in_failing and is_whole_in_passing):
                return ComparedBytes(failing_bytes, passing_bytes)
        elif is_resized:
            # One of two strings ends early. Compare them up to and including its terminator.
            length = min(len(failing_bytes), len(passing_bytes))
            failing_end = self.failing_memory.find_history(
                read, self.failing.addresses[read] + length
            )
            passing_end = self.passing_memory.find_history(
                counterpart, self.passing.addresses[counterpart] + length
            )
            failing_bytes = [*failing_bytes[:length], failing_end]
            passing_bytes = [*passing_bytes[:length], passing_end]
        return _select_suspect_bytes(failing_bytes, passing_bytes)

    def find_stray_writes(self, compared: ComparedBytes) -> list[int]:
        """Return the writes that both runs make, but that reach the compared bytes in only one.

        They are events of the failing trace, the last first.
        """
        reach_in_failing = {
            write for write in compared.failing_writes if self.has_counterpart(write)
        }
        reach_in_passing = set(map(self.find_in_failing, compared.passing_writes))
        reach_in_passing.discard(NO_EVENT)
        return sorted(reach_in_failing ^ reach_in_passing, reverse=True)

    def find_read_at_fixed_offset(self, read: int, compared: ComparedBytes) -> int:
        """Return an access that takes a field from one offset of a struct with two layouts.

        The struct's copy has another size in each run, and yet has the bytes in both. The result
        is `read` or a copy on the way to it, or else NO_EVENT.
        """
        roles = [self.failing.get_site(write).role for write in self.find_stray_writes(compared)]
        if "store" not in roles:
            return NO_EVENT
        reader = read
        source = read
        for copy in compared.failing[0].copies if compared.failing else ():
            counterpart = self.counterparts[copy]
            is_in_failing = all(copy in history.copies for history in compared.failing)
            is_in_passing = all(counterpart in history.copies for history in compared.passing)
            if not is_in_failing or not is_in_passing or not self.has_counterpart(source):
                break
            if self.failing.get_size(copy) != self.passing.get_size(counterpart):
                is_fixed = self.subtract_addresses(source) == self.subtract_addresses(copy)
                return reader if is_fixed else NO_EVENT
            reader = copy
            # A copy's source is the event before it.
            source = copy - 1
        return NO_EVENT

    def subtract_addresses(self, access: int) -> int:
        """Return how far the memory of an access lies from that of its counterpart."""
        return self.failing.addresses[access] - self.passing.addresses[self.counterparts[access]]


def _select_suspect_bytes(
    failing_bytes: list[ByteHistory], passing_bytes: list[ByteHistory]
) -> ComparedBytes:
    """Keep the first few bytes that differ. If none is seen to, keep those that are unknown."""
    differing = []
    unknown = []
    for offset, failing_byte in enumerate(failing_bytes):
        passing_byte = passing_bytes[offset]
        if failing_byte.value is None or passing_byte.value is None:
            unknown.append(offset)
        elif failing_byte.value != passing_byte.value:
            differing.append(offset)
    offsets = differing[:_MAX_DIFFERING_BYTES] if differing else unknown
    return ComparedBytes(
        failing=[failing_bytes[offset] for offset in offsets],
        passing=[passing_bytes[offset] for offset in offsets],
    )


def _list_writes(histories: list[ByteHistory]) -> list[int]:
    writes = []
    for history in histories:
        if history.writer != NO_EVENT:
            writes.append(history.writer)
        writes += history.copies
    return list(dict.fromkeys(writes))
