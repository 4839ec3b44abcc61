"""Of all the places where two traces part, the one that the failure depends on.

It goes back from each symptom through the values that differ. A difference that has healed on the
way, as a byte swap that is meant, is never reached.
"""

import heapq
from collections.abc import Iterable, Iterator

from manycell.explain.traces import of_memory, of_numbers, symptoms
from manycell.explain.traces.alignment import Alignment
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.symptoms import Symptom
from manycell.explain.traces.trace import NONE, Trace

MOST_STEPS = 200_000
_SEEN_IN_ONE_TRACE = Reason.CUT_POINTER, Reason.CUT_BY_CALLER, Reason.UNSET


def find(both: TracePair, again: Trace) -> Origin | None:
    """`again` is a second passing run. What differs in that too is chance, as a time is."""
    repeated = Alignment(both.passing, again).first.other
    seen = set[int]()

    def is_real(origin: Origin) -> bool:
        event = both.other[origin.shown.event]
        if origin.reason in _SEEN_IN_ONE_TRACE or both.passing.site(event).kind == "pointer":
            return True
        if (twin := repeated[event]) == NONE:
            return origin.reason not in (Reason.LIBRARY, Reason.INPUT, Reason.ROUNDING)
        return again.values[twin] == both.passing.values[event]

    def likeliest(found: Iterable[Symptom]) -> Iterator[Origin]:
        for symptom in found:
            origins = [symptom] if isinstance(symptom, Origin) else _behind(symptom, both, seen)
            real = [each for each in origins if is_real(each) and _is_the_users(each, both)]
            # A caller may ask for a size and merely allocate it. Then it goes on to other calls.
            if isinstance(symptom, list) and symptom and _is_followed(symptom[0].event, both):
                real = [origin for origin in real if origin.reason is not Reason.CONSTANT]
            if real:
                yield min(real, key=_preference)

    for kind in (symptoms.of_the_verdict, symptoms.of_results, symptoms.in_own_memory):
        if origins := list(likeliest(kind(both))):
            return min(origins, key=lambda origin: origin.reason.rank)
    return None


def _is_the_users(origin: Origin, both: TracePair) -> bool:
    """Generated code has constants of its own, such as the flags of Python's calls."""
    site = both.failing.site(origin.blamed)
    code = both.failing.code
    if origin.reason.rank and code.is_generated(site):
        return False
    return bool(both.failing.place(origin.blamed)[0])


def _is_followed(event: int, both: TracePair) -> bool:
    """Whether it is a result after which the same thread calls the native code again."""
    is_last = any(event == thread[-1] for thread in both.failing.threads)
    return (
        (site := both.failing.site(event)).role == "return"
        and site.function != "main"
        and not is_last
    )


def _preference(origin: Origin) -> tuple[int, int]:
    """The first of the sure ones. A harmless constant is more often far from the symptom."""
    return (rank := origin.reason.rank), -origin.blamed if rank else origin.blamed


def _behind(uses: list[Use], both: TracePair, seen: set[int]) -> Iterator[Origin]:
    waiting: list[Use] = []

    def add(found: list[Use]) -> None:
        for use in (use for use in found if use.event not in seen):
            seen.add(use.event)
            heapq.heappush(waiting, use)

    add(both.nearest_differences(uses)[0])
    while waiting and len(seen) < MOST_STEPS:
        use = heapq.heappop(waiting)
        earlier, passed = both.nearest_differences(both.inputs(use))
        origin = of_numbers.cut_pointer(use, passed, both)
        if not origin and not earlier and not _may_lack_an_input(use.event, both):
            is_read = both.failing.site(use.event).role in ("load", "bytes")
            origin = (of_memory.origin_of if is_read else of_numbers.origin_of)(use, passed, both)
        yield from filter(None, [origin])
        add(earlier)


def _may_lack_an_input(event: int, both: TracePair) -> bool:
    trace = both.failing
    site = both.failing.site(event)
    if not trace.has_holes:
        return False
    if site.role in ("load", "bytes"):
        found = both.memory.read_by(event, 8)
        is_stale = any(
            byte.value != seen for byte, seen in zip(found, trace.image(event), strict=False)
        )
        is_unwritten = all(byte.writer == NONE for byte in found)
        return is_stale or (
            is_unwritten and bool(both.unlike_bytes(event, both.other[event])[0] or site.variable)
        )
    if site.role == "result" and not _has_both_returns(event, both):
        return not site.name or site.name.startswith("_Z") or site.name in trace.code.functions
    if site.role == "param":
        return trace.caller(event) == NONE
    return site.name != "phi" and len(trace.operands(event)) < len(site.operands)


def _has_both_returns(result: int, both: TracePair) -> bool:
    """Either trace may have stopped noting the function that it comes from."""
    return both.memory.is_from_traced_code(result) and both.other[result - 1] != NONE
