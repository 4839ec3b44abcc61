"""Which part of a long test to trace, from a survey of a failing and of a passing run."""

from collections.abc import Iterator

from manycell.explain.traces.trace import MOST_EVENTS, Extent, Landmark, Trace

MOST_PROCESSES = 8
SURVEY = Extent(each_site=20_000, is_survey=True)
_NEAREST = MOST_EVENTS // 30
_FARTHEST = MOST_EVENTS // 2
Extents = tuple[Extent, Extent]


def to_try(
    failing: Trace, passing: Trace, *, stops_at_failure: bool
) -> Iterator[tuple[Extents, str]]:
    """For the failing and the passing run, with words for it. The most promising first."""
    pairs = enumerate(zip(failing.outputs, passing.outputs, strict=False))
    unlike = tuple(number for number, (own, other) in pairs if own != other)[:MOST_PROCESSES]
    if unlike and len(failing.outputs) > 1:
        yield (Extent(processes=unlike),) * 2, "in the processes whose output differs"
    if len(failing) and (
        window := _before(_failure(failing, passing, stops_at_failure), failing, passing)
    ):
        yield window, "shortly before the failure"
    for most in (20_000, 500):
        yield (Extent(most, unlike),) * 2, f"among the first {most:,} of each operation"


def _failure(failing: Trace, passing: Trace, stops: bool) -> int:
    """The event of the survey at which it shows. A message of its own says more than a number."""
    last = max(range(len(failing)), key=failing.addresses.__getitem__)
    own, others = (
        trace.events_of(lambda site: site.role != "call") for trace in (failing, passing)
    )
    pairs = [] if stops else list(zip(own, others, strict=False))
    elsewhere = (a for a, b in pairs if failing.site(a).line != passing.site(b).line)
    unequal = (a for a, b in pairs if (failing.values[a] - passing.values[b]) % (1 << 32))
    return next(elsewhere, next(unequal, last))


def _before(failure: int, failing: Trace, passing: Trace) -> Extents | None:
    """From the rarest call that both runs make in good time, since its count is the surest."""

    def landmarks(trace: Trace) -> dict[tuple[object, ...], int]:
        calls = trace.events_of(lambda site: site.role == "call")
        named = (event for event in calls if trace.ids[event] in trace.code.keys)
        return {(trace.frames[n], trace.code.keys[trace.ids[n]], trace.counts[n]): n for n in named}

    others = landmarks(passing)
    time = failing.addresses[failure]
    shared = [
        (event, others[name])
        for name, event in landmarks(failing).items()
        if name in others
        and failing.frames[event] == failing.frames[failure]
        and 0 <= time - failing.addresses[event] < _FARTHEST
    ]

    def doubt(events: tuple[int, int]) -> tuple[bool, int, int]:
        distance = time - failing.addresses[events[0]]
        return distance < _NEAREST, failing.counts[events[0]] >= 64, -distance

    if not shared:
        return None
    own, other = (
        Extent(start=Landmark(trace.frames[event], trace.ids[event], trace.counts[event]))
        for trace, event in zip((failing, passing), min(shared, key=doubt), strict=True)
    )
    return own, other
