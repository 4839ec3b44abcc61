"""The search for the one divergence of two traces that the failure depends on.

It goes back from each symptom through the values that differ. A difference that has healed on the
way, such as a byte swap that is meant, is never reached.
"""

import heapq
import re
from collections.abc import Iterable
from typing import NamedTuple

from manycell.explain.traces import dependencies, memory_origins, symptoms, value_origins
from manycell.explain.traces.alignment import Alignment
from manycell.explain.traces.dependencies import NearestDifferences
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.symptoms import Symptom
from manycell.explain.traces.trace import NO_EVENT, Trace

_MAX_VISITED = 200_000
_MAX_CHECKED_BYTES = 8
_MAX_RANDOM_NUMBERS = 16
# These do the same on every target, or give the name of a folder, which each cell has its own of.
_INNOCENT_FUNCTION = re.compile(r"_*(?:st[rp]n?(?:cpy|cat|dup|len)|getcwd|realpath)(?:_chk)?")
_OFTEN_BY_CHANCE = (Reason.LIBRARY_CALL, Reason.INPUT, Reason.ROUNDING)


def find_origin(pair: TracePair, second_passing: Trace) -> Origin | None:
    """Return the likeliest origin of the failure, or None if no difference explains it.

    `second_passing` is another run of the passing cell. What differs between the two passing runs
    does so by chance, as the time does.
    """
    search = _OriginSearch(pair, second_passing)
    # The surer a kind of symptom is to be the failure itself, the earlier it is tried.
    for find_symptoms in (
        symptoms.find_in_ending,
        symptoms.find_in_results,
        symptoms.find_in_own_memory,
    ):
        origins = []
        for symptom in find_symptoms(pair):
            origin = search.find_likeliest_origin(symptom)
            if origin:
                origins.append(origin)
        if find_symptoms is symptoms.find_in_own_memory:
            # Each struct with a pointer in it leaves other bytes there, by its other size.
            origins = [origin for origin in origins if origin.reason is not Reason.CONSTANT]
        if origins:
            return min(origins, key=lambda origin: origin.reason.harmlessness)
    return None


class _Step(NamedTuple):
    """A differing value that a symptom depends on. Steps sort by their events."""

    event: int
    random_count: int
    """How many of the numbers on the way to it vary by chance."""
    use: Use

    @property
    def is_behind_chance(self) -> bool:
        """Whether it only stirs what is random anyway, as a byte order in a generator does."""
        return self.random_count > _MAX_RANDOM_NUMBERS


class _OriginSearch:
    """The walk backwards from the symptoms. No event is visited for more than one of them."""

    def __init__(self, pair: TracePair, second_passing: Trace) -> None:
        self._pair = pair
        self._second_passing = second_passing
        self._repeats = Alignment(pair.passing, second_passing).first.counterparts
        """For each event of the passing trace, that of the second passing trace, or NO_EVENT."""
        self._visited: set[tuple[int, bool]] = set()
        """The events, each with whether the way to it has led through chance."""

    def find_likeliest_origin(self, symptom: Symptom) -> Origin | None:
        """Return the origin that best explains a symptom, or None if there is no credible one."""
        if isinstance(symptom, Origin):
            return symptom if self._is_credible(symptom) else None
        origins = [origin for origin in self._walk_back(symptom) if self._is_credible(origin)]
        # A caller may ask for a size and merely allocate it. Then it goes on to other calls.
        if origins and _is_intermediate_result(symptom[0].event, self._pair.failing):
            origins = [origin for origin in origins if origin.reason is not Reason.CONSTANT]
        return min(origins, key=_rank_origin, default=None)

    def _walk_back(self, uses: list[Use]) -> list[Origin]:
        """Return the origins of all differences that some values depend on."""
        pair = self._pair
        origins = []
        earliest_first: list[_Step] = []
        differing = dependencies.find_nearest_differences(uses, pair).differing
        self._enqueue(differing, 0, earliest_first)
        while earliest_first and len(self._visited) < _MAX_VISITED:
            step = heapq.heappop(earliest_first)
            inputs = dependencies.find_inputs(step.use, pair)
            behind = dependencies.find_nearest_differences(inputs, pair)
            origin = _diagnose_difference(step.use, behind, pair)
            if origin and (origin.reason.shows_in_one_trace or not step.is_behind_chance):
                origins.append(origin)
            random_count = step.random_count
            if self._is_random_number(step.event):
                random_count += 1
            self._enqueue(behind.differing, random_count, earliest_first)
        return origins

    def _enqueue(self, uses: Iterable[Use], random_count: int, heap: list[_Step]) -> None:
        for use in uses:
            step = _Step(use.event, random_count, use)
            if (use.event, step.is_behind_chance) not in self._visited:
                self._visited.add((use.event, step.is_behind_chance))
                heapq.heappush(heap, step)

    def _is_random_number(self, event: int) -> bool:
        """Return whether an event is a number that differs between the two passing runs."""
        passing = self._pair.passing
        counterpart = self._pair.counterparts[event]
        repeat = self._repeats[counterpart]
        if repeat == NO_EVENT or passing.get_site(counterpart).kind == "pointer":
            return False
        return self._second_passing.values[repeat] != passing.values[counterpart]

    def _is_credible(self, origin: Origin) -> bool:
        return not self._differs_by_chance(origin) and _is_in_users_code(origin, self._pair.failing)

    def _differs_by_chance(self, origin: Origin) -> bool:
        """Return whether an origin's value varies between the two passing runs too."""
        if origin.reason.shows_in_one_trace:
            return False
        passing = self._pair.passing
        counterpart = self._pair.counterparts[origin.shown.event]
        # Addresses always vary. Two count as different only if one is NULL.
        if passing.get_site(counterpart).kind == "pointer":
            return False
        repeat = self._repeats[counterpart]
        if repeat == NO_EVENT:
            return origin.reason in _OFTEN_BY_CHANCE
        return self._second_passing.values[repeat] != passing.values[counterpart]


def _diagnose_difference(use: Use, behind: NearestDifferences, pair: TracePair) -> Origin | None:
    """Return the origin that a differing value is, or None if it only passes a difference on."""
    truncation = value_origins.find_truncated_pointer(use, behind.uncompared, pair)
    if truncation:
        return truncation
    if behind.differing or _may_lack_an_input(use.event, pair):
        return None
    if pair.failing.get_site(use.event).reads_memory:
        return memory_origins.diagnose_read(use, behind.uncompared, pair)
    return value_origins.diagnose_value(use, behind.uncompared, pair)


def _is_in_users_code(origin: Origin, trace: Trace) -> bool:
    # Generated code has constants of its own, such as the flags of Python's calls.
    if origin.reason.may_be_harmless and trace.code.is_generated(trace.get_site(origin.blamed)):
        return False
    if origin.reason is Reason.LIBRARY_CALL:
        site = trace.get_site(origin.blamed)
        call = trace.find_call(origin.blamed) if site.role == "argument" else origin.blamed
        callee = trace.get_site(call).name
        if _INNOCENT_FUNCTION.fullmatch(callee) or trace.code.may_be_untraced(callee):
            return False
    return bool(trace.locate(origin.blamed).location)


def _is_intermediate_result(event: int, trace: Trace) -> bool:
    """Return whether an event is a number after which its thread calls the native code again."""
    site = trace.get_site(event)
    if site.role != "return" or site.kind == "pointer" or site.function == "main":
        return False
    return all(event != thread[-1] for thread in trace.threads)


def _rank_origin(origin: Origin) -> tuple[int, int]:
    """Return a key by which the likeliest of one symptom's origins is the least.

    Of those that are seldom harmless, that is the earliest. Of the others it is the latest, since a
    harmless constant is more often far from the symptom.
    """
    if origin.reason.may_be_harmless:
        return origin.reason.harmlessness, -origin.blamed
    return origin.reason.harmlessness, origin.blamed


def _may_lack_an_input(event: int, pair: TracePair) -> bool:
    """Return whether an event may only seem to be an origin, since an input was not recorded."""
    trace = pair.failing
    if not trace.has_holes:
        return False
    site = trace.get_site(event)
    if site.reads_memory:
        return _may_lack_its_write(event, pair)
    if site.role == "result" and not _is_return_in_both_traces(event, pair):
        # A library function has no events to miss, but a function of the project has.
        return not site.names_callee or site.name in trace.code.functions
    if site.role == "param":
        return trace.find_caller(event) == NO_EVENT
    return site.name != "phi" and len(trace.find_operands(event)) < len(site.operands)


def _may_lack_its_write(read: int, pair: TracePair) -> bool:
    """Return whether the memory that an event reads was last written outside the trace."""
    trace = pair.failing
    histories = pair.failing_memory.find_bytes_read(read, limit=_MAX_CHECKED_BYTES)
    for history, value in zip(histories, trace.get_bytes(read), strict=False):
        if history.value != value:
            return True
    if any(history.writer != NO_EVENT for history in histories):
        return False
    return bool(trace.get_site(read).variable or pair.compare_bytes(read).failing)


def _is_return_in_both_traces(result: int, pair: TracePair) -> bool:
    """Return whether neither trace has stopped recording the function that a result comes from."""
    return_event = result - 1
    return pair.failing.is_traced_result(result) and pair.has_counterpart(return_event)
