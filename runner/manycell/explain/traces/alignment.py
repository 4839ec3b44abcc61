"""Which event of one trace stands for which of another."""

from array import array
from bisect import bisect_right
from typing import NamedTuple

from manycell.explain.traces.trace import NONE, Trace

LOOK_AHEAD = 3000


class Gap(NamedTuple):
    """Events of one trace that the other does not have."""

    start: int
    end: int
    branch: int
    """The event of the first trace at which the two went different ways, or NONE."""


class _Side:
    def __init__(self, trace: Trace, numbers: dict[tuple[object, ...], int]) -> None:
        shared = {site: numbers[key] for site, key in trace.code.keys.items() if key in numbers}
        self.trace = trace
        self._shared = shared
        self.other = array("i", [NONE]) * len(trace)
        self.gaps: list[Gap] = []
        self.events = list[int]()
        self.keys = list[int]()

    def choose(self, thread: range) -> None:
        ids = self.trace.ids
        shared = self._shared
        self.events = [event for event in thread if ids[event] in shared]
        self.keys = [shared[ids[event]] for event in self.events]
        self.events.append(thread.stop)

    def branch_before(self, place: int) -> int:
        """One between the last event that both traces have and the next."""
        events = range(self.events[place - 1], self.events[place]) if place else range(0)
        found = [n for n in events if self.trace.site(n).role == "branch"]
        return max(found, key=lambda n: (self.trace.frames[n], n), default=NONE)

    def after_branch(self, place: int, branch: int) -> int:
        """Where the two ways meet again, or else the function has ended."""
        trace = self.trace
        frame = self.trace.frames[branch]
        joins = int(trace.site(branch).joins, 16)
        while place < len(self.keys) and (depth := trace.frames[self.events[place]]) <= frame:
            if depth == frame:
                site = trace.site(self.events[place])
                if joins >> site.block & 1 or site.role in ("return", "enter"):
                    break
            place += 1
        return place

    def after_call(self, place: int) -> int:
        """Past what a call has done, if one begins here."""
        frames = self.trace.frames
        start = place
        if place and self.trace.site(self.events[place - 1]).role != "return":
            while (
                place < len(self.keys)
                and frames[self.events[place]] < frames[self.events[start - 1]]
            ):
                place += 1
        return place

    def skip(self, start: int, end: int, branch: int) -> int:
        first = self.events[start - 1] + 1 if start else self.events[0]
        if end > start or branch != NONE:
            self.gaps.append(Gap(first, self.events[end], branch))
        return end

    def branch_of(self, event: int) -> int:
        place = bisect_right(self.gaps, event, key=lambda gap: gap.start)
        gap = self.gaps[place - 1] if place and self.other[event] == NONE else None
        return gap.branch if gap and gap.branch != event < gap.end else NONE


class Alignment:
    def __init__(self, first: Trace, second: Trace) -> None:
        shared = set(first.code.keys.values()) & set(second.code.keys.values())
        numbers = {key: number for number, key in enumerate(shared)}
        self.first = _Side(first, numbers)
        self.second = _Side(second, numbers)
        self._shared_lines = {key[:2] for key in shared}
        for threads in zip(first.threads, second.threads, strict=False):
            self.first.choose(threads[0])
            self.second.choose(threads[1])
            self._align()

    def is_only_in_first(self, event: int) -> bool:
        """Whether the other build has no code on its line, as after an #if."""
        trace = self.first.trace
        key = trace.code.keys.get(trace.ids[event])
        return bool(key and key[:2] not in self._shared_lines)

    def _align(self) -> None:
        one = self.first
        two = self.second
        a = 0
        b = 0
        while True:
            while a < len(one.keys) and b < len(two.keys) and one.keys[a] == two.keys[b]:
                one.other[one.events[a]] = two.events[b]
                two.other[two.events[b]] = one.events[a]
                a = a + 1
                b = b + 1
            branch = one.branch_before(a)
            if a == len(one.keys) or b == len(two.keys):
                one.skip(a, len(one.keys), branch)
                two.skip(b, len(two.keys), branch)
                return
            ends = self._meeting(a, b, branch, two.branch_before(b))
            a = one.skip(a, ends[0], branch)
            b = two.skip(b, ends[1], branch)

    def _meeting(self, a: int, b: int, branch: int, other_branch: int) -> tuple[int, int]:
        one = self.first
        two = self.second
        if NONE not in (branch, other_branch):
            ends = one.after_branch(a, branch), two.after_branch(b, other_branch)
            if ends != (a, b):
                return ends
        if (ends := (one.after_call(a), two.after_call(b))) != (a, b):
            return ends
        ahead = {key: n for n, key in reversed(list(enumerate(two.keys[b : b + LOOK_AHEAD])))}
        steps = [
            (n, ahead[key]) for n, key in enumerate(one.keys[a : a + LOOK_AHEAD]) if key in ahead
        ]
        step = min(steps, key=sum, default=(LOOK_AHEAD, LOOK_AHEAD))
        return min(a + step[0], len(one.keys)), min(b + step[1], len(two.keys))
