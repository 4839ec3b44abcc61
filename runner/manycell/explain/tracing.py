"""The experiment with traces: the values in a failing cell beside those in a passing one."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import Cell, usual
from manycell.explain.subject import Subject, Trial
from manycell.explain.traces import divergence, extents, punning, trace, wording
from manycell.explain.traces.code import TracedCode
from manycell.explain.traces.extents import Extents
from manycell.explain.traces.memory import Memory
from manycell.explain.traces.pair import TracePair
from manycell.explain.traces.trace import Extent, Trace
from manycell.explain.traces.wording import Divergence
from manycell.instruments.flags.instrument import ExtraFlags
from manycell.instruments.tracing.sites import UNIT_SHIFT
from manycell.instruments.tracing.tracer import CLANG, TRACE, Tracer
from manycell.pipeline.plan import Plan, Variant
from manycell.suites.kinds import KINDS

_WHOLE = Extent(), Extent()


class Side(Struct, frozen=True):
    name: str
    plan: Plan


class _Recording(Struct, frozen=True):
    side: Side
    trial: Trial
    trace: Trace | None


def side(subject: Subject, cell: Cell, flags: tuple[str, ...] = (), precision: str = "") -> Side:
    """The cell keeps its id and its settings, and gets the compiler that can trace."""
    tracer = Tracer(precision)
    plan = subject.plan(cell, Variant((ExtraFlags(flags), tracer) if flags else (tracer,)))
    name = f"{cell.id} with {' '.join(flags)}" if flags else cell.id
    return Side(name, replace(plan, cell=usual.replace_compiler(cell, CLANG)))


def _record(subject: Subject, each: Side, extent: Extent) -> _Recording:
    plan = each.plan
    order = each.plan.cell.platform.byte_order
    # Programs that the build runs must find no file to write to.
    if not plan.work.exists():
        subject.lab.run(replace(plan, options=replace(plan.options, build_only=True)))
    plan.work.mkdir(parents=True, exist_ok=True)
    trace.create_trace_file(file := plan.work / TRACE, order, extent)
    try:
        trial = subject.run(plan)
        found = None
        if trial.test and trial.cell.finished:
            found = Trace(file, TracedCode(plan.folders, trial.cell.facts), order)
    finally:
        file.unlink(missing_ok=True)
    if found is None or (trial.verdict == "unclear" and not found.is_truncated):
        subject.note(f"{each.name} cannot be traced: {trial.trouble}")
        return _Recording(each, trial, None)
    return _Recording(each, trial, found)


def _record_both(subject: Subject, sides: tuple[Side, Side], wanted: Extents) -> list[_Recording]:
    return subject.lab.each(lambda pair: _record(subject, *pair), zip(sides, wanted, strict=True))


def compare(subject: Subject, failing: Side, passing: Side) -> Divergence | None:
    sides = failing, passing
    bad, good = _record_both(subject, sides, _WHOLE)
    if not _is_telling(subject, bad, good):
        return None
    assert bad.trace and good.trace
    # A test that hangs fills any trace, and has parted from the other long before. One that stops
    # at its failure needs only the start of the other's.
    has_failure = not bad.trace.is_truncated or subject.test.outcome == "timeout"
    if has_failure and (not good.trace.is_truncated or 2 * len(bad.trace) < len(good.trace)):
        return _parting(subject, bad, good, _WHOLE, "")
    subject.note(f"computes more than the {trace.MAX_EVENTS:,} values that a trace holds")
    del bad, good
    return next(filter(None, _in_parts(subject, sides)), None)


def _in_parts(subject: Subject, sides: tuple[Side, Side]) -> Iterator[Divergence | None]:
    if not (bad := _record(subject, sides[0], extents.SURVEY)).trace:
        return
    # The passing run may go on for long after the point where the other stops.
    good = _record(
        subject, sides[1], extents.SURVEY._replace(max_clock=2 * max(bad.trace.addresses))
    )
    if not _is_telling(subject, bad, good):
        return
    assert bad.trace and good.trace
    kind = KINDS[sides[0].plan.settings.suites[subject.test.suite].kind]
    stops = kind.is_pytest or subject.test.outcome == "crashed"
    for wanted, words in list(
        extents.choose_parts_to_trace(bad.trace, good.trace, stops_at_failure=stops)
    ):
        bad, good = _record_both(subject, sides, wanted)
        if not bad.trace or not good.trace:
            return
        yield _parting(subject, bad, good, wanted, f", {words}")


def _is_telling(subject: Subject, bad: _Recording, good: _Recording) -> bool:
    for each in (bad, good):
        if each.trace is not None and not each.trace:
            subject.note(f"runs none of the project's C or C++ in {each.side.name}")
    if bad.trace and not bad.trace.is_truncated and bad.trial.verdict == "passes":
        subject.note(f"passes in {bad.side.name} when clang builds it unoptimised for tracing")
        return False
    return bool(bad.trace and good.trace)


def _parting(
    subject: Subject, bad: _Recording, good: _Recording, wanted: Extents, where: str
) -> Divergence | None:
    assert bad.trace and good.trace
    again = _record(subject, good.side, wanted[1]).trace
    both = TracePair(bad.trace, good.trace)
    origin = divergence.find_origin(both, again) if again else None
    if good.trial.verdict == "fails" and not good.trace.is_truncated:
        subject.note(f"fails in {good.side.name} too when clang builds it for tracing")
        # With no pass to go by, only a difference that is seldom harmless counts.
        origin = origin if origin and not origin.reason.harmlessness else None
    counts = f"of {len(bad.trace):,} values in {bad.side.name}"
    counts += f" and {len(good.trace):,} in {good.side.name}"
    if not origin:
        subject.note(f"{counts}{where}, none that the result depends on was found to differ")
        return None
    found = wording.describe_origin(origin, both, good.side.name)
    subject.note(
        f"{counts}{where}, those that the result depends on first part in {found.function}()"
    )
    return found


def against_aliasing(subject: Subject, unoptimised: Side, file: str) -> Divergence | None:
    """One trace is enough, and it may pass: the rule is broken whether or not that shows."""
    if not (found := _record(subject, unoptimised, Extent(20_000)).trace):
        return None
    sites = found.code.sites
    name = found.code.get_display_path
    units = {number >> UNIT_SHIFT for number, site in sites.items() if name(site.file) == file}
    own = {number for number in sites if not units or number >> UNIT_SHIFT in units}
    if not (events := punning.find_aliasing_violation(found, Memory(found), own)):
        return None
    load, store, blamed = events
    location, function = found.locate(blamed)
    read, written = (found.get_site(event).alias_type for event in (load, store))
    places = [found.locate(event)[0] for event in (store, load)]
    subject.note(f"a trace shows {written} written at {places[0]}, and {read} read at {places[1]}")
    words = f"{written} is read as {read} in {function}()"
    return Divergence(location, function, words, "that breaks the aliasing rule")
