"""The experiment that records the values of a failing and of a passing build, and compares them.

This module makes the recordings. The package `traces` reads and compares them.
"""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import Cell, usual
from manycell.explain.subject import FailedTestSubject, Trial, Verdict
from manycell.explain.traces import divergence, extents, paths, punning, trace, wording
from manycell.explain.traces.code import TracedCode
from manycell.explain.traces.extents import Extents, PartToTrace
from manycell.explain.traces.memory import WriteIndex
from manycell.explain.traces.pair import TracePair
from manycell.explain.traces.trace import Extent, Trace
from manycell.explain.traces.wording import Divergence
from manycell.instruments.base import Instrument
from manycell.instruments.flags.instrument import ExtraFlags
from manycell.instruments.tracing.sites import get_unit
from manycell.instruments.tracing.tracer import TRACE, Tracer
from manycell.pipeline.plan import Plan, Variant
from manycell.suites.kinds import get_kind
from manycell.system.words import abbreviate_list

_MAX_NAMES = 3
_WHOLE_TEST = (Extent(), Extent())
_ALIASING_EXTENT = Extent(max_per_site=20_000)


class TracedBuild(Struct, frozen=True):
    """The plan of a cell that is built for tracing."""

    name: str
    """The words that name it to the user."""
    plan: Plan


class _Recording(Struct, frozen=True):
    """One run of a traced build."""

    build: TracedBuild
    extent: Extent
    verdict: Verdict
    trace: Trace


class _RecordingPair(NamedTuple):
    """A run of the failing build and one of the passing build. Neither trace is empty."""

    failing: _Recording
    passing: _Recording


class TraceComparison(NamedTuple):
    """What the traces of a failing and of a passing build have shown."""

    divergence: Divergence | None = None
    needs_other_cell: bool = False
    """Whether the passing build was no use, and that of another cell may be."""
    idle_sources: Collection[str] = ()
    """The sources of which the test runs no code in the failing build."""
    lines_run: Collection[str] = ()
    """Each FILE:LINE that the test runs there."""


def plan_traced_build(
    subject: FailedTestSubject, cell: Cell, *, flags: tuple[str, ...] = (), precision: str = ""
) -> TracedBuild:
    """Plan a cell whose sources are compiled with probes. It keeps its id and its settings."""
    name = cell.id
    instruments: list[Instrument] = []
    if flags:
        name += f" with {' '.join(flags)}"
        instruments.append(ExtraFlags(flags))
    instruments.append(Tracer(precision))
    plan = subject.make_plan(cell, Variant(instruments=tuple(instruments)))
    return TracedBuild(name=name, plan=replace(plan, cell=usual.drop_sanitizer(cell)))


def compare_traced_builds(
    subject: FailedTestSubject, failing: TracedBuild, passing: TracedBuild
) -> TraceComparison:
    """Trace a test in two builds, and look for the place where its values diverge."""
    failing_run, passing_run = _record_both(subject, failing, passing, _WHOLE_TEST)
    reach = _describe_reach(failing_run)
    pair = _pair_if_comparable(subject, failing_run, passing_run)
    if not pair:
        is_failure_traced = failing_run is not None and failing_run.verdict == "fails"
        needs_other_cell = is_failure_traced and not passing_run
        return reach._replace(needs_other_cell=needs_other_cell)
    if _is_long_enough(subject, pair):
        found = _find_divergence(subject, pair)
        return reach._replace(divergence=found.divergence, needs_other_cell=found.needs_other_cell)
    # Full traces take much memory, which the next ones need.
    del pair, failing_run, passing_run

    subject.add_evidence(f"computes more than the {trace.MAX_EVENTS:,} values that a trace holds")
    for part in _survey_test(subject, failing, passing):
        pair = _pair_if_not_empty(*_record_both(subject, failing, passing, part.extents))
        if not pair:
            break
        comparison = _find_divergence(subject, pair, part.description)
        if comparison.divergence or comparison.needs_other_cell:
            return comparison
    return reach


def _describe_reach(recording: _Recording | None) -> TraceComparison:
    """Return a comparison that says only which code the test runs in the failing build."""
    if not recording or len(recording.trace) == 0:
        return TraceComparison()
    recorded = recording.trace
    code = recorded.code
    lines_run = {f"{code.get_display_path(site.file)}:{site.line}" for site in recorded.sites_run}
    if recorded.is_truncated:
        return TraceComparison(lines_run=lines_run)
    idle_sources = code.list_idle_sources(set(recorded.site_ids))
    return TraceComparison(idle_sources=idle_sources, lines_run=lines_run)


def _is_long_enough(subject: FailedTestSubject, pair: _RecordingPair) -> bool:
    """Return whether two traces of a whole test reach as far as its failure."""
    failing = pair.failing.trace
    passing = pair.passing.trace
    # A test that hangs fills any trace, and has diverged from the other long before.
    if failing.is_truncated and subject.test.outcome != "timeout":
        return False
    # One that stops at its failure needs only the start of the other's trace.
    return not passing.is_truncated or len(passing) > 2 * len(failing)


def _survey_test(
    subject: FailedTestSubject, failing: TracedBuild, passing: TracedBuild
) -> list[PartToTrace]:
    """Return the parts that are worth tracing of a test that is too long for one trace."""
    failing_survey = _record_trace(subject, failing, extents.SURVEY)
    if not failing_survey or len(failing_survey.trace) == 0:
        return []
    # A survey has the time of each event in the place of an address.
    end_time = max(failing_survey.trace.addresses)
    # The passing run may go on for long after the point where the other stops.
    passing_extent = extents.SURVEY._replace(max_clock=2 * end_time)
    passing_survey = _record_trace(subject, passing, passing_extent)
    pair = _pair_if_comparable(subject, failing_survey, passing_survey)
    if not pair:
        return []

    suite = failing.plan.settings.suites[subject.test.suite]
    stops_at_failure = get_kind(suite).is_pytest or subject.test.outcome == "crashed"
    parts = extents.choose_parts_to_trace(
        pair.failing.trace, pair.passing.trace, stops_at_failure=stops_at_failure
    )
    return list(parts)


def _record_both(
    subject: FailedTestSubject, failing: TracedBuild, passing: TracedBuild, wanted: Extents
) -> list[_Recording | None]:
    """Trace the failing and the passing build at the same time, and return them in that order."""
    failing_extent, passing_extent = wanted
    jobs = [(failing, failing_extent), (passing, passing_extent)]
    return subject.lab.map_in_parallel(lambda job: _record_trace(subject, *job), jobs)


def _record_trace(
    subject: FailedTestSubject, build: TracedBuild, extent: Extent
) -> _Recording | None:
    """Run a test in a traced build. If that gives no trace, say why and return None."""
    plan = build.plan
    if not plan.work.exists():
        # Programs that the build runs must find no trace file to write to, so it comes first.
        subject.lab.run_plan(replace(plan, options=replace(plan.options, build_only=True)))
    plan.work.mkdir(parents=True, exist_ok=True)

    trace_file = plan.work / TRACE
    trace.create_trace_file(trace_file, plan.cell.platform.byte_order, extent)
    try:
        trial = subject.run_trial(plan)
        recorded = _read_trace(trial)
    finally:
        trace_file.unlink(missing_ok=True)

    if recorded is None:
        subject.add_evidence(f"{build.name} cannot be traced: {trial.why_unclear}")
        return None
    untraced = list(map(recorded.code.get_display_path, recorded.code.untraced_sources))
    if untraced:
        names = abbreviate_list(untraced, _MAX_NAMES)
        subject.add_evidence(f"clang cannot compile {names}, which the trace leaves out")
    return _Recording(build=build, extent=extent, verdict=trial.verdict, trace=recorded)


def _read_trace(trial: Trial) -> Trace | None:
    """Return a trial's trace, or None if the test has not run as it should."""
    if not trial.record or not trial.cell_result.finished:
        return None
    plan = trial.plan
    code = TracedCode(plan.folders, trial.cell_result.facts)
    recorded = Trace(plan.work / TRACE, code, plan.cell.platform.byte_order)
    # A full trace ends the test early, so that its verdict may well be unclear.
    if trial.verdict == "unclear" and not recorded.is_truncated:
        return None
    return recorded


def _pair_if_comparable(
    subject: FailedTestSubject, failing: _Recording | None, passing: _Recording | None
) -> _RecordingPair | None:
    """Return two recordings as a pair if comparing them could tell anything, or else say why."""
    for recording in (failing, passing):
        if recording and len(recording.trace) == 0:
            subject.add_evidence(f"runs none of the project's C or C++ in {recording.build.name}")
    if not failing or len(failing.trace) == 0:
        return None
    if failing.verdict == "passes" and not failing.trace.is_truncated:
        subject.add_evidence(
            f"passes in {failing.build.name} when clang builds it unoptimised for tracing"
        )
        return None
    return _pair_if_not_empty(failing, passing)


def _pair_if_not_empty(
    failing: _Recording | None, passing: _Recording | None
) -> _RecordingPair | None:
    if not failing or not passing:
        return None
    if len(failing.trace) == 0 or len(passing.trace) == 0:
        return None
    return _RecordingPair(failing=failing, passing=passing)


def _find_divergence(
    subject: FailedTestSubject, pair: _RecordingPair, part_description: str = ""
) -> TraceComparison:
    """Return the first difference between two traces that the test's result depends on."""
    failing, passing = pair
    traces = TracePair(failing.trace, passing.trace)
    # A second passing run shows which values differ between any two runs.
    control = _record_trace(subject, passing.build, passing.extent)
    origin = None
    if control and len(control.trace) > 0:
        origin = divergence.find_origin(traces, control.trace)

    if paths.has_taken_other_path(origin, traces):
        own_functions = [f"{name}()" for name in paths.list_own_functions(traces)]
        own_code = abbreviate_list(own_functions, _MAX_NAMES)
        own_path = f"runs {own_code}" if own_code else "takes one path"
        subject.add_evidence(
            f"{failing.build.name} {own_path}, and {passing.build.name} takes another path"
        )
        return TraceComparison(needs_other_cell=True)
    if passing.verdict == "fails" and not passing.trace.is_truncated:
        subject.add_evidence(f"fails in {passing.build.name} too when clang builds it for tracing")
        # With no pass to go by, only a difference that is seldom harmless counts.
        if origin and origin.reason.harmlessness:
            origin = None

    compared = (
        f"of {len(failing.trace):,} values in {failing.build.name}"
        f" and {len(passing.trace):,} in {passing.build.name}"
    )
    if part_description:
        compared += f", {part_description}"
    if not origin:
        subject.add_evidence(f"{compared}, none that the result depends on was found to differ")
        return TraceComparison()
    found = wording.describe_origin(origin, traces, passing.build.name)
    subject.add_evidence(
        f"{compared}, those that the result depends on first diverge in {found.function}()"
    )
    return TraceComparison(found)


def trace_aliasing_violation(
    subject: FailedTestSubject, build: TracedBuild, file: str
) -> Divergence | None:
    """Return where a source file, or else any, reads memory as another type than was written.

    One trace is enough, and it may pass: the rule is broken whether or not that shows.
    """
    recording = _record_trace(subject, build, _ALIASING_EXTENT)
    if not recording or len(recording.trace) == 0:
        return None
    recorded = recording.trace
    site_ids = _select_sites_compiled_with(file, recorded.code)
    violation = punning.find_aliasing_violation(recorded, WriteIndex(recorded), site_ids)
    if not violation:
        return None

    written_type = recorded.get_site(violation.store).alias_type
    read_type = recorded.get_site(violation.load).alias_type
    subject.add_evidence(
        f"a trace shows {written_type} written at {recorded.locate(violation.store).location}, "
        f"and {read_type} read at {recorded.locate(violation.load).location}"
    )
    blamed = recorded.locate(violation.blamed)
    return Divergence(
        location=blamed.location,
        function=blamed.function,
        summary=f"{written_type} is read as {read_type} in {blamed.function}()",
        explanation="that breaks the aliasing rule",
    )


def _select_sites_compiled_with(file: str, code: TracedCode) -> set[int]:
    """Return the ids of the sites in a file's translation units, or of all if it is in none."""
    units = set()
    for site_id, site in code.sites.items():
        if code.get_display_path(site.file) == file:
            units.add(get_unit(site_id))
    if not units:
        return set(code.sites)
    return {site_id for site_id in code.sites if get_unit(site_id) in units}
