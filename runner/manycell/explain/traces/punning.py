"""Type punning: which line is to blame when memory is written as one type and read as another.

A cast of a pointer leaves no instruction in the IR, so it is looked for in the source's text.
"""

import re
from collections import Counter
from typing import NamedTuple

from manycell.explain.traces import dataflow
from manycell.explain.traces.memory import ByteHistory, WriteIndex
from manycell.explain.traces.trace import NO_EVENT, Trace
from manycell.instruments.tracing.sites import NO_COLUMN

_POINTER_CAST = re.compile(
    r"""
    (?<!sizeof) \( \s*[\w\s:]+ \* [\s\w]* \)  # `(uint32_t *)`, but not `sizeof(void *)`,
    \s* (?![\s\w]*alloc\b) [\w&(]             # and then anything but a call such as `malloc`
    | reinterpret_cast
    """,
    re.VERBOSE,
)
_MAX_CHECKS_PER_SITE = 20


class AliasingViolation(NamedTuple):
    """The events by which a trace breaks the strict aliasing rule."""

    load: int
    store: int
    blamed: int
    """The event whose line is reported."""


def find_pointer_cast(access: int, memory: WriteIndex) -> int:
    """Return where an access's pointer was cast, or was taken of a number; or else NO_EVENT."""
    trace = memory.trace
    for event in (access, *dataflow.follow_pointer(access, memory)):
        site = trace.get_site(event)
        if site.role == "argument" and site.variable and site.variable.is_number:
            return event
        # A line that only loads the pointer may have a cast of something else.
        hands_pointer_on = site.role in ("store", "argument", "return")
        if (event == access or hands_pointer_on) and _has_cast_on_line(event, trace):
            return event
    return NO_EVENT


def _has_cast_on_line(event: int, trace: Trace) -> bool:
    if trace.get_site(event).column == NO_COLUMN:
        return False
    return bool(_POINTER_CAST.search(trace.get_source_line(event)))


def choose_access_to_blame(
    read: int, history: ByteHistory, memory: WriteIndex, *, is_for_byte_order: bool = False
) -> int:
    """Return the access that does not fit the object's own type, or the cast that led to it.

    `history` is that of one of the bytes that were read. The wider of the read and the store is
    suspected first, then a copy between them, and then the narrower. A byte order is mended where
    the whole word is read or written, so then that access is blamed, and not its cast.
    """
    trace = memory.trace
    store = history.writer
    if store != NO_EVENT and trace.get_site(store).role != "store":
        store = NO_EVENT
    # Of a copy, take the side that faces the wider access. Its source is the event before it.
    if _is_store_wider(store, read, trace):
        copy = history.copies[-1] - 1 if history.copies else NO_EVENT
        suspects = [store, copy, read]
    else:
        copy = history.copies[0] if history.copies else NO_EVENT
        suspects = [read, copy, store]

    if copy != NO_EVENT:
        variable = trace.get_site(copy).variable
        if variable and variable.is_number:
            return copy
    for suspect in suspects:
        if suspect == NO_EVENT or _uses_declared_type(suspect, trace):
            continue
        cast = find_pointer_cast(suspect, memory)
        if cast != NO_EVENT:
            return suspect if is_for_byte_order and suspect == suspects[0] else cast
    return read if copy == NO_EVENT else copy


def _is_store_wider(store: int, read: int, trace: Trace) -> bool:
    if store == NO_EVENT:
        return False
    # A library function reads single bytes.
    return trace.get_site(read).role != "load" or trace.get_size(store) > trace.get_size(read)


def _uses_declared_type(access: int, trace: Trace) -> bool:
    """Return whether an access is of a variable, with that variable's own type."""
    site = trace.get_site(access)
    if site.variable is None or site.variable.bits != site.bits:
        return False
    # Matches `*)&number` in `*(int *)&number`, and `*>(&number` after a reinterpret_cast.
    cast_of_address = rf"\*\s*[)>][\s(]*&\s*{re.escape(site.variable.name)}\b"
    return not re.search(cast_of_address, trace.get_source_line(access))


def find_aliasing_violation(
    trace: Trace, memory: WriteIndex, site_ids: set[int]
) -> AliasingViolation | None:
    """Return the first load that reads what was stored as another type, or None.

    `site_ids` has the sites of the source file in which the optimiser has relied on the rule.
    """
    checks = Counter[int]()
    for load, site_id in enumerate(trace.site_ids):
        site = trace.get_site(load)
        if site.role != "load" or not site.alias_type or site_id not in site_ids:
            continue
        if checks[site_id] >= _MAX_CHECKS_PER_SITE:
            continue
        checks[site_id] += 1
        history = memory.find_bytes_read(load)[0]
        if _was_stored_as_other_type(load, history, trace):
            blamed = choose_access_to_blame(load, history, memory)
            return AliasingViolation(load, history.writer, blamed)
    return None


def _was_stored_as_other_type(load: int, first_byte: ByteHistory, trace: Trace) -> bool:
    # memcpy is the allowed way to read memory as another type.
    if first_byte.writer == NO_EVENT or first_byte.copies:
        return False
    stored_type = trace.get_site(first_byte.writer).alias_type
    if not stored_type or stored_type == trace.get_site(load).alias_type:
        return False
    # If the load has read another value, untraced code has written the memory since that store.
    data = trace.get_bytes(load)
    return bool(data) and data[0] == first_byte.value
