"""Memory that is written as one type and read as another: which line is to blame."""

import re
from collections import Counter

from manycell.explain.traces.memory import Byte, Memory
from manycell.explain.traces.trace import NONE, Trace

_POINTER_CAST = re.compile(
    r"(?<!sizeof)\(\s*[\w\s:]+\*[\s\w]*\)\s*(?![\s\w]*alloc\b)[\w&(]|reinterpret_cast"
)
_TRIES_OF_A_SITE = 20


def cast_behind(access: int, trace: Trace, memory: Memory) -> int:
    """Where its pointer was cast, or made from the address of a number. Otherwise NONE."""
    for event in (access, *memory.lineage(access)):
        site = trace.site(event)
        is_taken = site.role == "argument" and site.variable and site.variable.bits
        is_own_line = event == access or site.role in ("store", "argument", "return")
        if is_taken or (
            is_own_line and site.column >= 0 and _POINTER_CAST.search(trace.text(event))
        ):
            return event
    return NONE


def _is_named(event: int, trace: Trace) -> bool:
    """Whether it is of a variable, with that variable's own type."""
    site = trace.site(event)
    return bool(site.variable and site.variable.bits == site.bits and not _is_cast(event, trace))


def _is_cast(event: int, trace: Trace) -> bool:
    site = trace.site(event)
    name = re.escape(site.variable.name) if site.variable else ""
    return bool(re.search(rf"\*\s*[)>][\s(]*&\s*{name}\b", trace.text(event)))


def blamed(read: int, byte: Byte, trace: Trace, memory: Memory) -> int:
    """The access that does not fit the object's own type."""
    store = byte.writer if byte.writer != NONE and trace.site(byte.writer).role == "store" else NONE
    reads_wider = trace.site(read).role == "load" and (
        store == NONE or trace.size(read) >= trace.size(store)
    )
    wide, narrow = (read, store) if reads_wider or store == NONE else (store, read)
    # The copy's pointer on the wider side: its target, or the event that notes its source.
    copy = (byte.copies[0] if wide == read else byte.copies[-1] - 1) if byte.copies else NONE
    suspects = [
        each for each in (wide, copy, narrow) if each != NONE and not _is_named(each, trace)
    ]
    if copy != NONE and (variable := trace.site(copy).variable) and variable.bits:
        return copy
    found = (cast_behind(each, trace, memory) for each in suspects)
    return next((each for each in found if each != NONE), read if copy == NONE else copy)


def against_aliasing(trace: Trace, memory: Memory, units: set[int]) -> tuple[int, int, int] | None:
    """The first load that reads what was stored as another type: it, the store and the blame.

    `units` are the sites of the source file in which the optimiser has relied on the rule.
    """
    tries = Counter[int]()
    for event, number in enumerate(trace.ids):
        site = trace.code.sites[number]
        if site.role != "load" or not site.alias or tries[number] >= _TRIES_OF_A_SITE:
            continue
        tries[number] += 1
        byte = memory.read_by(event)[0]
        if number not in units or byte.writer == NONE or byte.copies:
            continue
        stored = trace.site(byte.writer).alias
        seen = trace.image(event)[:1]
        if stored and stored != site.alias and byte.value in tuple(seen):
            return event, byte.writer, blamed(event, byte, trace, memory)
    return None
