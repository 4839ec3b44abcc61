"""The step backwards from a difference between two traces, to the events that it depends on."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from manycell.explain.traces import dataflow, file_flow
from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import NO_EVENT, Trace

_MAX_UNCOMPARED = 3000
_MAX_TEMPLATE_BRANCHES = 50
# These two match the operations that read their operands as signed, and as unsigned.
_SIGNED_OPERATION = re.compile(r"sext|sitofp|sdiv|srem|ashr|icmp s..|.* nsw")
_UNSIGNED_OPERATION = re.compile(r"zext|uitofp|udiv|urem|lshr|icmp u..")


class NearestDifferences(NamedTuple):
    """The outcome of a search backwards that stops at each value which can be compared."""

    differing: list[Use]
    """The values at which it stopped since they differ."""
    uncompared: list[int]
    """The events that it went through, nearest first: casts, addresses and the like."""


def find_nearest_differences(uses: Iterable[Use], pair: TracePair) -> NearestDifferences:
    """Return those of some values that differ, and look behind those that cannot be compared."""
    differing = []
    uncompared: dict[int, None] = {}  # This is a set that keeps its order.
    queue = deque(uses)
    while queue:
        use = queue.popleft()
        differs = pair.differs(use)
        if differs:
            differing.append(use)
        elif differs is None and use.event not in uncompared and len(uncompared) < _MAX_UNCOMPARED:
            uncompared[use.event] = None
            queue += _look_behind(use, pair)
    return NearestDifferences(differing, list(uncompared))


def _look_behind(use: Use, pair: TracePair) -> list[Use]:
    """Return what to look at in the place of a value that cannot be compared."""
    branch = pair.find_deciding_branch(use.event)
    if branch == NO_EVENT:
        return find_inputs(use, pair)
    # A branch that has gone the other way is reason enough for all that follows it.
    if pair.differs(Use(branch)):
        return [Use(branch)]
    return [Use(branch), *find_inputs(use, pair)]


def find_inputs(use: Use, pair: TracePair) -> list[Use]:
    """Return the values that an event reads, and so could have got a difference from."""
    trace = pair.failing
    event = use.event
    site = trace.get_site(event)
    if site.role == "result" and not trace.is_traced_result(event):
        # The size that is passed to `malloc` matters only if the result is NULL in one run.
        if site.kind == "pointer" and not pair.differs(use):
            return []
        return [Use(argument) for argument in _find_library_inputs(event, pair)]

    if site.reads_memory and pair.has_counterpart(event):
        sources = _find_inputs_of_read(event, pair)
    else:
        sources = dataflow.find_sources(event, pair.failing_memory)
        if site.reads_memory:
            sources = _replace_library_writers(sources, pair)
        if not trace.code.is_in_project(site):
            sources += _find_branches_in_template(event, pair)
    signed = _infer_operand_signedness(use, pair)
    return [Use(source, signed) for source in sources]


def _infer_operand_signedness(use: Use, pair: TracePair) -> bool | None:
    """Return whether an event reads its inputs as signed, or None if that is not known."""
    site = pair.failing.get_site(use.event)
    if site.role not in ("cast", "compute", "compare"):
        return pair.infer_signedness(use)
    counterpart = pair.counterparts[use.event]
    if counterpart != NO_EVENT and pair.passing.get_site(counterpart).name != site.name:
        return None
    if _SIGNED_OPERATION.fullmatch(site.name):
        return True
    if _UNSIGNED_OPERATION.fullmatch(site.name):
        return False
    # The type of these results says nothing of the operands' type.
    if site.role == "compare" or site.name == "trunc":
        return None
    return pair.infer_signedness(use)


def _find_inputs_of_read(read: int, pair: TracePair) -> list[int]:
    """Return what a load or a `bytes` depends on, as far as it differs from its counterpart."""
    trace = pair.failing
    compared = pair.compare_bytes(read)
    # The struct's other size, and all that follows from that, is then no fault.
    if pair.find_read_at_fixed_offset(read, compared) != NO_EVENT:
        return []
    writes = compared.failing_writes
    copies = _select_copies(writes, trace)
    inputs = _replace_library_writers([write for write in writes if write not in copies], pair)

    # A write that only one of the runs makes depends on the branch that has led to it.
    branches = [pair.find_deciding_branch(copy) for copy in copies]
    branches += [pair.find_branch_that_skips(write) for write in compared.passing_writes]
    inputs += [branch for branch in branches if branch != NO_EVENT]

    # Where the two were written by different events, an address or a length has differed.
    # The events of a system's template have no counterparts, so there that cannot be told.
    stray_writes = pair.find_stray_writes(compared)
    is_written_by_project = any(trace.code.is_in_project(trace.get_site(write)) for write in writes)
    if stray_writes or not is_written_by_project:
        inputs += _select_copies(stray_writes, trace)
        inputs += copies
        for access in (read, *stray_writes):
            inputs += trace.find_pointers(access)
    # A store may also miss the bytes by being too narrow.
    for write in stray_writes:
        is_store = trace.get_site(write).role == "store"
        if is_store and trace.get_size(write) != pair.passing.get_size(pair.counterparts[write]):
            inputs.append(write)

    if trace.get_site(read).role == "bytes":
        length_event = read - 1
        inputs += trace.find_operands(length_event)
    return inputs


def _select_copies(writes: Iterable[int], trace: Trace) -> list[int]:
    return [write for write in writes if trace.get_site(write).role == "copy"]


def _replace_library_writers(writers: Iterable[int], pair: TracePair) -> list[int]:
    """Return the writers, with what an untraced function depends on in the place of that one."""
    trace = pair.failing
    inputs = []
    for writer in writers:
        if trace.get_site(writer).role != "argument":
            inputs.append(writer)
            continue
        branch = pair.find_deciding_branch(writer)
        if branch != NO_EVENT:
            inputs.append(branch)
        else:
            inputs += _find_library_inputs(trace.find_call(writer), pair)
    return inputs


def _find_library_inputs(call_or_result: int, pair: TracePair) -> list[int]:
    """Return the numbers that an untraced function is given, and the values that it may read."""
    trace = pair.failing
    inputs = file_flow.find_differences_in_files(call_or_result, pair)
    for argument in trace.find_operands(call_or_result):
        site = trace.get_site(argument)
        if site.kind != "pointer" or pair.differs(Use(argument)):
            inputs.append(argument)
        elif site.variable and site.variable.is_number:
            # It is given the address of a number, as in `gmtime(&moment)`.
            writer = pair.failing_memory.find_history(argument, trace.values[argument]).writer
            if writer != NO_EVENT and pair.differs(Use(writer)):
                inputs.append(writer)
    return inputs


def _find_branches_in_template(event: int, pair: TracePair) -> list[int]:
    """Return the branches that may have chosen a value in a template such as std::max_element.

    A template's events have no counterparts, so a branch that has gone the other way leaves no gap.
    """
    trace = pair.failing
    role = trace.get_site(event).role
    if role in ("store", "return"):
        return _find_branches_around(event, trace)
    branches = []
    if role == "load":
        first_byte = pair.failing_memory.find_bytes_read(event, limit=1)[0]
        for copy in first_byte.copies:
            branches += _find_branches_around(copy, trace)
    return branches


def _find_branches_around(event: int, trace: Trace) -> list[int]:
    """Return the last branches of templates between the project's events before and after one."""
    project_events = trace.project_events
    following = bisect_right(project_events, event)
    left_project_at = project_events[following - 1] if following > 0 else 0
    back_in_project_at = (
        project_events[following] if following < len(project_events) else len(trace)
    )
    branches = trace.template_branches
    start = bisect_right(branches, left_project_at)
    end = bisect_right(branches, back_in_project_at)
    return branches[max(start, end - _MAX_TEMPLATE_BRANCHES) : end]
