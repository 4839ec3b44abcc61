"""The diagnosis of a computed value that differs, although its inputs do not.

Casts have no counterparts, since a cast that one target needs may do nothing on another. So a
difference that a cast makes is first seen in the event that uses it.
"""

from manycell.explain.traces import dataflow
from manycell.explain.traces.memory import WriteIndex
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import NO_EVENT, Trace

_MAX_CAST_DISTANCE = 60
"""How many events may lie between a cast and the use of its result."""
_MAX_STEPS_TO_POINTER = 60
_MAX_POINTER_OFFSET = 1 << 20
"""A number that is this near to a pointer's value may have been computed from it."""
_MIN_ADDRESS = 1 << 16
"""A smaller result of `&` is a test of alignment or a hash, and no address."""
_MAX_SIGNED_CHAR = 127


def diagnose_value(use: Use, uncompared: list[int], pair: TracePair) -> Origin | None:
    """Return why a computed value differs, or None if it does only since addresses do.

    `uncompared` has the events behind it that could not be compared.
    """
    trace = pair.failing
    event = use.event
    casts = select_casts_before(event, uncompared, trace)
    origin = diagnose_casts(use, casts, pair)
    if origin:
        return origin
    # One pointer as a number always differs. The distance between two should not.
    pointer_casts = [cast for cast in casts if trace.get_site(cast).name == "ptrtoint"]
    if len(pointer_casts) == 1:
        return None
    conditional = pair.find_conditional_code(uncompared)
    if conditional != NO_EVENT:
        return Origin(Reason.CONDITIONAL_CODE, conditional, use)
    return Origin(_diagnose_operation(event, pair), event, use)


def _diagnose_operation(event: int, pair: TracePair) -> Reason:
    """Return why an event itself gives another value for the same inputs."""
    trace = pair.failing
    site = trace.get_site(event)
    operands = trace.find_operands(event)
    if site.role == "result" and not trace.is_traced_result(event):
        return Reason.LIBRARY_CALL
    if site.role == "param" and trace.find_caller(event) == NO_EVENT:
        return Reason.WIDTH if _differs_only_in_width(event, pair) else Reason.INPUT
    if operands and site.name.startswith(("shl", "lshr", "ashr")):
        return _diagnose_shift(event, trace.values[operands[-1]], pair)
    if site.kind == "float" or site.name.startswith("fcmp"):
        return Reason.ROUNDING if operands else Reason.CONSTANT
    if _differs_only_in_width(event, pair):
        return Reason.WIDTH
    if site.has_constant or not operands:
        return Reason.CONSTANT
    return Reason.WIDTH


def _diagnose_shift(shift: int, distance: int, pair: TracePair) -> Reason:
    bits = pair.failing.get_site(shift).bits
    if bits != pair.passing.get_site(pair.counterparts[shift]).bits:
        return Reason.WIDTH
    if distance >= bits:
        return Reason.OVERSIZED_SHIFT
    return Reason.CONSTANT


def _differs_only_in_width(event: int, pair: TracePair) -> bool:
    """Return whether one run's value is the other's, cut to fewer bits."""
    counterpart = pair.counterparts[event]
    failing_bits = pair.failing.get_site(event).bits
    passing_bits = pair.passing.get_site(counterpart).bits
    if failing_bits == passing_bits:
        return False
    modulus = 1 << min(failing_bits, passing_bits)
    return pair.failing.values[event] % modulus == pair.passing.values[counterpart] % modulus


def select_casts_before(user: int, events: list[int], trace: Trace) -> list[int]:
    """Return those of some events that are casts, and came shortly before another event."""
    casts = [event for event in events if trace.get_site(event).role == "cast"]
    return [cast for cast in casts if user - cast < _MAX_CAST_DISTANCE]


def diagnose_casts(use: Use, casts: list[int], pair: TracePair) -> Origin | None:
    """Return the first of some casts that would explain why a value differs, or None."""
    for cast in casts:
        for operand in pair.failing.find_operands(cast):
            origin = _diagnose_cast(use, cast, operand, pair)
            if origin:
                return origin
    return None


def _diagnose_cast(use: Use, cast: int, operand: int, pair: TracePair) -> Origin | None:
    trace = pair.failing
    opcode = trace.get_site(cast).name
    if opcode in ("fptosi", "fptoui"):
        integer = trace.get_number(cast, signed=opcode == "fptosi")
        fits = abs(trace.get_number(operand) - integer) <= 1
        return Origin(Reason.ROUNDING if fits else Reason.OUT_OF_RANGE_CONVERSION, cast, use)
    if _loses_bits(cast, trace):
        return Origin(Reason.WIDTH, cast, use)
    is_high_char = trace.get_site(operand).type == "i8" and trace.values[operand] > _MAX_SIGNED_CHAR
    if is_high_char and trace.code.char_signed != pair.passing.code.char_signed:
        # The value of a `char` variable differs from its assignment on, though its bits do not.
        assignment = _find_local_assignment(operand, pair)
        if assignment != NO_EVENT:
            return Origin(Reason.CHAR_SIGN, assignment, Use(assignment))
        return Origin(Reason.CHAR_SIGN, cast, use)
    return None


def _find_local_assignment(load: int, pair: TracePair) -> int:
    """Return the store by which both runs set the local variable of a load, or NO_EVENT."""
    variable = pair.failing.get_site(load).variable
    if variable is None or not variable.is_local:
        return NO_EVENT
    for store in dataflow.find_sources(load, pair.failing_memory):
        if pair.has_counterpart(store) and pair.failing.get_site(store).variable:
            return store
    return NO_EVENT


def _loses_bits(cast: int, trace: Trace) -> bool:
    """Return whether a cast changes a number, be that signed or not. One to `bool` is meant to."""
    site = trace.get_site(cast)
    if site.name not in ("trunc", "ptrtoint") or site.bits == 1:
        return False
    for operand in trace.find_operands(cast):
        fits_signed = trace.get_number(operand, signed=True) == trace.get_number(cast, signed=True)
        fits_unsigned = trace.get_number(operand) == trace.get_number(cast)
        if not fits_signed and not fits_unsigned:
            return True
    return False


def find_truncated_pointer(use: Use, uncompared: list[int], pair: TracePair) -> Origin | None:
    """Return the place where an address is cut to 32 bits on its way to a value, or None.

    An address differs anyway, so this is seen in the failing trace alone.
    """
    trace = pair.failing
    casts = select_casts_before(use.event, uncompared, trace)
    suspects = [cast for cast in casts if _loses_bits(cast, trace)]
    # A mask such as `~3u` has only 32 bits too.
    if trace.get_site(use.event).name == "and" and _MIN_ADDRESS < trace.values[use.event] < 2**32:
        suspects.append(use.event)
    for suspect in suspects:
        # Fewer bits of a pointer are kept only on purpose.
        if trace.get_site(suspect).bits < 32:
            continue
        operands = trace.find_operands(suspect)
        wide_operands = [operand for operand in operands if trace.values[operand] >= 2**32]
        if wide_operands and _is_made_from_pointer(wide_operands[0], pair.failing_memory):
            return Origin(Reason.TRUNCATED_POINTER, suspect, use)
    return None


def _is_made_from_pointer(event: int, memory: WriteIndex) -> bool:
    """Return whether a number comes from a pointer, by steps that hardly change it."""
    trace = memory.trace
    number = trace.values[event]
    for _ in range(_MAX_STEPS_TO_POINTER):
        if trace.get_site(event).kind == "pointer":
            return True
        similar_sources = [
            source
            for source in dataflow.find_sources(event, memory)
            if abs(trace.values[source] - number) < _MAX_POINTER_OFFSET
        ]
        if not similar_sources:
            return False
        event = similar_sources[0]
    return False
