"""The comparison of one cell: which old version it takes, and whether by time or by counts."""

import threading
from functools import partial
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from manycell.analysis.count_verdicts import choose_verdict
from manycell.analysis.regressions import SlowdownCriteria
from manycell.artifacts.code_hash import hash_code
from manycell.commands.compare.counted import compare_counts
from manycell.commands.compare.interleaved import InterleavedComparison
from manycell.commands.compare.measurements import Measurements
from manycell.commands.compare.programs import ProgramComparison
from manycell.commands.compare.revision import OldVersion
from manycell.model.comparison import ComparisonReport, CountVerdict, TimingVerdict
from manycell.pipeline.plan import Plan
from manycell.pipeline.products import PreparedCell
from manycell.pipeline.stages import Allocation
from manycell.pipeline.suite_context import make_suite_context, prepare_counter
from manycell.schedulers.single import OpenedCell, open_cell
from manycell.suites import kinds
from manycell.suites.context import SuiteContext
from manycell.system.console import Console
from manycell.system.errors import StageError, Unavailable
from manycell.system.words import abbreviate_list

Basis = Literal["time", "instructions"]

_USUAL_TIME_THRESHOLD = 0.05
_USUAL_COUNT_THRESHOLD = 0.01
_MOST_FILE_NAMES = 3


class Method(Struct, frozen=True, kw_only=True):
    """How the command is to measure and to judge."""

    by: Basis | None
    """What alone may be used. With None, counts serve where the clock cannot."""
    threshold: float | None
    """The slowdown that counts, as a fraction, if the user has chosen one."""
    max_seconds: float
    """The time limit for timing one benchmark."""
    suite_count: int
    """How many suites the command compares in all. They share the risk of a false alarm."""


class _Remainder(Struct):
    """What the old versions so far have left without a verdict in one suite."""

    ids: set[str] = field(default_factory=set)
    old_problems: list[str] = field(default_factory=list)


class CellComparison:
    """Compares a cell's benchmarks with one old version after another, until each has a verdict."""

    def __init__(self, method: Method, report: ComparisonReport, new_cell: OpenedCell) -> None:
        self._method = method
        self._report = report
        self._new_cell = new_cell
        self._plan: Plan = new_cell.prepared.plan
        self._remainders: dict[str, _Remainder | None] = dict.fromkeys(self._plan.suites)
        """For each suite that is not done, what is left of it, or None before its first try."""

    def compare_with(
        self, versions: list[OldVersion], stop: threading.Event, console: Console
    ) -> None:
        """Add the verdicts, notes and problems to the report. The best version comes first."""
        build_error = ""
        for version in versions:
            console.print_err(f"{self._plan.id}: building {version.description}")
            try:
                with open_cell(version.make_plan(self._plan), stop, console) as old_cell:
                    self._compare_suites(old_cell, version)
            except (StageError, Unavailable) as error:
                build_error = str(error).removeprefix(f"{self._plan.id}: ")
                console.print_err(f"{self._plan.id}: {build_error}")
            if not self._remainders:
                return
        self._note_remainders(build_error)

    def _compare_suites(self, old_cell: OpenedCell, version: OldVersion) -> None:
        report = self._report
        verdicts_before = len(report.comparisons)
        new_code = _hash_machine_code(self._new_cell.prepared)
        is_identical = bool(new_code) and new_code == _hash_machine_code(old_cell.prepared)
        for name, remainder in list(self._remainders.items()):
            contexts = [_make_context(name, cell) for cell in (old_cell, self._new_cell)]
            if remainder:
                contexts = [context.narrow_to(remainder.ids) for context in contexts]
            left = self._compare_suite(contexts[0], contexts[1], is_identical)
            if left.ids:
                # The first failure is that of today's benchmarks, which says most.
                left.old_problems = remainder.old_problems if remainder else left.old_problems
                self._remainders[name] = left
            else:
                del self._remainders[name]

        compared_ids = [comparison.id for comparison in report.comparisons[verdicts_before:]]
        if compared_ids and is_identical and self._plan.id not in report.identical:
            report.identical.append(self._plan.id)
        has_program = any(suite.command for suite in self._plan.suites.values())
        if compared_ids and is_identical and has_program and version.todays_files:
            # Whatever has changed is in those files, and may be code to measure.
            report.has_gaps = True
        if compared_ids and version.remark:
            listed = abbreviate_list(compared_ids, _MOST_FILE_NAMES)
            self._add_note(f"for {listed}, {version.remark}")

    def _compare_suite(
        self, old: SuiteContext, new: SuiteContext, is_identical: bool
    ) -> _Remainder:
        """Add a suite's verdicts to the report, and return what this old version could not give."""
        method = self._method
        times: Measurements[TimingVerdict] = Measurements()
        counts: Measurements[CountVerdict] = Measurements()
        if method.by == "instructions" or not new.measuring.can_time:
            criteria = SlowdownCriteria(method.threshold or _USUAL_COUNT_THRESHOLD)
            counts = compare_counts(old, new, criteria)
            self._note_gaps(counts.gaps)
        else:
            criteria = SlowdownCriteria(
                method.threshold or _USUAL_TIME_THRESHOLD,
                has_cpu_clock=_can_use_cpu_clock(new),
                is_identical=is_identical,
            )
            times = _compare_times(old, new, criteria, method)
            self._note_gaps(times.gaps)
            ids = self._choose_ids_to_count(times, new)
            if ids:
                counts = compare_counts(old.narrow_to(ids), new.narrow_to(ids), criteria)
                for gap in counts.gaps:
                    self._add_note(gap)

        for benchmark_id in sorted(times.verdicts.keys() | counts.verdicts.keys()):
            time = times.verdicts.get(benchmark_id)
            count = counts.verdicts.get(benchmark_id)
            self._report.comparisons.append(
                choose_verdict(time, count, self._plan.id, new.name, benchmark_id)
            )
        for problem in [*times.new_problems, *counts.new_problems]:
            _append_once(self._report.problems, f"{self._plan.id}: {problem}")
        for benchmark_id in sorted(times.removed_ids | counts.removed_ids):
            self._add_note(f"{benchmark_id} is only in the revision")
        return _Remainder(
            ids=(times.unpaired_ids | counts.unpaired_ids) - times.verdicts.keys(),
            old_problems=[*times.old_problems, *counts.old_problems],
        )

    def _choose_ids_to_count(
        self, times: Measurements[TimingVerdict], context: SuiteContext
    ) -> list[str]:
        """Return the timed benchmarks that are to be counted too."""
        no_counter = self._new_cell.prepared.recipe.no_counter
        if self._method.by == "time" or context.suite.count is False or no_counter:
            return []
        return [
            benchmark_id
            for benchmark_id, time in times.verdicts.items()
            if context.suite.asks_for_counts or time.verdict == "inconclusive"
        ]

    def _note_remainders(self, build_error: str) -> None:
        for name, remainder in self._remainders.items():
            if remainder is None:
                self._note_gaps([f"'{name}' is not compared. At the revision, {build_error}"])
                continue
            ids = abbreviate_list(sorted(remainder.ids))
            reasons = dict.fromkeys(remainder.old_problems)
            self._note_gaps([f"the revision cannot run {ids}"])
            for reason in reasons:
                self._add_note(f"at the revision, {reason}")

    def _note_gaps(self, gaps: list[str]) -> None:
        for gap in gaps:
            self._report.has_gaps = True
            self._add_note(gap)

    def _add_note(self, text: str) -> None:
        _append_once(self._report.notes, f"{self._plan.id}: {text}")


def _append_once(lines: list[str], line: str) -> None:
    if line not in lines:
        lines.append(line)


def _compare_times(
    old: SuiteContext, new: SuiteContext, criteria: SlowdownCriteria, method: Method
) -> Measurements[TimingVerdict]:
    comparison_class = (
        InterleavedComparison if kinds.get_kind(new.suite).is_pytest else ProgramComparison
    )
    old_for_timing, new_for_timing = (
        replace(context, measuring=replace(context.measuring, prepare_counter=None))
        for context in (old, new)
    )
    comparison = comparison_class(old_for_timing, new_for_timing, criteria, method.max_seconds)
    return comparison.measure_and_judge(method.suite_count)


def _can_use_cpu_clock(context: SuiteContext) -> bool:
    """Return whether CPU time can measure a suite: it has no GPU, and the clock is precise."""
    if not context.resources.no_gpu:
        return False
    return context.testbed.runtime.platform.system.has_fine_cpu_clock


def _hash_machine_code(prepared: PreparedCell) -> dict[str, object]:
    """Return a hash of each binary that a cell's benchmarks may run, by name.

    Programs are left out where possible, because a test program names the folder that it was built
    in, and therefore always differs between the two versions.
    """
    files = prepared.output.files
    if not any(suite.command for suite in prepared.plan.suites.values()):
        program_names = {binary.name for binary in prepared.binaries if binary.kind == "executable"}
        files = [file for file in files if file.name not in program_names] or files
    return {file.name: hash_code(file) for file in files}


def _make_context(suite_name: str, opened_cell: OpenedCell) -> SuiteContext:
    """Return the context for running a suite with one core, the counter, and the first GPU."""
    prepared = opened_cell.prepared
    if kinds.needs_python(prepared.plan.suites[suite_name]) and not prepared.venv:
        raise Unavailable(prepared.shortfall)
    gpus = prepared.recipe.gpus
    allocation = Allocation(cores=1, gpu=gpus[0] if gpus else None)
    stage = replace(opened_cell.context, allocation=allocation)
    context = make_suite_context(suite_name, prepared, stage)
    counter = partial(prepare_counter, prepared, stage)
    return replace(context, measuring=replace(context.measuring, prepare_counter=counter))
