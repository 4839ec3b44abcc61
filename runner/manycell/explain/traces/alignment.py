"""The alignment of two traces: which event of one stands for which of the other.

Two events are counterparts as long as both threads go through sites with the same keys. Where the
threads go different ways, each is skipped up to the place where they meet again. What is skipped
is a *gap*. Calls from untraced code that both threads get in the same order are aligned one by
one, so that a thread which is lost in one call is found again in the next.

A site is a place in the code that records events (instruments/tracing/sites.py), and its key is the
same in two builds (code.py). An event's frame is an address on the stack, so that a higher one
belongs to an outer call.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import NamedTuple

from manycell.explain.traces.code import SiteKey
from manycell.explain.traces.trace import NO_EVENT, Trace

_LOOK_AHEAD = 3000
"""How many events of each thread are searched for a common site, when nothing else helps."""


class Gap(NamedTuple):
    """A stretch of one trace's events that the other trace does not have."""

    start: int
    end: int
    """The first event after the gap."""
    branch: int
    """The event of the *first* trace at which the two went different ways, or NO_EVENT."""


class AlignedTrace:
    """One of the two traces of an alignment, with its counterparts and its gaps."""

    def __init__(self, trace: Trace, key_numbers: Mapping[SiteKey, int]) -> None:
        self.trace = trace
        self.counterparts = array("i", [NO_EVENT]) * len(trace)
        """For each event, the event of the other trace that stands for it, or NO_EVENT."""
        self.gaps: list[Gap] = []
        self.shared_sites: dict[int, int] = {}
        """For the id of each site that both builds have, a number that is the same in both."""
        for site_id, key in trace.code.keys.items():
            if key in key_numbers:
                self.shared_sites[site_id] = key_numbers[key]

    def find_deciding_branch(self, event: int) -> int:
        """Return the branch that has made an event occur in this trace only, or NO_EVENT.

        The branch is always an event of the first trace.
        """
        if self.counterparts[event] != NO_EVENT:
            return NO_EVENT
        gaps_begun = bisect_right(self.gaps, event, key=lambda gap: gap.start)
        if gaps_begun == 0:
            return NO_EVENT
        gap = self.gaps[gaps_begun - 1]
        if event >= gap.end or event == gap.branch:
            return NO_EVENT
        return gap.branch


class Alignment:
    """Two traces, aligned thread by thread in the order in which the threads began."""

    def __init__(self, first: Trace, second: Trace) -> None:
        shared_keys = set(first.code.keys.values()) & set(second.code.keys.values())
        key_numbers = {key: number for number, key in enumerate(shared_keys)}
        self.first = AlignedTrace(first, key_numbers)
        self.second = AlignedTrace(second, key_numbers)
        self._shared_lines = {(key.file, key.line) for key in shared_keys}
        for first_thread, second_thread in zip(first.threads, second.threads, strict=False):
            _align_threads(_Cursor(self.first, first_thread), _Cursor(self.second, second_thread))

    def is_line_only_in_first(self, event: int) -> bool:
        """Return whether the second build has no code on an event's line, as after an #if."""
        trace = self.first.trace
        key = trace.code.keys.get(trace.site_ids[event])
        return key is not None and (key.file, key.line) not in self._shared_lines


class _Cursor:
    """A position in one thread. It counts only the events of sites that both builds have."""

    def __init__(self, side: AlignedTrace, thread: range) -> None:
        self.side = side
        self._trace = side.trace
        self._thread = thread
        site_ids = side.trace.site_ids
        self.events = [event for event in thread if site_ids[event] in side.shared_sites]
        self.sites = [side.shared_sites[site_ids[event]] for event in self.events]
        """For each of the events, the number that its site has in both builds."""
        self.position = 0
        self.end = len(self.events)
        """The position after the stretch that is being aligned."""

    def list_outermost_calls(self) -> list[int]:
        """Return the position at which each call begins that is in no other traced call."""
        if self._trace.has_holes:
            return []
        starts = []
        depth = 0
        for event in self._thread:
            role = self._trace.get_site(event).role
            if role == "enter":
                if depth == 0 and self._trace.site_ids[event] in self.side.shared_sites:
                    starts.append(bisect_left(self.events, event))
                depth += 1
            elif role == "return":
                depth -= 1
        return starts

    def _get_event(self, position: int) -> int:
        """Return the event at a position. At the end, that is the first event after the thread."""
        return self.events[position] if position < len(self.events) else self._thread.stop

    def find_last_branch(self) -> int:
        """Return the branch that has led from the previous position to this one, or NO_EVENT."""
        if self.position == 0:
            return NO_EVENT
        trace = self._trace
        since_previous = range(self.events[self.position - 1], self._get_event(self.position))
        branches = [event for event in since_previous if trace.get_site(event).role == "branch"]
        # Take the last one of the outermost call, and not one inside a template.
        return max(branches, key=lambda event: (trace.frames[event], event), default=NO_EVENT)

    def find_end_of_branch(self, branch: int) -> int:
        """Return the position where a branch's ways meet again, or where its function has ended."""
        trace = self._trace
        branch_frame = trace.frames[branch]
        post_dominators = int(trace.get_site(branch).post_dominators, 16)
        for position in range(self.position, self.end):
            event = self.events[position]
            frame = trace.frames[event]
            if frame > branch_frame:
                return position
            if frame == branch_frame:
                site = trace.get_site(event)
                if post_dominators & (1 << site.block) or site.role in ("return", "enter"):
                    return position
        return self.end

    def find_end_of_call(self) -> int:
        """Return the position after the call that begins here, or this position if none does."""
        if self.position == 0:
            return self.position
        trace = self._trace
        previous = self.events[self.position - 1]
        if trace.get_site(previous).role == "return":
            return self.position
        for position in range(self.position, self.end):
            if trace.frames[self.events[position]] >= trace.frames[previous]:
                return position
        return self.end

    def get_upcoming_sites(self) -> list[int]:
        """Return the sites of the next few thousand events."""
        return self.sites[self.position : min(self.position + _LOOK_AHEAD, self.end)]

    def skip_to(self, position: int, branch: int) -> None:
        """Move on to a position, and record the events since the last match as a gap."""
        if position > self.position or branch != NO_EVENT:
            start = self.events[self.position - 1] + 1 if self.position > 0 else self._get_event(0)
            self.side.gaps.append(Gap(start, self._get_event(position), branch))
        self.position = position


class _MeetingPoint(NamedTuple):
    """The position in each of two threads at which they go the same way again."""

    first: int
    second: int


def _align_threads(first: _Cursor, second: _Cursor) -> None:
    starts = zip(first.list_outermost_calls(), second.list_outermost_calls(), strict=False)
    for first_start, second_start in starts:
        if first.sites[first_start] != second.sites[second_start]:
            break
        _align_up_to(first, second, _MeetingPoint(first_start, second_start))
    _align_up_to(first, second, _MeetingPoint(len(first.events), len(second.events)))


def _align_up_to(first: _Cursor, second: _Cursor, end: _MeetingPoint) -> None:
    first.end = end.first
    second.end = end.second
    while True:
        _pair_matching_events(first, second)
        branch = first.find_last_branch()
        if first.position == first.end or second.position == second.end:
            first.skip_to(first.end, branch)
            second.skip_to(second.end, branch)
            return
        meeting = _find_meeting_point(first, second, branch)
        first.skip_to(meeting.first, branch)
        second.skip_to(meeting.second, branch)


def _pair_matching_events(first: _Cursor, second: _Cursor) -> None:
    """Make counterparts of the next events for as long as their sites are the same."""
    while first.position < first.end and second.position < second.end:
        if first.sites[first.position] != second.sites[second.position]:
            return
        first_event = first.events[first.position]
        second_event = second.events[second.position]
        first.side.counterparts[first_event] = second_event
        second.side.counterparts[second_event] = first_event
        first.position += 1
        second.position += 1


def _find_meeting_point(first: _Cursor, second: _Cursor, first_branch: int) -> _MeetingPoint:
    """Return where two threads that have just diverged meet again. At least one must move on."""
    here = _MeetingPoint(first.position, second.position)
    second_branch = second.find_last_branch()
    if first_branch != NO_EVENT and second_branch != NO_EVENT:
        after_branch = _MeetingPoint(
            first.find_end_of_branch(first_branch), second.find_end_of_branch(second_branch)
        )
        if after_branch != here:
            return after_branch
    after_call = _MeetingPoint(first.find_end_of_call(), second.find_end_of_call())
    if after_call != here:
        return after_call
    return _find_nearest_common_site(first, second)


def _find_nearest_common_site(first: _Cursor, second: _Cursor) -> _MeetingPoint:
    """Return the common site that skips the fewest events, or else skip all that was searched."""
    steps_in_second: dict[int, int] = {}
    for steps, site in enumerate(second.get_upcoming_sites()):
        steps_in_second.setdefault(site, steps)
    candidates = []
    for steps, site in enumerate(first.get_upcoming_sites()):
        if site in steps_in_second:
            second_position = second.position + steps_in_second[site]
            candidates.append(_MeetingPoint(first.position + steps, second_position))
    if candidates:
        return min(candidates, key=sum)
    return _MeetingPoint(
        min(first.position + _LOOK_AHEAD, first.end), min(second.position + _LOOK_AHEAD, second.end)
    )
