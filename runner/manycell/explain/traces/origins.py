"""The origins of a difference: the events that differ although all that they read is the same."""

import heapq
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from manycell.explain.traces import punning
from manycell.explain.traces.comparison import Comparison, Use
from manycell.explain.traces.memory import Byte
from manycell.explain.traces.trace import NONE

MOST_STEPS = 200_000
_NEAR = 60


class Reason(StrEnum):
    WIDTH = auto()
    SIGN = auto()
    SHIFT = auto()
    CONVERSION = auto()
    ROUNDING = auto()
    BYTES = auto()
    LIBRARY = auto()
    OWN_CODE = auto()
    UNSET = auto()
    CUT_POINTER = auto()
    LAYOUT = auto()
    CONSTANT = auto()
    INPUT = auto()

    @property
    def rank(self) -> int:
        """The lower, the less often such a difference is harmless. A `sizeof` nearly always is."""
        return max(list(Reason).index(self) - list(Reason).index(Reason.UNSET), 0)


class Origin(NamedTuple):
    reason: Reason
    blamed: int
    """The event on the line to show."""
    shown: Use
    """The one whose two values tell most."""


class Origins:
    def __init__(self, comparison: Comparison) -> None:
        self._both, self._trace, self._memory = comparison, comparison.failing, comparison.memory
        self._seen: set[int] = set()

    def behind(self, uses: Iterable[Use]) -> Iterator[Origin]:
        """Each is given once, also over several calls."""
        waiting: list[Use] = []
        self._add(self._both.nearest_differences(uses)[0], waiting)
        while waiting and len(self._seen) < MOST_STEPS:
            use = heapq.heappop(waiting)
            earlier, passed = self._both.nearest_differences(self._both.inputs(use))
            casts = [each for each in passed if self._is_near_cast(each, use.event)]
            if (cut := self._cut_pointer(use.event, casts)) != NONE:
                yield Origin(Reason.CUT_POINTER, cut, use)
            elif not earlier and (origin := self._judged(use, passed, casts)):
                yield origin
            self._add(earlier, waiting)

    def _add(self, uses: list[Use], waiting: list[Use]) -> None:
        for use in uses:
            if use.event not in self._seen:
                self._seen.add(use.event)
                heapq.heappush(waiting, use)

    def _is_near_cast(self, event: int, user: int) -> bool:
        return self._trace.site(event).role == "cast" and user - event < _NEAR

    def _loses_bits(self, cast: int) -> bool:
        trace, given = self._trace, self._trace.operands(cast)
        if trace.site(cast).name not in ("trunc", "ptrtoint") or trace.site(cast).bits == 1:
            return False
        return any(
            all(trace.number(each, way) != trace.number(cast, way) for way in (True, False))
            for each in given
        )

    def _cut_pointer(self, event: int, casts: list[int]) -> int:
        """An address differs anyway, so this is seen in the failing trace alone."""
        trace, site = self._trace, self._trace.site(event)
        masked = [event] if site.name == "and" and 1 << 16 < trace.values[event] < 1 << 32 else []
        for each in (*masked, *filter(self._loses_bits, casts)):
            wide = [n for n in trace.operands(each) if trace.values[n] >> 32]
            if trace.site(each).bits >= 32 and wide and self._is_address(wide[0]):
                return each
        return NONE

    def _is_address(self, event: int) -> bool:
        value = self._trace.values[event]
        for _ in range(_NEAR):
            if self._trace.site(event).kind == "pointer":
                return True
            near = (
                n
                for n in self._memory.sources(event)
                if abs(self._trace.values[n] - value) < 1 << 20
            )
            if (event := next(near, NONE)) == NONE:
                break
        return False

    def _judged(self, use: Use, passed: list[int], casts: list[int]) -> Origin | None:
        """None for a difference that is only one of addresses."""
        trace, both, event = self._trace, self._both, use.event
        site, twin = trace.site(event), both.passing.site(both.other[event])
        if site.role in ("load", "bytes"):
            return self._of_memory(use, passed)
        for cast in casts:
            if origin := self._of_cast(use, cast):
                return origin
        if sum(trace.site(cast).name == "ptrtoint" for cast in casts) == 1:
            return None
        if own := [each for each in passed if both.alignment.is_only_in_first(each)]:
            return Origin(Reason.OWN_CODE, own[0], use)
        if site.role == "result" and not self._memory.is_from_traced_code(event):
            return Origin(Reason.LIBRARY, event, use)
        if site.role == "param" and trace.caller(event) == NONE:
            return Origin(Reason.WIDTH if site.bits != twin.bits else Reason.INPUT, event, use)
        return Origin(self._of_computing(event), event, use)

    def _of_computing(self, event: int) -> Reason:
        trace, other = self._trace, self._both.other[event]
        site, twin, given = trace.site(event), self._both.passing.site(other), trace.operands(event)
        is_alike = not (trace.values[event] - self._both.passing.values[other]) % (
            1 << min(site.bits, twin.bits, 32) if site.bits else 1
        )
        if site.name.startswith(("shl", "lshr", "ashr")) and site.bits != twin.bits:
            return Reason.WIDTH
        if (
            site.name.startswith(("shl", "lshr", "ashr"))
            and trace.values[(given or [event])[-1]] >= site.bits
        ):
            return Reason.SHIFT
        if site.kind == "float" or site.name.startswith("fcmp"):
            return Reason.ROUNDING if given else Reason.CONSTANT
        is_cut = site.bits != twin.bits and is_alike
        return Reason.WIDTH if is_cut or (given and not site.has_constant) else Reason.CONSTANT

    def _of_cast(self, use: Use, cast: int) -> Origin | None:
        trace, name = self._trace, self._trace.site(cast).name
        if not (given := trace.operands(cast)):
            return None
        source, site = given[0], trace.site(given[0])
        if name in ("fptosi", "fptoui"):
            fits = abs(trace.number(source, None) - trace.number(cast, name == "fptosi")) <= 1
            return Origin(Reason.ROUNDING if fits else Reason.CONVERSION, cast, use)
        if self._loses_bits(cast):
            return Origin(Reason.WIDTH, cast, use)
        is_char = site.type == "i8" and trace.values[source] > 127
        if not (is_char and trace.code.char_signed != self._both.passing.code.char_signed):
            return None
        # The value of a `char` variable differs from where it is set, though its bits do not.
        setters = self._memory.sources(source) if site.variable and site.variable.is_local else []
        if setters and self._both.other[setters[0]] != NONE and trace.site(setters[0]).variable:
            return Origin(Reason.SIGN, setters[0], Use(setters[0]))
        return Origin(Reason.SIGN, cast, use)

    def _of_memory(self, use: Use, passed: list[int]) -> Origin | None:
        trace, both, event = self._trace, self._both, use.event
        site, other = trace.site(event), both.other[event]
        unlike, whole = both.unlike_bytes(event, other)[0], self._memory.read_by(event)
        if not (unlike or whole):
            return None
        byte = (unlike or whole)[0]
        is_local = bool(site.variable and site.variable.is_local)
        if (
            is_local
            and site.role == "load"
            and max(byte.writer, *byte.copies, NONE) < trace.entry(event)
        ):
            return Origin(Reason.UNSET, event, use)
        if byte.writer != NONE and trace.site(byte.writer).role == "argument":
            return Origin(Reason.LIBRARY, byte.writer, use)
        if own := [each for each in passed if both.alignment.is_only_in_first(each)]:
            return Origin(Reason.OWN_CODE, own[0], use)
        strays = both.strays(*both.writers(event))
        is_swapped = trace.is_big_endian != both.passing.is_big_endian
        is_resized = trace.size(event) != both.passing.size(other)
        if site.variable and not is_local and byte.writer == NONE and site.role == "load":
            return Origin(Reason.WIDTH if is_resized else Reason.CONSTANT, event, use)
        if unlike and (strays or byte.writer == NONE):
            if self._is_moved_in_a_copy(event, byte):
                return Origin(Reason.LAYOUT, event, use)
            for access in (event, *(copy - 1 for copy in byte.copies), *byte.copies, *strays):
                if (moved := self._moved(access)) != NONE:
                    return Origin(Reason.LAYOUT, moved, use)
        if self._memory.is_whole(whole) and site.role == "load" and not is_resized:
            return self._of_unlike_writer(use, byte.writer)
        is_foreign = byte.writer == NONE and not is_resized and (unlike or not is_swapped)
        if is_foreign:
            return Origin(Reason.INPUT, event, use)
        return Origin(Reason.BYTES, punning.blamed(event, byte, trace, self._memory), use)

    def _of_unlike_writer(self, use: Use, store: int) -> Origin | None:
        """The store has no twin to differ from, as that of a parameter."""
        found = self._both.nearest_differences([Use(store)])[1]
        casts = [each for each in found if self._is_near_cast(each, store)]
        return next(filter(None, (self._of_cast(use, cast) for cast in casts)), None)

    def _is_moved_in_a_copy(self, read: int, byte: Byte) -> bool:
        trace, passing, other = self._trace, self._both.passing, self._both.other
        if not byte.copies or other[copy := byte.copies[0]] == NONE:
            return False
        offset = trace.addresses[read] - trace.addresses[copy]
        return offset != passing.addresses[other[read]] - passing.addresses[other[copy]]

    def _moved(self, access: int) -> int:
        """Where its address was put at another distance from the pointer that it comes from."""
        trace, both = self._trace, self._both
        if (other := both.other[access]) == NONE:
            return NONE
        later, places = access, (trace.addresses[access], both.passing.addresses[other])
        for event in self._memory.lineage(access):
            if (other := both.other[event]) != NONE:
                now = trace.values[event], both.passing.values[other]
                if places[0] - now[0] != places[1] - now[1]:
                    return later
                later, places = event, now
        return NONE
