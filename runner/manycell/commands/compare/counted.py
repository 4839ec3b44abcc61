"""The comparison of one benchmark suite in two versions, by instruction counts."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from manycell.analysis import count_verdicts
from manycell.analysis.regressions import SlowdownCriteria
from manycell.commands.compare.measurements import Measurements
from manycell.model.comparison import CountVerdict
from manycell.model.results import Benchmark, Test
from manycell.suites.context import SuiteContext
from manycell.suites.counting import InstructionCount, sum_allocator_shares
from manycell.suites.loop import run_suite
from manycell.system.errors import StageError
from manycell.system.words import abbreviate_list

_MOST_RUNS = 3
_REPEAT_TOLERANCE = 0.001
"""Counts whose ratios lie this close together have repeated."""


class _CountedRun:
    """One run of one version's suite under the counter."""

    def __init__(self, context: SuiteContext) -> None:
        self.counts: dict[str, InstructionCount] = {}
        self.passed_ids: set[str] = set()
        self.skipped_ids: set[str] = set()
        self.problems: list[str] = []
        self.shortfall = ""
        self._selection = context.selection
        measuring = replace(context.measuring, can_time=False, wants_profiles=True)
        counting = replace(
            context,
            suite=replace(context.suite, retries=0),
            measuring=measuring,
            counts=self.counts,
            crash_tools=replace(context.crash_tools, reruns_tests=False),
            report=self._note_results,
        )
        try:
            conclusion = run_suite(counting)
        except StageError as error:
            self.problems.append(str(error))
            return
        if conclusion.status == "failed" and conclusion.message:
            self.problems.append(conclusion.message)
        if conclusion.status == "partial":
            self.shortfall = conclusion.message

    def _note_results(self, tests: list[Test], benchmarks: Sequence[Benchmark] = ()) -> None:
        for test in tests:
            if test.outcome == "passed":
                self.passed_ids.add(test.id)
            if test.outcome == "skipped":
                self.skipped_ids.add(test.id)
            if self._selection.is_unexcused_failure(test):
                self.problems.append(f"{test.id}: {test.message}")


def compare_counts(
    old_context: SuiteContext, new_context: SuiteContext, criteria: SlowdownCriteria
) -> Measurements[CountVerdict]:
    """Count both versions, and return the verdicts. Each context must have a counter."""
    old, new = _count_both(old_context, new_context)
    found: Measurements[CountVerdict] = Measurements(
        unpaired_ids=new.passed_ids - old.passed_ids,
        removed_ids=set() if new.problems else old.passed_ids - new.passed_ids - new.skipped_ids,
        old_problems=old.problems,
        new_problems=new.problems,
    )
    found.note_newly_skipped(old.passed_ids & new.skipped_ids)
    paired_ids = old.counts.keys() & new.counts.keys()
    uncounted_ids = sorted((new.passed_ids & old.passed_ids) - paired_ids)
    if uncounted_ids:
        no_code = f"no native instructions were counted in {abbreviate_list(uncounted_ids)}"
        found.gaps.append(new.shortfall or old.shortfall or no_code)

    old_samples = {name: list(old.counts[name].samples) for name in paired_ids}
    new_samples = {name: list(new.counts[name].samples) for name in paired_ids}
    for run_number in range(1, _MOST_RUNS + 1):
        for name in paired_ids:
            found.verdicts[name] = count_verdicts.compute_count_verdict(
                old_samples[name], new_samples[name], criteria
            )
        doubtful_ids = [
            name
            for name, verdict in found.verdicts.items()
            if _is_doubtful(verdict, len(new_samples[name]), run_number)
        ]
        if not doubtful_ids or run_number == _MOST_RUNS:
            break
        old_again, new_again = _count_both(
            old_context.narrow_to(doubtful_ids), new_context.narrow_to(doubtful_ids)
        )
        found.new_problems += new_again.problems
        for name in paired_ids & old_again.counts.keys() & new_again.counts.keys():
            old_samples[name] += old_again.counts[name].samples
            new_samples[name] += new_again.counts[name].samples

    for name, verdict in found.verdicts.items():
        found.verdicts[name] = _look_into_profiles(
            verdict, old.counts[name], new.counts[name], criteria
        )
    return found


def _count_both(old_context: SuiteContext, new_context: SuiteContext) -> list[_CountedRun]:
    """Count the two versions side by side, unless the suite must have the machine to itself."""
    with ThreadPoolExecutor(max_workers=1 if new_context.suite.exclusive else 2) as pool:
        return list(pool.map(_CountedRun, [old_context, new_context]))


def _is_doubtful(verdict: CountVerdict, sample_count: int, run_count: int) -> bool:
    """Return whether a verdict needs new processes to confirm it, since threads can vary."""
    has_repeated = math.isclose(verdict.low, verdict.ratio, rel_tol=_REPEAT_TOLERANCE)
    if sample_count == 1 or not has_repeated:
        return True
    return run_count == 1 and verdict.verdict == "slower"


def _look_into_profiles(
    verdict: CountVerdict, old: InstructionCount, new: InstructionCount, criteria: SlowdownCriteria
) -> CountVerdict:
    """Return a verdict that allows for the allocator, with the functions that have grown."""
    is_same = math.isclose(verdict.ratio, 1, rel_tol=_REPEAT_TOLERANCE)
    if is_same or not old.profile or not new.profile:
        return verdict
    old_shares = old.profile.compute_function_shares()
    new_shares = new.profile.compute_function_shares()
    verdict = count_verdicts.allow_for_allocator(
        verdict, sum_allocator_shares(old_shares), sum_allocator_shares(new_shares), criteria
    )
    if verdict.verdict != "slower":
        return verdict
    return count_verdicts.add_grown_functions(verdict, old_shares, new_shares)
