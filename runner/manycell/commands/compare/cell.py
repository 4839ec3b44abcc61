"""The comparison of one cell: which old version each of its benchmarks is held against."""

import threading
from collections import defaultdict
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from manycell.artifacts.code_hash import hash_code
from manycell.commands.compare.measurements import Measurements
from manycell.commands.compare.revision import OldVersion
from manycell.commands.compare.suite import Method, compare_suite
from manycell.model.comparison import BenchmarkComparison, ComparisonReport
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

_MOST_NAMES = 3


class _Remainder(Struct, frozen=True):
    """What the old versions so far have left without a verdict in one suite."""

    ids: set[str]
    old_problems: list[str]
    """Those of the first version, which has today's benchmarks and so says most."""


class CellComparison:
    """Compares a cell's benchmarks with one old version after another, until each has a verdict."""

    def __init__(self, method: Method, report: ComparisonReport, new_cell: OpenedCell) -> None:
        self._method = method
        self._report = report
        self._new_cell = new_cell
        self._plan: Plan = new_cell.prepared.plan
        self._remainders: dict[str, _Remainder | None] = dict.fromkeys(self._plan.suites)
        """For each suite that is not done, what is left of it, or None before its first try."""
        self._verdicts: dict[str, dict[str, BenchmarkComparison]] = {
            name: {} for name in self._plan.suites
        }
        """By the suite and the benchmark's id."""
        self._unconfirmed_ids: dict[str, set[str]] = defaultdict(set)
        """By the suite, the benchmarks whose slowdown today's files may have hidden."""

    def compare_with(
        self, versions: list[OldVersion], stop: threading.Event, console: Console
    ) -> None:
        """Add the verdicts, notes and problems to the report.

        The best version comes first, and the last has the revision's own benchmarks.
        """
        build_error = ""
        for version in versions:
            must_confirm = bool(self._unconfirmed_ids) and not version.todays_files
            if not self._remainders and not must_confirm:
                continue
            console.print_err(f"{self._plan.id}: building {version.description}")
            try:
                with open_cell(version.make_plan(self._plan), stop, console) as old_cell:
                    self._compare_remainders(old_cell, version)
                    if must_confirm:
                        self._confirm_verdicts(old_cell)
            except (StageError, Unavailable) as error:
                build_error = str(error).removeprefix(f"{self._plan.id}: ")
                console.print_err(f"{self._plan.id}: {build_error}")
                if must_confirm:
                    self._note_gaps([f"without today's files, {build_error}"])
        for verdicts in self._verdicts.values():
            self._report.comparisons += verdicts.values()
        self._note_remainders(build_error)

    def _compare_remainders(self, old_cell: OpenedCell, version: OldVersion) -> None:
        """Compare the benchmarks that have no verdict yet."""
        new_code = _hash_machine_code(self._new_cell.prepared)
        is_identical = bool(new_code) and new_code == _hash_machine_code(old_cell.prepared)
        compared_ids: list[str] = []
        for name, remainder in list(self._remainders.items()):
            old = _make_context(name, old_cell)
            new = _make_context(name, self._new_cell)
            if remainder:
                old = old.narrow_to(remainder.ids)
                new = new.narrow_to(remainder.ids)
            found = compare_suite(old, new, self._method, is_identical=is_identical)
            self._verdicts[name] |= found.verdicts
            self._note_findings(found)
            compared_ids += found.verdicts

            if found.unpaired_ids:
                old_problems = remainder.old_problems if remainder else found.old_problems
                self._remainders[name] = _Remainder(found.unpaired_ids, old_problems)
            else:
                del self._remainders[name]
            if version.replaces_files:
                self._mark_as_unconfirmed(found)

        if compared_ids and is_identical and not version.replaces_files:
            _append_once(self._report.identical, self._plan.id)
        if compared_ids and version.remark:
            self._add_note(f"for {abbreviate_list(compared_ids, _MOST_NAMES)}, {version.remark}")

    def _mark_as_unconfirmed(self, found: Measurements[BenchmarkComparison]) -> None:
        for comparison in found.verdicts.values():
            if comparison.verdict in ("unchanged", "faster"):
                self._unconfirmed_ids[comparison.suite].add(comparison.id)

    def _confirm_verdicts(self, own_cell: OpenedCell) -> None:
        """Compare with the revision's own benchmarks, whose files may have code to measure."""
        for name, ids in self._unconfirmed_ids.items():
            old = _make_context(name, own_cell)
            new = _make_context(name, self._new_cell)
            found = compare_suite(old, new, self._method, is_identical=False)
            self._note_findings(found)
            verdicts = self._verdicts[name]
            for benchmark_id in ids & found.verdicts.keys():
                verdicts[benchmark_id] = _allow_for_own_benchmark(
                    verdicts[benchmark_id], found.verdicts[benchmark_id]
                )

            new_ids = sorted(ids - found.verdicts.keys())
            if new_ids:
                self._add_note(
                    f"the revision cannot run its own {abbreviate_list(new_ids, _MOST_NAMES)}, "
                    "so a change within today's files is not compared"
                )
            may_be_renamed = bool(new_ids and found.removed_ids)
            self._report.has_gaps |= may_be_renamed

    def _note_findings(self, found: Measurements[BenchmarkComparison]) -> None:
        self._note_gaps(found.gaps)
        for note in found.notes:
            self._add_note(note)
        for benchmark_id in sorted(found.removed_ids):
            self._add_note(f"{benchmark_id} is only in the revision")
        for problem in found.new_problems:
            _append_once(self._report.problems, f"{self._plan.id}: {problem}")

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


def _allow_for_own_benchmark(
    todays: BenchmarkComparison, own: BenchmarkComparison
) -> BenchmarkComparison:
    """Return the verdict with today's benchmark, unless the revision's own casts doubt on it."""
    if own.verdict in ("unchanged", "faster"):
        return todays
    why = "a change within today's files may have made it slower; measuring that was inconclusive"
    if own.verdict == "slower":
        why = (
            f"against the revision's own benchmark it is slower, at {own.ratio:.3f}. Its files may "
            "ask for more work now, or hold slower code; for the latter, use --own-benchmarks"
        )
    low = min(todays.low, own.low)
    return replace(todays, verdict="inconclusive", low=low, high=own.high, why=why)


def _append_once(lines: list[str], line: str) -> None:
    if line not in lines:
        lines.append(line)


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
    """Return the context for running a suite with one core, the first GPU, and any counter."""
    prepared = opened_cell.prepared
    if kinds.needs_python(prepared.plan.suites[suite_name]) and not prepared.venv:
        raise Unavailable(prepared.shortfall)
    gpus = prepared.recipe.gpus
    allocation = Allocation(cores=1, gpu=gpus[0] if gpus else None)
    stage = replace(opened_cell.context, allocation=allocation)
    context = make_suite_context(suite_name, prepared, stage)
    counter = None if prepared.recipe.no_counter else partial(prepare_counter, prepared, stage)
    return replace(context, measuring=replace(context.measuring, prepare_counter=counter))
