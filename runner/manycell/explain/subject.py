"""The subject of experiments, which is one failed stage or test, and how a run of it is judged."""

import dataclasses
import glob
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import agreement
from manycell.axes import Cell
from manycell.explain.lab import Lab
from manycell.model.failures import WRONG_VALUE_KINDS, FailureKind
from manycell.model.results import FAILING_OUTCOMES, PASSING_OUTCOMES, CellResult, Stage, Test
from manycell.pipeline.plan import Plan, Variant
from manycell.suites.kinds import get_kind

Verdict = Literal["fails", "passes", "unclear"]
"""What a subject has done in a trial. It is unclear if it did not run, or failed in another way."""

_UNCHANGED = Variant()
_OUT_OF_TIME = "the time ran out for some experiments; see --max-seconds"
_MAX_REASON_LENGTH = 200


class Trial(Struct, frozen=True):
    """One run of a subject."""

    plan: Plan
    cell_result: CellResult
    verdict: Verdict
    record: Stage | Test | None
    """What the run has recorded for the subject, if anything."""
    why_unclear: str = ""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Subject(ABC):
    """A failure that experiments are made on, with the evidence that they have given so far."""

    lab: Lab
    plan_cell: Callable[[Cell], Plan]
    """Returns the plan that `manycell run` would have for a cell."""
    evidence: list[str] = dataclasses.field(default_factory=list)

    @property
    @abstractmethod
    def record(self) -> Stage | Test:
        """The stage or the test, as it failed in the run."""

    @abstractmethod
    def make_plan(self, cell: Cell, variant: Variant = _UNCHANGED) -> Plan:
        """Return a plan that runs no more of a cell than the subject needs."""

    @abstractmethod
    def run_trial(self, plan: Plan) -> Trial:
        """Run a plan, and judge whether the subject has failed in it as it did in the run."""

    def add_evidence(self, sentence: str) -> None:
        """Record and print what an experiment has shown, unless the same was said before."""
        # One sentence stands for all the experiments that were cut short.
        if sentence.endswith(_OUT_OF_TIME):
            sentence = _OUT_OF_TIME
        if sentence not in self.evidence and not self.lab.is_interrupted:
            self.evidence.append(sentence)
            self.lab.print_line(f"  {sentence}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class FailedStageSubject(Subject):
    """A failed stage, such as the build, as the subject of experiments."""

    stage: Stage

    @property
    def record(self) -> Stage:
        return self.stage

    def make_plan(self, cell: Cell, variant: Variant = _UNCHANGED) -> Plan:
        plan = self.plan_cell(cell)
        if self.stage.suite:
            options = replace(plan.options, suites=(self.stage.suite,), build_only=False)
        else:
            # A run that only builds makes no virtualenv.
            options = replace(plan.options, build_only=self.stage.name != "environment")
        return replace(plan, options=options, variant=variant)

    def run_trial(self, plan: Plan) -> Trial:
        cell_result = self.lab.run_plan(plan)
        stage = find_stage(cell_result, self.stage.name)
        if stage and stage.has_worked:
            return Trial(plan=plan, cell_result=cell_result, verdict="passes", record=stage)
        if not stage or stage.status != "failed":
            return _make_unclear_trial(plan, cell_result, stage, cell_result.reason)
        if _have_similar_kinds(stage, self.stage):
            return Trial(plan=plan, cell_result=cell_result, verdict="fails", record=stage)
        return _make_unclear_trial(plan, cell_result, stage, f"error: {stage.message}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class FailedTestSubject(Subject):
    """A failed test as the subject of experiments."""

    test: Test
    reference: Test | None = None
    """Where the failure is a disagreement, the same test in a cell that is taken to be right."""
    needs_whole_suite: bool = False
    """Whether the rest of its suite must run too for it to fail."""
    timeout: float | None = None
    """The time limit to use in place of its suite's."""

    @property
    def record(self) -> Test:
        return self.test

    def make_plan(self, cell: Cell, variant: Variant = _UNCHANGED) -> Plan:
        plan = self.plan_cell(cell)
        options = replace(plan.options, suites=(self.test.suite,), build_only=False)
        suite = plan.settings.suites.get(self.test.suite)
        if not suite:
            return replace(plan, options=options, variant=variant)

        if not self.needs_whole_suite:
            if get_kind(suite).is_pytest:
                options = replace(options, chosen=(self.test.id,))
            else:
                options = replace(options, tests=(glob.escape(self.test.id),))
        suite = replace(suite, retries=0, workers=0, timeout=self.timeout or suite.timeout)
        plan = plan.with_suites(plan.settings.suites | {self.test.suite: suite})
        return replace(plan, options=options, variant=variant)

    def run_trial(self, plan: Plan) -> Trial:
        cell_result = self.lab.run_plan(plan)
        test = self._find_record(cell_result)
        if not test:
            return _make_unclear_trial(plan, cell_result, None, cell_result.reason)
        verdict = self._judge_record(test)
        if verdict == "unclear":
            return _make_unclear_trial(plan, cell_result, test, f"{test.outcome}: {test.message}")
        return Trial(plan=plan, cell_result=cell_result, verdict=verdict, record=test)

    def _find_record(self, cell_result: CellResult) -> Test | None:
        """Return the test's record in a cell. For a module, that may be of a test inside it."""
        same_test = find_same_test(cell_result, self.test)
        if same_test:
            return same_test
        inner_tests = list_tests_in_module(cell_result, self.test)
        return inner_tests[0] if inner_tests else None

    def _judge_record(self, test: Test) -> Verdict:
        # A test inside the module shows, even by failing, that the module has been imported.
        has_imported_module = test.id != self.test.id and test.outcome in FAILING_OUTCOMES
        if test.outcome in PASSING_OUTCOMES or has_imported_module:
            if (
                self.reference
                and agreement.find_conflicting_value(test, self.reference) is not None
            ):
                return "fails"
            return "passes"
        if test.outcome in FAILING_OUTCOMES and self._has_failed_alike(test):
            return "fails"
        return "unclear"

    def _has_failed_alike(self, test: Test) -> bool:
        hangs_now = test.outcome == "timeout"
        hung_in_run = self.test.outcome == "timeout"
        return hangs_now == hung_in_run and _have_similar_kinds(test, self.test)


def find_stage(cell_result: CellResult, name: str) -> Stage | None:
    """Return a cell's stage of a name, or None if the cell did not get to it."""
    for stage in cell_result.stages:
        if stage.name == name:
            return stage
    return None


def find_same_test(cell_result: CellResult, test: Test) -> Test | None:
    """Return a cell's record of a test, given the record from another cell or run."""
    for candidate in cell_result.tests:
        if candidate.suite == test.suite and candidate.id == test.id:
            return candidate
    return None


def list_tests_in_module(cell_result: CellResult, module: Test) -> list[Test]:
    """Return a cell's records of the tests inside a module.

    A module that cannot be imported is recorded like a test. Where it can be imported, only the
    tests inside it have records.
    """
    return [
        test
        for test in cell_result.tests
        if test.suite == module.suite and test.id.startswith(f"{module.id}::")
    ]


def _have_similar_kinds(first: Stage | Test, second: Stage | Test) -> bool:
    """Return whether two failures are of one kind, or could both come from a wrong value."""
    if first.failure.kind is second.failure.kind:
        return True
    # A trial does not run a native test again to learn the reason for its signal.
    if first.failure.kind is FailureKind.CRASH and first.failure.subject == second.failure.subject:
        return True
    return first.failure.kind in WRONG_VALUE_KINDS and second.failure.kind in WRONG_VALUE_KINDS


def _make_unclear_trial(
    plan: Plan, cell_result: CellResult, record: Stage | Test | None, reason: str | None
) -> Trial:
    if not cell_result.finished:
        why_unclear = _OUT_OF_TIME
    elif reason:
        why_unclear = reason.partition("\n")[0][:_MAX_REASON_LENGTH]
    else:
        why_unclear = "it did not run"
    return Trial(
        plan=plan,
        cell_result=cell_result,
        verdict="unclear",
        record=record,
        why_unclear=why_unclear,
    )
