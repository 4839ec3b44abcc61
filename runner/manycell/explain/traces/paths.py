"""Telling whether two runs have done the same work in different code, as with and without SSE4.2.

Their values then differ from the call or the `#if` on, which says nothing about the faulty line.
"""

import re

from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair

_MAX_CONDITIONAL_LINES = 3
"""Code that only one cell compiles is blamed only if it is no longer than this."""
_CPU_DETECTION = re.compile(r"(?i)cpuid|cpu_supports|cpu_is|getauxval|ProcessorFeature|xgetbv")
# These are what is left when no fault of a known sort was seen.
_REASONS_WITHOUT_FAULT = (
    Reason.CONDITIONAL_CODE,
    Reason.CONSTANT,
    Reason.INPUT,
    Reason.LIBRARY_CALL,
)


def has_taken_other_path(origin: Origin | None, pair: TracePair) -> bool:
    """Return whether the passing run has used other code, and so cannot show where the fault is."""
    failing = pair.failing
    if origin and _is_result_of_own_function(origin.blamed, pair):
        return True
    if origin and origin.reason not in _REASONS_WITHOUT_FAULT:
        return False
    if origin and _is_in_long_conditional_code(origin, pair):
        return True
    if not list_own_functions(pair):
        return False
    if origin and _CPU_DETECTION.search(failing.get_source_line(origin.blamed)):
        return True
    return not pair.passing.functions_run <= failing.code.functions


def list_own_functions(pair: TracePair) -> list[str]:
    """Return the project's functions that only the failing run has entered."""
    return sorted(pair.failing.functions_run - pair.passing.functions_run)


def _is_result_of_own_function(event: int, pair: TracePair) -> bool:
    """Return whether an event only hands on what a function of the failing run alone returns."""
    trace = pair.failing
    if trace.get_site(event).role != "result" or not trace.is_traced_result(event):
        return False
    return trace.get_site(event - 1).function not in pair.passing.functions_run


def _is_in_long_conditional_code(origin: Origin, pair: TracePair) -> bool:
    """Return whether an origin's call has run many lines that the passing build lacks."""
    if origin.reason is not Reason.CONDITIONAL_CODE:
        return False
    trace = pair.failing
    lines = set()
    for event in range(max(trace.find_entry(origin.blamed), 0), origin.blamed + 1):
        if pair.find_conditional_code([event]) == event:
            site = trace.get_site(event)
            lines.add((site.file, site.line))
    return len(lines) > _MAX_CONDITIONAL_LINES
