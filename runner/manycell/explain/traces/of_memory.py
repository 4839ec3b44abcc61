"""Why what is read from memory differs, where no value that was written there does."""

from manycell.explain.traces import of_numbers, punning
from manycell.explain.traces.memory import Byte
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import NONE


def origin_of(use: Use, passed: list[int], both: TracePair) -> Origin | None:
    trace = both.failing
    event = use.event
    site = trace.site(event)
    other = both.other[event]
    unlike = both.unlike_bytes(event, other)[0]
    whole = both.memory.read_by(event)
    if not (unlike or whole):
        return None
    byte = (unlike or whole)[0]
    is_resized = trace.size(event) != both.passing.size(other)
    if site.variable and site.role == "load":
        if site.variable.is_local and max([byte.writer, *byte.copies]) < trace.entry(event):
            return Origin(Reason.UNSET, event, use)
        if not site.variable.is_local and byte.writer == NONE:
            return Origin(Reason.WIDTH if is_resized else Reason.CONSTANT, event, use)
    if byte.writer != NONE and trace.site(byte.writer).role == "argument":
        return Origin(Reason.LIBRARY, byte.writer, use)
    if own := list(filter(both.alignment.is_only_in_first, passed)):
        return Origin(Reason.OWN_CODE, own[0], use)
    if unlike and (moved := _misplaced(event, byte, both)) != NONE:
        return Origin(Reason.LAYOUT, moved, use)
    if both.memory.is_whole(whole) and site.role == "load" and not is_resized:
        # Its store has no twin to differ from, as that of a parameter.
        return of_numbers.by_a_cast(use, of_numbers.casts_among(passed, byte.writer, trace), both)
    if byte.writer == NONE and not is_resized and (unlike or not both.is_swapped):
        return Origin(Reason.INPUT, event, use)
    return Origin(Reason.BYTES, punning.blamed(event, byte, trace, both.memory), use)


def _misplaced(read: int, byte: Byte, both: TracePair) -> int:
    """A field at another offset is harmless while each access agrees on it."""
    if not (strays := both.strays(*both.writers(read))) and byte.writer != NONE:
        return NONE
    own = both.failing.addresses
    others = both.passing.addresses
    twin = both.other
    for copy in (each for each in byte.copies[:1] if twin[each] != NONE):
        if own[read] - own[copy] != others[twin[read]] - others[twin[copy]]:
            return read
    accesses = read, *(copy - 1 for copy in byte.copies), *byte.copies, *strays
    return next((found for each in accesses if (found := _moved(each, both)) != NONE), NONE)


def _moved(access: int, both: TracePair) -> int:
    """Where its address was put at another distance from the pointer that it comes from."""
    if (other := both.other[access]) == NONE:
        return NONE
    later = access
    places = (both.failing.addresses[access], both.passing.addresses[other])
    for event in both.memory.lineage(access):
        if (other := both.other[event]) != NONE:
            now = both.failing.values[event], both.passing.values[other]
            if places[0] - now[0] != places[1] - now[1]:
                return later
            later = event
            places = now
    return NONE
