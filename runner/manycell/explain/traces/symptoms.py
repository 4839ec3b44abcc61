"""The symptoms of a failure: the differences in what the traced code hands to its test."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator

from manycell.explain.traces import dataflow, punning
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import NO_EVENT, Trace
from manycell.instruments.tracing.sites import (
    BYTE_POINTER,
    EXIT_FUNCTIONS,
    FIELD,
    OUTPUT_FUNCTIONS,
    Role,
    get_index,
)

_MAX_EVENTS_FOUND = 100
_MAX_FOUND_PER_SITE = 3
_MAX_CHECKS_PER_SITE = 5000
_MAX_RETURNED_POINTERS_PER_SITE = 9
_MAX_PARAMETERS = 20
_MAX_OFFSET_IN_OBJECT = 4096
_EVENTS_IN_CRASH = 8

Symptom = list[Use] | Origin
"""The values to go back from, or an origin where the symptom alone shows one."""


def find_in_ending(pair: TracePair) -> Iterator[Symptom]:
    """Yield the symptoms in how the failing run has ended: a crash, an assert or an exit code."""
    for thread in reversed(pair.failing.threads):
        yield from _find_in_end_of_thread(thread[-1], pair)
    exit_codes = _find_last_events(
        pair.failing, ["return"], lambda event: _is_other_exit_code(event, pair)
    )
    yield [Use(event) for event in exit_codes]


def _find_in_end_of_thread(last_event: int, pair: TracePair) -> Iterator[Symptom]:
    trace = pair.failing
    site = trace.get_site(last_event)
    branch = pair.find_deciding_branch(last_event)
    if trace.is_truncated:
        # The run may hang in a loop that the passing one has left.
        if branch != NO_EVENT:
            yield [Use(branch)]
    elif EXIT_FUNCTIONS.fullmatch(site.name):
        yield [Use(event) for event in (last_event, *trace.find_operands(last_event))]
    elif site.role != "return":
        # The thread has crashed, or has called `abort`.
        yield from _find_pointers_truncated_by_caller(last_event, trace)
        yield from _find_pointers_taken_for_ints(last_event, trace)
        if branch != NO_EVENT:
            yield [Use(branch)]
        else:
            yield [Use(event) for event in _find_inputs_of_crash(last_event, trace)]


def _is_other_exit_code(return_event: int, pair: TracePair) -> bool:
    is_in_main = pair.failing.get_site(return_event).function == "main"
    return is_in_main and bool(pair.differs(Use(return_event)))


def _find_pointers_truncated_by_caller(last_event: int, trace: Trace) -> Iterator[Origin]:
    """Yield an origin if the code that crashed was given half of a pointer that it had returned."""
    parameters = _find_pointers_from_caller(last_event, trace)
    returned_pointers = _find_last_events(
        trace,
        ["return"],
        lambda event: trace.get_site(event).kind == "pointer",
        max_checks_per_site=_MAX_RETURNED_POINTERS_PER_SITE,
    )
    for returned in returned_pointers:
        for parameter in parameters:
            whole = trace.values[returned]
            received = trace.values[parameter]
            if whole != received and whole % 2**32 == received % 2**32:
                yield Origin(Reason.TRUNCATED_BY_CALLER, parameter, Use(returned))


def _find_pointers_taken_for_ints(last_event: int, trace: Trace) -> Iterator[Origin]:
    """Yield an origin if the code has crashed on half of what an undeclared function returned."""

    def becomes_pointer(result: int) -> bool:
        if trace.get_site(result).type != "i32" or trace.code.pointer_bytes == 4:
            return False
        # The int is widened, and then made a pointer.
        following = range(result + 1, min(result + 3, len(trace)))
        return any(trace.get_site(event).name == "inttoptr" for event in following)

    # The recorder itself may crash, as it reads a string that a call is about to get.
    last_events = range(max(last_event - _EVENTS_IN_CRASH, 0), last_event + 1)
    pointers = [event for event in last_events if trace.get_site(event).kind == "pointer"]
    used_halves = [trace.values[pointer] % 2**32 for pointer in pointers]
    for result in _find_last_events(trace, ["result"], becomes_pointer):
        if any(0 <= half - trace.values[result] < _MAX_OFFSET_IN_OBJECT for half in used_halves):
            yield Origin(Reason.UNDECLARED_FUNCTION, result, Use(result))


def _find_pointers_from_caller(event: int, trace: Trace) -> list[int]:
    """Return the pointer parameters of the outermost traced call that an event is in."""
    start = _find_outermost_entry(event, trace) + 1
    parameters = []
    for candidate in range(start, min(start + _MAX_PARAMETERS, len(trace))):
        site = trace.get_site(candidate)
        if site.role == "param" and site.kind == "pointer":
            parameters.append(candidate)
    return parameters


def _find_outermost_entry(event: int, trace: Trace) -> int:
    """Return the event at which untraced code has called the code that an event is in."""
    while trace.find_caller(event) != NO_EVENT:
        event = trace.find_caller(event)
    return trace.find_entry(event)


def _find_inputs_of_crash(last_event: int, trace: Trace) -> list[int]:
    """Return the values that the instruction which crashed was given."""
    if trace.get_site(last_event).role in ("call", "copy"):
        return trace.find_operands(last_event)
    # Other instructions are recorded once they have succeeded, so it is the next site that crashed.
    last_site_id = trace.site_ids[last_event]
    crashed_site = trace.code.sites.get(last_site_id + 1)
    if crashed_site is None:
        return [last_event]
    inputs = []
    for index in crashed_site.pointers or crashed_site.operands:
        if index == get_index(last_site_id):
            event = last_event
        else:
            event = trace.find_latest(last_event, index)
        if event != NO_EVENT:
            inputs.append(event)
    return inputs or [last_event]


def find_in_results(pair: TracePair) -> Iterator[Symptom]:
    """Yield the symptoms in what is returned to untraced code, printed, or left in its memory."""

    def is_output_call(passing_event: int) -> bool:
        return bool(OUTPUT_FUNCTIONS.fullmatch(pair.passing.get_site(passing_event).name))

    roles: list[Role] = ["return", "argument", "bytes", "call"]
    for event in _find_last_events(
        pair.failing, roles, lambda event: _is_suspect_result(event, pair)
    ):
        if not _is_idle_part_of_import(event, pair.failing):
            yield [Use(event)]
    yield from _find_skipped_events(pair, "call", is_output_call)
    yield from _find_in_memory(pair, in_callers_memory=True)


def find_in_own_memory(pair: TracePair) -> Iterator[Symptom]:
    """Yield the symptoms in memory that the native code has allocated, which a test may read."""

    def is_through_pointer(passing_event: int) -> bool:
        return pair.passing.get_site(passing_event).variable is None

    yield from _find_in_memory(pair, in_callers_memory=False)
    yield from _find_skipped_events(pair, "store", is_through_pointer)


def _is_suspect_result(event: int, pair: TracePair) -> bool:
    """Return whether an event hands something to untraced code that may differ."""
    trace = pair.failing
    site = trace.get_site(event)
    if site.role == "call":
        is_only_in_failing = pair.find_deciding_branch(event) != NO_EVENT
        return is_only_in_failing and bool(OUTPUT_FUNCTIONS.fullmatch(site.name))
    differs = pair.differs(Use(event))
    if site.role == "return":
        # A pointer cannot be compared, but it counts. Which object is returned, such as True or
        # False, shows only in how it was chosen.
        if not site.kind or differs is False:
            return False
        return trace.find_entry(event) != NO_EVENT and trace.find_caller(event) == NO_EVENT
    if not differs:
        return False
    call = trace.find_call(event)
    if trace.is_traced_call(call):
        return False
    return bool(OUTPUT_FUNCTIONS.fullmatch(trace.get_site(call).name))


def _is_idle_part_of_import(event: int, trace: Trace) -> bool:
    """Return whether an event sets up a Python module that the test goes on to call.

    A module has many constants, and such a test has hardly failed for one of them.
    """
    entry = _find_outermost_entry(event, trace)
    if entry == NO_EVENT:
        return False
    is_argument = trace.get_site(event).role == "argument"
    callee = trace.get_site(trace.find_call(event)).name if is_argument else ""
    is_in_init = trace.get_site(entry).function.startswith("PyInit_")
    if not is_in_init and not callee.startswith("PyModule_"):
        return False
    return entry != _find_outermost_entry(len(trace) - 1, trace)


def _find_skipped_events(
    pair: TracePair, role: Role, is_visible: Callable[[int], bool]
) -> Iterator[Symptom]:
    """Yield the branches by which the failing run has missed a step of the passing one."""

    def is_skipped_and_visible(passing_event: int) -> bool:
        return pair.find_branch_that_skips(passing_event) != NO_EVENT and is_visible(passing_event)

    for passing_event in _find_last_events(pair.passing, [role], is_skipped_and_visible):
        yield [Use(pair.find_branch_that_skips(passing_event))]


def _find_in_memory(pair: TracePair, *, in_callers_memory: bool) -> Iterator[Symptom]:
    """Yield the writes that leave other bytes in the caller's memory, or else in the code's own."""
    trace = pair.failing
    writes = _find_last_events(
        trace, ["store", "copy"], lambda event: _leaves_other_bytes(event, pair)
    )
    for write in writes:
        pointers = list(dataflow.follow_pointer(write, pair.failing_memory))
        if not pointers:
            continue
        # The pointer has come from untraced code: as a parameter, through memory or as a result.
        root = trace.get_site(pointers[-1])
        if root.role not in ("param", "load", "result"):
            continue
        is_callers = root.role != "result" or "Py" in root.name
        if is_callers != in_callers_memory:
            continue
        if trace.get_site(write).role == "copy":
            source = write - 1
            yield [Use(write), Use(source)]
        elif pair.differs(Use(write)) is not False:
            yield [Use(write)]
        elif pair.byte_order_differs and _may_be_read_as_bytes(pointers, trace):
            # The same number is stored, and only its bytes differ.
            cast = punning.find_pointer_cast(write, pair.failing_memory)
            if cast != NO_EVENT:
                yield Origin(Reason.REINTERPRETED_BYTES, write, Use(write))


def _may_be_read_as_bytes(pointers: list[int], trace: Trace) -> bool:
    """Return whether memory may be a buffer, given the events that its address came through.

    An opaque handle is cast to its struct too, and nobody outside reads those fields.
    """
    if trace.get_site(pointers[0]).name != FIELD:
        return True
    variables = [trace.get_site(pointer).variable for pointer in pointers]
    return any(variable and variable.type == BYTE_POINTER for variable in variables)


def _leaves_other_bytes(write: int, pair: TracePair) -> bool:
    """Return whether a write through a pointer leaves other data than the passing run does."""
    site = pair.failing.get_site(write)
    if site.variable or not site.pointers or site.kind == "pointer":
        return False
    if not pair.has_counterpart(write):
        return pair.find_deciding_branch(write) != NO_EVENT
    if site.role == "copy":
        source = write - 1
        return bool(pair.differs(Use(write)) or pair.differs(Use(source)))
    return pair.failing.get_bytes(write) != pair.passing.get_bytes(pair.counterparts[write])


def _find_last_events(
    trace: Trace,
    roles: Collection[Role],
    is_wanted: Callable[[int], bool],
    max_checks_per_site: int = _MAX_CHECKS_PER_SITE,
) -> Iterator[int]:
    """Yield a few events of each site that meet a condition.

    The last come first, since a test stops at its first wrong result.
    """
    open_sites = {site_id for site_id, site in trace.code.sites.items() if site.role in roles}
    checks = Counter[int]()
    hits = Counter[int]()
    for event in reversed(range(len(trace))):
        site_id = trace.site_ids[event]
        if site_id not in open_sites:
            continue
        checks[site_id] += 1
        if is_wanted(event):
            hits[site_id] += 1
            yield event
            if hits.total() >= _MAX_EVENTS_FOUND:
                return
        if hits[site_id] >= _MAX_FOUND_PER_SITE or checks[site_id] >= max_checks_per_site:
            open_sites.remove(site_id)
