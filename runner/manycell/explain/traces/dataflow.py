"""The flow of values within one trace: through operations, calls and memory."""

from collections.abc import Iterator

from manycell.explain.traces.memory import WriteIndex
from manycell.explain.traces.trace import NO_EVENT, Trace

_MAX_SOURCE_BYTES = 64
"""Of a longer read, only the writers of this many bytes count as its sources."""
_MAX_EVENTS_SINCE_BRANCH = 40
_MAX_POINTER_STEPS = 60


def find_sources(event: int, memory: WriteIndex) -> list[int]:
    """Return the events that an event's value comes straight from."""
    trace = memory.trace
    site = trace.get_site(event)
    if site.reads_memory:
        histories = memory.find_bytes_read(event, limit=_MAX_SOURCE_BYTES)
        writers = dict.fromkeys(history.writer for history in histories)
        return [writer for writer in writers if writer != NO_EVENT]
    if site.role == "param":
        return _find_arguments_for(event, trace)
    if site.role == "result" and trace.is_traced_result(event):
        return_event = event - 1
        return [return_event]
    sources = trace.find_operands(event)
    if site.name == "phi":
        # Which of its operands a `phi` takes depends on the way by which it was reached.
        branch = _find_previous_branch(event, trace)
        if branch != NO_EVENT:
            sources.append(branch)
    return sources


def follow_pointer(access: int, memory: WriteIndex) -> Iterator[int]:
    """Yield the events that the address of a memory access has come through, nearest first."""
    trace = memory.trace
    sources = trace.find_pointers(access)
    for _ in range(_MAX_POINTER_STEPS):
        pointers = [source for source in sources if trace.get_site(source).kind == "pointer"]
        if not pointers:
            return
        pointer = pointers[0]
        yield pointer
        # What a function such as `malloc` returns does not come from its arguments.
        if trace.get_site(pointer).role == "result" and not trace.is_traced_result(pointer):
            return
        sources = find_sources(pointer, memory)


def _find_arguments_for(parameter: int, trace: Trace) -> list[int]:
    """Return the argument that was passed for a parameter, or nothing if that is not traced."""
    call = trace.find_caller(parameter)
    if call == NO_EVENT:
        return []
    position = trace.get_site(parameter).name
    return [event for event in trace.find_operands(call) if trace.get_site(event).name == position]


def _find_previous_branch(event: int, trace: Trace) -> int:
    """Return the branch that came shortly before an event in the same call, or NO_EVENT."""
    earliest = max(event - _MAX_EVENTS_SINCE_BRANCH + 1, 0)
    for earlier in reversed(range(earliest, event)):
        if (
            trace.frames[earlier] == trace.frames[event]
            and trace.get_site(earlier).role == "branch"
        ):
            return earlier
    return NO_EVENT
