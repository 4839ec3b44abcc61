"""The third experiment: the values in a failing cell beside those in a passing one."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from manycell.axes import Cell, usual
from manycell.explain.subject import Subject, Trial, Verdict
from manycell.explain.traces import parting, punning, trace, wording
from manycell.explain.traces.code import TracedCode
from manycell.explain.traces.memory import Memory
from manycell.explain.traces.pair import TracePair
from manycell.explain.traces.trace import Trace
from manycell.explain.traces.wording import Parting
from manycell.pipeline.plan import Plan
from manycell.toolchains.tracing import CLANG
from manycell.toolchains.tracing.sites import UNIT_SHIFT
from manycell.toolchains.variants import TRACE, Variant

MOST_PROCESSES = 8
LIMITS_OF_A_SITE = (2**32 - 1, 20_000, 1000)
"""Where a trace overflows, the test runs again with only the first events of each site."""


@dataclass(frozen=True)
class Side:
    name: str
    plan: Plan
    expected: Verdict


def side(
    subject: Subject,
    cell: Cell,
    expected: Verdict,
    flags: tuple[str, ...] = (),
    precision: str = "",
) -> Side:
    """The cell keeps its id and its settings, and gets the compiler that can trace."""
    plan = subject.plan(cell, Variant(flags, is_traced=True, precision=precision))
    name = f"{cell.id} with {' '.join(flags)}" if flags else cell.id
    return Side(name, replace(plan, cell=usual.with_compiler(cell, CLANG)), expected)


def _record(
    subject: Subject, each: Side, limit: int, only: Sequence[int] = ()
) -> tuple[Trial, Trace | None]:
    plan, order = each.plan, each.plan.cell.platform.byte_order
    # Programs that the build runs must find no file to write to.
    if not plan.work.exists():
        subject.lab.run(replace(plan, options=replace(plan.options, build_only=True)))
    plan.work.mkdir(parents=True, exist_ok=True)
    trace.create(file := plan.work / TRACE, order, limit, only)
    try:
        trial = subject.run(plan)
        if not (trial.test and trial.cell.finished):
            return trial, None
        return trial, Trace(file, TracedCode(plan.folders, trial.cell.facts), order)
    finally:
        file.unlink(missing_ok=True)


def _usable(subject: Subject, each: Side, recorded: tuple[Trial, Trace | None]) -> Trace | None:
    trial, found = recorded
    if found and found.is_cut:
        return found
    if found is None or trial.verdict == "unclear":
        subject.note(f"{each.name} cannot be traced: {trial.trouble}")
    elif trial.verdict != each.expected:
        subject.note(f"{trial.verdict} in {each.name} when clang builds it unoptimised for tracing")
    elif not found:
        subject.note(f"runs none of the project's C or C++ in {each.name}")
    return found if found and trial.verdict == each.expected else None


def compare(
    subject: Subject,
    failing: Side,
    passing: Side,
    limits: tuple[int, ...] = LIMITS_OF_A_SITE,
    only: Sequence[int] = (),
) -> Parting | None:
    sides, limit = (failing, passing), limits[0]
    recorded = subject.lab.each(lambda each: _record(subject, each, limit, only), sides)
    bad, good = (_usable(subject, *pair) for pair in zip(sides, recorded, strict=True))
    if not bad or not good:
        return None
    # A test that hangs fills any trace, and has parted from the other long before. One that stops
    # at its failure needs only the start of the other's.
    hangs = subject.test.outcome == "timeout"
    if (bad.is_cut and not hangs) or (good.is_cut and 2 * len(bad) > len(good)):
        may_choose = limit == LIMITS_OF_A_SITE[0] and not only and len(good.outputs) > 1
        del bad, good, recorded
        if may_choose and (chosen := _with_other_output(subject, sides)):
            return compare(subject, failing, passing, limits, chosen)
        if limits[1:]:
            return compare(subject, failing, passing, limits[1:], only)
        subject.note(f"computes more than the {trace.MOST_EVENTS:,} values that a trace holds")
        return None
    again = _usable(subject, passing, _record(subject, passing, limit, only))
    both = TracePair(bad, good)
    counts = f"{len(bad):,} values in {failing.name} and {len(good):,} in {passing.name}"
    counts += f", the first {limit:,} of each operation" * (limit != LIMITS_OF_A_SITE[0])
    if not again or not (origin := parting.find(both, again)):
        subject.note(f"of {counts}, none that the result depends on was found to differ")
        return None
    found = wording.describe(origin, both, passing.name)
    subject.note(f"of {counts}, those that the result depends on first part in {found.function}()")
    return found


def _with_other_output(subject: Subject, sides: tuple[Side, Side]) -> list[int]:
    """Of the many programs that a script starts, the first few that print something else."""
    bad, good = (found for _, found in subject.lab.each(lambda s: _record(subject, s, 0), sides))
    if bad is None or good is None:
        return []
    pairs = enumerate(zip(bad.outputs, good.outputs, strict=False))
    if unlike := [number for number, (own, other) in pairs if own != other]:
        subject.note(f"the output of {len(unlike)} of its {len(bad.outputs)} processes differs")
    return unlike[:MOST_PROCESSES]


def against_aliasing(subject: Subject, unoptimised: Side, file: str) -> Parting | None:
    """One trace is enough, and it may pass: the rule is broken whether or not that shows."""
    if not (found := _record(subject, unoptimised, LIMITS_OF_A_SITE[1])[1]):
        return None
    sites, name = found.code.sites, found.code.name
    units = {number >> UNIT_SHIFT for number, site in sites.items() if name(site.file) == file}
    own = {number for number in sites if not file or number >> UNIT_SHIFT in units}
    if not (events := punning.against_aliasing(found, Memory(found), own)):
        return None
    load, store, blamed = events
    location, function = wording.place_of(blamed, found)
    read, written = (found.site(event).alias for event in (load, store))
    places = [wording.place_of(event, found)[0] for event in (store, load)]
    subject.note(
        f"a trace shows {written} written at {places[0]}, and read as {read} at {places[1]}"
    )
    return Parting(
        location,
        function,
        f"{written} is read as {read} in {function}()",
        "that breaks the aliasing rule",
    )
