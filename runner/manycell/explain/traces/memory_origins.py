"""The diagnosis of a read from memory that differs, although no value that was written does."""

import re

from manycell.explain.traces import dataflow, punning, value_origins
from manycell.explain.traces.memory import ByteHistory
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import ComparedBytes, TracePair, Use
from manycell.explain.traces.trace import NO_EVENT, Trace

_EVENTS_TO_COMPARISON = 4
_EVENTS_IN_COMPARISON = 8
# Matches `&header,` in a call that reads straight into a struct or a number.
_OBJECT_AS_ARGUMENT = re.compile(r"&\s*[\w.>-]+\s*,")


def diagnose_read(use: Use, uncompared: list[int], pair: TracePair) -> Origin | None:
    """Return why a load or a `bytes` differs, or None if that cannot be told.

    `uncompared` has the events behind it that could not be compared.
    """
    trace = pair.failing
    read = use.event
    site = trace.get_site(read)
    compared = pair.compare_bytes(read)
    all_bytes = pair.failing_memory.find_bytes_read(read)
    suspect_bytes = compared.failing or all_bytes
    if not suspect_bytes:
        return None
    history = suspect_bytes[0]
    is_written = history.writer != NO_EVENT
    is_resized = trace.get_size(read) != pair.passing.get_size(pair.counterparts[read])

    if pair.byte_order_differs and _is_test_of_byte_order(read, history, trace):
        return Origin(Reason.BYTE_ORDER_TEST, read, use)
    if pair.byte_order_differs and _is_compared_with_own_first_byte(read, trace):
        return Origin(Reason.BYTE_ORDER_TEST, read, use)

    if site.variable and site.role == "load":
        if site.variable.is_local and _is_from_before_the_call(history, read, trace):
            return Origin(Reason.UNINITIALISED, read, use)
        # A global that nothing has written still has the value of its initialiser.
        if not site.variable.is_local and not is_written:
            return Origin(Reason.WIDTH if is_resized else Reason.CONSTANT, read, use)

    if is_written and trace.get_site(history.writer).role == "argument":
        return _diagnose_librarys_bytes(use, history, pair)

    idle_argument = _find_argument_written_only_in_passing(read, pair)
    if idle_argument != NO_EVENT:
        return Origin(Reason.LIBRARY_CALL, idle_argument, use)

    conditional = pair.find_conditional_code(uncompared)
    if conditional != NO_EVENT:
        return Origin(Reason.CONDITIONAL_CODE, conditional, use)

    misplaced = _find_misplaced_access(read, compared, pair)
    if misplaced != NO_EVENT:
        return Origin(Reason.LAYOUT, misplaced, use)

    if site.role == "load" and not is_resized and pair.failing_memory.is_one_whole_store(all_bytes):
        # The store has no counterpart to differ from, as that of a parameter has not.
        casts = value_origins.select_casts_before(history.writer, uncompared, trace)
        return value_origins.diagnose_casts(use, casts, pair)

    # The source of a copy has another size only because a `sizeof` has.
    is_copied = read + 1 < len(trace) and trace.get_site(read + 1).role == "copy"
    if site.role == "bytes" and is_copied and is_resized:
        return Origin(Reason.CONSTANT, read, use)

    is_only_byte_order = pair.byte_order_differs and not compared.failing
    if not is_written and not is_resized and not is_only_byte_order:
        return Origin(Reason.INPUT, read, use)

    blamed = punning.choose_access_to_blame(
        read, history, pair.failing_memory, is_for_byte_order=pair.byte_order_differs
    )
    return Origin(Reason.REINTERPRETED_BYTES, blamed, use)


def _diagnose_librarys_bytes(use: Use, history: ByteHistory, pair: TracePair) -> Origin:
    """Return why a read differs, given that a function such as `fread` has filled its memory."""
    trace = pair.failing
    read = use.event
    data = trace.get_bytes(read)
    other_data = pair.passing.get_bytes(pair.counterparts[read])
    common_size = min(len(data), len(other_data))
    has_same_bytes = common_size > 0 and data[:common_size] == other_data[:common_size]
    is_load = trace.get_site(read).role == "load"
    if not has_same_bytes or not is_load or not pair.failing_memory.is_buffer(history.writer):
        return Origin(Reason.LIBRARY_CALL, history.writer, use)

    # The bytes become a number where they are first copied into one, or else where they are read.
    for copy in reversed(history.copies):
        if trace.get_size(copy) == len(data):
            return Origin(Reason.REINTERPRETED_BYTES, copy, use)
    if _OBJECT_AS_ARGUMENT.search(trace.get_source_line(history.writer)):
        return Origin(Reason.REINTERPRETED_BYTES, history.writer, use)
    reason = Reason.REINTERPRETED_BYTES if len(data) == len(other_data) else Reason.WIDTH
    return Origin(reason, read, use)


def _find_argument_written_only_in_passing(read: int, pair: TracePair) -> int:
    """Return the address through which a library has changed a variable in the other run alone."""
    site = pair.failing.get_site(read)
    if site.role != "load" or not site.variable:
        return NO_EVENT
    for history in pair.passing_memory.find_bytes_read(pair.counterparts[read]):
        if history.writer != NO_EVENT and pair.passing.get_site(history.writer).role == "argument":
            return pair.find_in_failing(history.writer)
    return NO_EVENT


def _is_test_of_byte_order(read: int, history: ByteHistory, trace: Trace) -> bool:
    """Return whether a read takes one byte of a constant, only to compare it or to return it."""
    site = trace.get_site(read)
    if site.role != "load" or site.bits != 8 or not site.variable:
        return False
    if history.writer != NO_EVENT and trace.find_operands(history.writer):
        return False
    following = range(read + 1, min(read + _EVENTS_TO_COMPARISON, len(trace)))
    roles = [trace.get_site(event).role for event in following]
    return next((role for role in roles if role != "cast"), "") in ("compare", "return")


def _is_compared_with_own_first_byte(read: int, trace: Trace) -> bool:
    """Return whether a line reads one address both as a word and as a byte, and then compares."""
    site = trace.get_site(read)
    if site.role != "load" or site.bits == 8:
        return False
    has_byte = False
    has_comparison = False
    end = min(read + _EVENTS_IN_COMPARISON, len(trace))
    for event in range(max(read - _EVENTS_IN_COMPARISON, 0), end):
        other = trace.get_site(event)
        if other.line != site.line:
            continue
        if other.role == "load" and other.bits == 8:
            has_byte = has_byte or trace.addresses[event] == trace.addresses[read]
        has_comparison = has_comparison or other.role == "compare"
    return has_byte and has_comparison


def _is_from_before_the_call(history: ByteHistory, read: int, trace: Trace) -> bool:
    """Return whether nothing has written a byte since the function that reads it began."""
    last_write = max([history.writer, *history.copies])
    return last_write < trace.find_entry(read)


def _find_misplaced_access(read: int, compared: ComparedBytes, pair: TracePair) -> int:
    """Return the event that makes a read get its bytes from another offset, or NO_EVENT.

    A field at another offset is harmless while each access agrees on it.
    """
    if not compared.failing:
        return NO_EVENT
    fixed_read = pair.find_read_at_fixed_offset(read, compared)
    if fixed_read != NO_EVENT:
        return fixed_read
    history = compared.failing[0]
    stray_writes = pair.find_stray_writes(compared)
    if history.writer != NO_EVENT and not stray_writes:
        return NO_EVENT
    if history.copies and _reads_other_part_of_copy(read, history.copies[0], pair):
        return read
    copy_sources = [copy - 1 for copy in history.copies]
    for access in (read, *copy_sources, *history.copies, *stray_writes):
        moved = _find_differing_offset(access, pair)
        if moved != NO_EVENT:
            return moved
    return NO_EVENT


def _reads_other_part_of_copy(read: int, copy: int, pair: TracePair) -> bool:
    """Return whether a read is at another distance from the start of a copy in the two runs."""
    if not pair.has_counterpart(copy):
        return False
    return pair.subtract_addresses(read) != pair.subtract_addresses(copy)


def _find_differing_offset(access: int, pair: TracePair) -> int:
    """Return the event that has added another offset to an access's pointer, or NO_EVENT.

    The distance between the two runs' pointers stays the same for as long as both add the same.
    """
    if not pair.has_counterpart(access):
        return NO_EVENT
    distance = pair.subtract_addresses(access)
    derived = access
    for pointer in dataflow.follow_pointer(access, pair.failing_memory):
        if not pair.has_counterpart(pointer):
            continue
        passing_pointer = pair.counterparts[pointer]
        if pair.failing.values[pointer] - pair.passing.values[passing_pointer] != distance:
            return derived
        derived = pointer
    return NO_EVENT
