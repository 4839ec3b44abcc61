"""The way of a difference through a file, from a call that writes or seeks to one that reads."""

import re
from bisect import bisect_left

from manycell.explain.traces.pair import TracePair, Use

_READING_FUNCTION = re.compile(r"_*(?:isoc\d+_)?(?:f?read|f?getc|fgets|fscanf|getline)(?:_\w+)?")
_STANDARD_STREAM = re.compile(r"(?i)std(?:out|err)|write\s*\(\s*[12]\s*,")
_MAX_CALLS = 200


def find_differences_in_files(call_or_result: int, pair: TracePair) -> list[int]:
    """Return the differing data and offsets that files were given before a call reads from one."""
    trace = pair.failing
    if not _READING_FUNCTION.fullmatch(trace.get_site(call_or_result).name):
        return []
    end = bisect_left(trace.file_changes, call_or_result)
    differing = []
    for call in trace.file_changes[max(end - _MAX_CALLS, 0) : end]:
        if not _STANDARD_STREAM.search(trace.get_source_line(call)):
            differing += [event for event in trace.find_operands(call) if pair.differs(Use(event))]
    return differing
