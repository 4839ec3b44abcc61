"""The events by which a failure shows: what the traced code hands to whoever judges it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from manycell.explain.traces import punning
from manycell.explain.traces.comparison import Comparison, Use
from manycell.explain.traces.origins import Origin, Reason
from manycell.explain.traces.trace import NONE, Trace

MOST, OF_ONE_SITE = 100, 3
_EXITS = re.compile(r"_?[eE]xit")
_OUTPUT = re.compile(
    r"(?!.*sn?printf).*(printf|puts|putc|write|send).*|_?Py(?!Mem|.*alloc).*|_ZNSo.*"
)


class Symptoms:
    def __init__(self, comparison: Comparison) -> None:
        self._both, self._trace = comparison, comparison.failing

    def of_the_verdict(self) -> Iterator[list[Use]]:
        """A crash, a failed assert, or an exit code."""
        trace, first = self._trace, self._both.alignment.first
        for last in (thread[-1] for thread in reversed(trace.threads)):
            site = trace.site(last)
            branches = [
                first.branch_of(last),
                *(gap.branch for gap in first.gaps[-1:] if gap.start == last + 1),
            ]
            if site.role != "return" and not _EXITS.fullmatch(site.name):
                yield (
                    [Use(each) for each in self._next_inputs(last)]
                    if max(branches) == NONE
                    else [Use(max(branches))]
                )
            elif site.role != "return":
                yield [Use(last), *map(Use, trace.operands(last))]
        ends = (
            n
            for n, site in trace.code.sites.items()
            if (site.role, site.function) == ("return", "main")
        )
        for number in set(ends):
            yield [
                Use(event, True)
                for event in _events_of(trace, number)
                if self._both.differs(Use(event))
            ]

    def _next_inputs(self, last: int) -> list[int]:
        """An access is noted once it has succeeded, so the one that crashed is the next site."""
        trace = self._trace
        if trace.site(last).role in ("call", "copy"):
            return trace.operands(last)
        site = trace.code.sites.get(trace.ids[last] + 1, trace.site(last))
        numbers = site.pointers if site.role in ("load", "store", "bytes") else site.operands
        found = (last if trace.ids[last] & 0xFFFFF == n else trace.latest(last, n) for n in numbers)
        return [each for each in found if each != NONE] or [last]

    def of_results(self) -> Iterator[list[Use]]:
        """What is returned to code that is not traced, is printed, or becomes a Python object."""
        trace, both = self._trace, self._both
        for event in _latest(trace, ("return", "argument", "bytes", "call"), self._is_result):
            yield [Use(event)]
        for event in _latest(both.passing, ("call",), lambda n: self._is_left_out(n, True)):
            yield [Use(both.alignment.second.branch_of(event))]

    def _is_result(self, event: int) -> bool:
        trace, site = self._trace, self._trace.site(event)
        if site.role == "call":
            is_extra = self._both.alignment.first.branch_of(event) != NONE
            return is_extra and bool(_OUTPUT.fullmatch(site.name))
        if (differs := self._both.differs(Use(event, True))) is False and self._both.differs(
            Use(event, False)
        ) is False:
            return False
        if site.role == "return":
            return bool(site.kind) and trace.caller(event) == NONE
        is_output = _OUTPUT.fullmatch(trace.site(call := trace.call_of(event)).name)
        return differs is not None and bool(is_output) and not trace.enters(call)

    def _is_left_out(self, event: int, is_call: bool) -> bool:
        site = self._both.passing.site(event)
        is_seen = _OUTPUT.fullmatch(site.name) if is_call else not site.variable
        return bool(is_seen) and self._both.alignment.second.branch_of(event) != NONE

    def in_memory(self, *, given: bool) -> Iterator[list[Use] | Origin]:
        """What is left in the caller's memory, or else in memory that the code has allocated."""
        trace, both = self._trace, self._both
        for event in _latest(trace, ("store", "copy"), self._may_matter):
            lineage = list(both.memory.lineage(event))
            source = trace.site(lineage[-1]) if lineage else None
            is_given = source and (
                source.role == "param" or "Py" in source.name or source.role == "load"
            )
            if (
                not source
                or source.role not in ("param", "result", "load")
                or bool(is_given) != given
            ):
                continue
            if trace.site(event).role == "copy":
                yield [Use(event), Use(event - 1)]
            elif both.differs(Use(event)) is not False:
                yield [Use(event)]
            elif (cast := punning.cast_behind(event, trace, both.memory)) != NONE:
                yield Origin(Reason.BYTES, cast, Use(event))
        for event in _latest(both.passing, ("store",), lambda n: self._is_left_out(n, False)):
            yield [] if given else [Use(both.alignment.second.branch_of(event))]

    def _may_matter(self, event: int) -> bool:
        trace, both, site = self._trace, self._both, self._trace.site(event)
        if site.variable or not site.pointers or site.kind == "pointer":
            return False
        if (other := both.other[event]) == NONE:
            return both.alignment.first.branch_of(event) != NONE
        if site.role == "copy":
            return bool(both.differs(Use(event)) or both.differs(Use(event - 1)))
        return trace.image(event) != both.passing.image(other)


def _events_of(trace: Trace, number: int) -> list[int]:
    return [event for event, site in enumerate(trace.ids) if site == number][-MOST:]


def _latest(
    trace: Trace, roles: tuple[str, ...], is_wanted: Callable[[int], bool]
) -> Iterator[int]:
    sites = {number for number, site in trace.code.sites.items() if site.role in roles}
    found, tried = Counter[int](), Counter[int]()
    for event in reversed(range(len(trace))):
        if (number := trace.ids[event]) in sites:
            tried[number] += 1
            if is_wanted(event):
                found[number] += 1
                yield event
            if found[number] >= OF_ONE_SITE or tried[number] >= 5000:
                sites.remove(number)
            if found.total() >= MOST:
                return
