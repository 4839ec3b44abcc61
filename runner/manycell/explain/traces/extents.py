"""The choice of which part to trace of a test that is too long for one trace.

The choice is made from a *survey* of a failing and of a passing run. A survey is a trace that has
only the outputs and a sample of the calls, each with its process and its time. Time is counted in
events, recorded or not.
"""

from collections.abc import Iterator
from typing import NamedTuple

from manycell.explain.traces.code import SiteKey
from manycell.explain.traces.trace import MAX_EVENTS, Extent, Landmark, Trace

SURVEY = Extent(max_per_site=20_000, is_survey=True)
"""The extent that records a survey."""

_MAX_TRACED_PROCESSES = 8
_PER_SITE_LIMITS = (20_000, 500)
_MIN_LEAD = MAX_EVENTS // 30
"""How long before the failure a trace should start, if it is to hold the cause."""
_MAX_LEAD = MAX_EVENTS // 2
"""How long before the failure a trace may start, if it is to reach it."""
_RARE_CALL_COUNT = 64
"""A call that has run fewer times is rare. A survey has all of those; see tracer.c."""

Extents = tuple[Extent, Extent]
"""An extent for the failing run, and then one for the passing run."""


class PartToTrace(NamedTuple):
    """A part of a long test that may hold the cause of its failure."""

    extents: Extents
    description: str
    """The words that tell the user which part it is."""


class _CallKey(NamedTuple):
    """The name of one call that is the same in the surveys of two builds."""

    process: int
    site: SiteKey
    earlier_runs: int


def choose_parts_to_trace(
    failing: Trace, passing: Trace, *, stops_at_failure: bool
) -> Iterator[PartToTrace]:
    """Yield the parts of a test that are worth a trace, the most promising first.

    `failing` and `passing` are surveys. `stops_at_failure` says that the failing run ends at its
    first wrong result.
    """
    processes = _find_processes_with_other_output(failing, passing)
    if processes and len(failing.output_hashes) > 1:
        extent = Extent(processes=processes)
        yield PartToTrace((extent, extent), "in the processes whose output differs")
    if len(failing) > 0:
        failure = _find_failure(failing, passing, stops_at_failure=stops_at_failure)
        extents = _choose_start_before(failure, failing, passing)
        if extents:
            yield PartToTrace(extents, "shortly before the failure")
    for limit in _PER_SITE_LIMITS:
        extent = Extent(max_per_site=limit, processes=processes)
        yield PartToTrace((extent, extent), f"among the first {limit:,} of each operation")


def _find_processes_with_other_output(failing: Trace, passing: Trace) -> tuple[int, ...]:
    processes = []
    for process in range(min(len(failing.output_hashes), len(passing.output_hashes))):
        if failing.output_hashes[process] != passing.output_hashes[process]:
            processes.append(process)
    return tuple(processes[:_MAX_TRACED_PROCESSES])


def _find_failure(failing: Trace, passing: Trace, *, stops_at_failure: bool) -> int:
    """Return the event of the failing survey at which the failure shows."""
    last_event = max(range(len(failing)), key=lambda event: _get_time(failing, event))
    if stops_at_failure:
        return last_event
    outputs = list(zip(_find_outputs(failing), _find_outputs(passing), strict=False))
    # A message that only the failing run prints says more than a number that differs.
    for failing_output, passing_output in outputs:
        if failing.get_site(failing_output).line != passing.get_site(passing_output).line:
            return failing_output
    for failing_output, passing_output in outputs:
        # One of the two builds may have only the lower 32 bits.
        if failing.values[failing_output] % 2**32 != passing.values[passing_output] % 2**32:
            return failing_output
    return last_event


def _choose_start_before(failure: int, failing: Trace, passing: Trace) -> Extents | None:
    """Return extents that start at a call which both runs make in good time before the failure."""
    failing_calls = _index_calls(failing)
    passing_calls = _index_calls(passing)

    def get_lead(call: _CallKey) -> int:
        return _get_time(failing, failure) - _get_time(failing, failing_calls[call])

    def rank_call(call: _CallKey) -> tuple[bool, bool, int]:
        # A rare call is better, since its count is the surest to mean the same in both runs.
        is_too_near = get_lead(call) < _MIN_LEAD
        is_frequent = call.earlier_runs >= _RARE_CALL_COUNT
        return is_too_near, is_frequent, -get_lead(call)

    process = _get_process(failing, failure)
    candidates = []
    for call in failing_calls:
        if call in passing_calls and call.process == process and 0 <= get_lead(call) < _MAX_LEAD:
            candidates.append(call)
    if not candidates:
        return None
    best = min(candidates, key=rank_call)
    return _start_at(failing, failing_calls[best]), _start_at(passing, passing_calls[best])


def _index_calls(survey: Trace) -> dict[_CallKey, int]:
    """Return the events of the calls that another build's survey may have too."""
    calls = {}
    for event in survey.find_events(lambda site: site.role == "call"):
        site_key = survey.code.keys.get(survey.site_ids[event])
        if site_key:
            calls[_CallKey(_get_process(survey, event), site_key, survey.counts[event])] = event
    return calls


def _start_at(survey: Trace, event: int) -> Extent:
    process = _get_process(survey, event)
    return Extent(start=Landmark(process, survey.site_ids[event], survey.counts[event]))


def _find_outputs(survey: Trace) -> list[int]:
    return survey.find_events(lambda site: site.role != "call")


def _get_process(survey: Trace, event: int) -> int:
    """Return an event's process, which a survey keeps in the place of the frame."""
    return survey.frames[event]


def _get_time(survey: Trace, event: int) -> int:
    """Return an event's time, which a survey keeps in the place of the address."""
    return survey.addresses[event]
