"""Telling whether two runs have done the same work in different code, as with and without SSE4.2.

Their values then differ from the call or the `#if` on, which says nothing about the faulty line.
"""

import re

from manycell.explain.traces import dependencies
from manycell.explain.traces.origin import Origin, Reason
from manycell.explain.traces.pair import TracePair

_MAX_UNMATCHED_LINES = 3
"""Code that only one run has is blamed only if it is no longer than this, and has no loop."""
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
    own_functions = list_own_functions(pair)
    has_replacement = bool(own_functions) and _has_run_missing_function(pair)
    if not origin:
        return has_replacement
    if origin.reason.shows_in_one_trace:
        return False
    if origin.reason is Reason.BYTE_ORDER_TEST:
        return True
    trace = pair.failing
    unmatched = [trace.get_site(event) for event in _list_unmatched_inputs(origin, pair)]
    if has_replacement and any(site.function in own_functions for site in unmatched):
        return True
    operations = [site for site in unmatched if site.role == "compute"]
    has_loop = len({id(site) for site in operations}) < len(operations)
    if has_loop or len({(site.file, site.line) for site in operations}) > _MAX_UNMATCHED_LINES:
        return True
    if origin.reason not in _REASONS_WITHOUT_FAULT:
        return False
    return has_replacement or bool(_CPU_DETECTION.search(trace.get_source_line(origin.blamed)))


def list_own_functions(pair: TracePair) -> list[str]:
    """Return the project's functions that only the failing run has entered."""
    return sorted(pair.failing.functions_run - pair.passing.functions_run)


def _has_run_missing_function(pair: TracePair) -> bool:
    """Return whether the passing run has entered a function that the failing build lacks."""
    return not pair.passing.functions_run <= pair.failing.code.functions


def _list_unmatched_inputs(origin: Origin, pair: TracePair) -> list[int]:
    """Return the events of the project that an origin is computed from in the failing run alone."""
    trace = pair.failing
    inputs = dependencies.find_inputs(origin.shown, pair)
    return [
        event
        for event in dependencies.find_nearest_differences(inputs, pair).uncompared
        if trace.code.is_in_project(trace.get_site(event)) and not pair.has_counterpart(event)
    ]
