"""The events by which a failure shows: what the traced code hands to whoever judges it."""

from collections import Counter
from collections.abc import Callable, Iterator

from manycell.explain.traces import punning
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import NONE, Trace
from manycell.instruments.tracing.sites import BYTE_POINTER, EXITS, FIELD, OUTPUTS, UNIT_SHIFT

MOST = 100
OF_ONE_SITE = 3
TRIES_OF_A_SITE = 5000
MOST_PARAMETERS = 20
Symptom = list[Use] | Origin


def of_the_verdict(both: TracePair) -> Iterator[Symptom]:
    """A crash, a failed assert, or an exit code."""
    trace = both.failing
    side = both.alignment.first
    for last in (thread[-1] for thread in reversed(trace.threads)):
        if trace.is_cut:
            yield [Use(branch) for branch in [side.branch_of(last)] if branch != NONE]
        elif EXITS.fullmatch(trace.site(last).name):
            yield list(map(Use, [last, *trace.operands(last)]))
        elif trace.site(last).role != "return":
            yield from _cut_by_the_caller(last, trace)
            branch = side.branch_of(last)
            yield list(map(Use, _inputs_of_the_next(last, trace) if branch == NONE else [branch]))
    ends = _latest(trace, ("return",), lambda n: _is_exit_code(n, both))
    yield list(map(Use, ends))


def _is_exit_code(event: int, both: TracePair) -> bool:
    return both.failing.site(event).function == "main" and bool(both.differs(Use(event)))


def _cut_by_the_caller(last: int, trace: Trace) -> Iterator[Origin]:
    """The function that crashed was given half of a pointer that another had returned."""
    while (call := trace.caller(last)) != NONE:
        last = call
    start = trace.entry(last) + 1
    sites = {n: trace.site(n) for n in range(start, min(start + MOST_PARAMETERS, len(trace)))}
    given = [n for n, site in sites.items() if (site.role, site.kind) == ("param", "pointer")]
    for result in _latest(trace, ("return",), lambda n: trace.site(n).kind == "pointer", tries=9):
        for event in given:
            if (lost := trace.values[result] - trace.values[event]) and not lost % (1 << 32):
                yield Origin(Reason.CUT_BY_CALLER, event, Use(result))


def _inputs_of_the_next(last: int, trace: Trace) -> list[int]:
    """An access is noted once it has succeeded, so the one that crashed is the next site."""
    if trace.site(last).role in ("call", "copy"):
        return trace.operands(last)
    own = trace.ids[last] % (1 << UNIT_SHIFT)
    site = trace.code.sites.get(trace.ids[last] + 1)
    numbers = (site.pointers or site.operands) if site else ()
    found = (last if number == own else trace.latest(last, number) for number in numbers)
    return [event for event in found if event != NONE] or [last]


def of_results(both: TracePair) -> Iterator[Symptom]:
    """What is returned to code that is not traced, is printed, or is left in its memory."""
    roles = "return", "argument", "bytes", "call"
    yield from ([Use(n)] for n in _latest(both.failing, roles, lambda n: _is_result(n, both)))
    yield from _left_out(both, "call", lambda n: bool(OUTPUTS.fullmatch(both.passing.site(n).name)))
    yield from _in_memory(both, of_the_caller=True)


def in_own_memory(both: TracePair) -> Iterator[Symptom]:
    yield from _in_memory(both, of_the_caller=False)
    yield from _left_out(both, "store", lambda n: not both.passing.site(n).variable)


def _is_result(event: int, both: TracePair) -> bool:
    trace = both.failing
    site = both.failing.site(event)
    if site.role == "call":
        return both.alignment.first.branch_of(event) != NONE and bool(OUTPUTS.fullmatch(site.name))
    differs = both.differs(Use(event))
    # Which object is returned, such as True or False, shows only in how it was chosen.
    if site.role == "return":
        is_outermost = trace.entry(event) != NONE and trace.caller(event) == NONE
        return bool(site.kind) and differs is not False and is_outermost
    if not differs or trace.enters(call := trace.call_of(event)):
        return False
    return bool(OUTPUTS.fullmatch(trace.site(call).name))


def _left_out(both: TracePair, role: str, is_seen: Callable[[int], bool]) -> Iterator[Symptom]:
    """The branches by which the failing run has missed something that the passing one does."""
    branch_of = both.alignment.second.branch_of
    for event in _latest(both.passing, (role,), lambda n: branch_of(n) != NONE and is_seen(n)):
        yield [Use(branch_of(event))]


def _in_memory(both: TracePair, *, of_the_caller: bool) -> Iterator[Symptom]:
    trace = both.failing
    for event in _latest(trace, ("store", "copy"), lambda n: _leaves_other_bytes(n, both)):
        source = trace.site([event, *both.memory.lineage(event)][-1])
        is_the_callers = source.role in ("param", "load") or "Py" in source.name
        if source.role not in ("param", "load", "result") or is_the_callers != of_the_caller:
            continue
        if trace.site(event).role == "copy":
            yield [Use(event), Use(event - 1)]
        elif both.differs(Use(event)) is not False:
            yield [Use(event)]
        elif _may_be_for_a_reader_of_bytes(event, both):
            cast = punning.cast_behind(event, trace, both.memory)
            yield from [Origin(Reason.BYTES, cast, Use(event))] * (cast != NONE)


def _may_be_for_a_reader_of_bytes(store: int, both: TracePair) -> bool:
    """A handle is cast to its struct too, and nobody outside reads that."""
    sites = list(map(both.failing.site, both.memory.lineage(store)))
    is_buffer = any(site.variable and site.variable.type == BYTE_POINTER for site in sites)
    return both.is_swapped and (is_buffer or sites[0].name != FIELD)


def _leaves_other_bytes(event: int, both: TracePair) -> bool:
    site = both.failing.site(event)
    if site.variable or not site.pointers or site.kind == "pointer":
        return False
    if (other := both.other[event]) == NONE:
        return both.alignment.first.branch_of(event) != NONE
    if site.role == "copy":
        return bool(both.differs(Use(event)) or both.differs(Use(event - 1)))
    return both.failing.image(event) != both.passing.image(other)


def _latest(
    trace: Trace,
    roles: tuple[str, ...],
    is_wanted: Callable[[int], bool],
    tries: int = TRIES_OF_A_SITE,
) -> Iterator[int]:
    """A few of each site, the last first: a test stops at its first wrong result."""
    sites = {number for number, site in trace.code.sites.items() if site.role in roles}
    found = Counter[int]()
    tried = Counter[int]()
    for event in reversed(range(len(trace))):
        if (number := trace.ids[event]) in sites:
            tried[number] += 1
            if is_wanted(event):
                found[number] += 1
                yield event
                if found.total() >= MOST:
                    return
            if found[number] >= OF_ONE_SITE or tried[number] >= tries:
                sites.remove(number)
