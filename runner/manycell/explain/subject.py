"""The one test, or the build, that experiments are made on; and what an experiment showed."""

import glob
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from manycell.analysis import agreement
from manycell.analysis.problems import as_test
from manycell.axes import Cell
from manycell.explain.lab import Lab
from manycell.model.failures import WRONG_VALUE_KINDS
from manycell.model.results import BAD, GOOD, CellResult, Test
from manycell.pipeline.plan import Plan, Variant
from manycell.suites.kinds import KINDS

Verdict = Literal["fails", "passes", "unclear"]
AS_IT_IS = Variant()
_OUT_OF_TIME = "the time ran out for some experiments; see --max-seconds"


class Trial(Struct, frozen=True):
    plan: Plan
    cell: CellResult
    verdict: Verdict
    test: Test | None
    trouble: str = ""
    """Why it is unclear."""


class Subject(Struct, frozen=True):
    lab: Lab
    test: Test
    """As it failed. A failed stage is a test of no suite."""
    plan_for: Callable[[Cell], Plan]
    right: Test | None = None
    """Where the failure is a disagreement, the same test in a cell that is taken to be right."""
    with_the_rest: bool = False
    """Whether the whole suite must run for it to fail."""
    timeout: float | None = None
    evidence: list[str] = []

    def note(self, words: str) -> None:
        words = _OUT_OF_TIME if words.endswith(_OUT_OF_TIME) else words
        if words not in self.evidence and not self.lab.is_interrupted:
            self.evidence.append(words)
            self.lab.say(f"  {words}")

    def plan(self, cell: Cell, variant: Variant = AS_IT_IS) -> Plan:
        plan = self.plan_for(cell)
        test = self.test
        options = replace(plan.options, suites=(test.suite,), build_only=not test.suite)
        if not (suite := plan.settings.suites.get(test.suite)):
            return replace(plan, options=options, variant=variant)
        suite = replace(suite, retries=0, workers=0, timeout=self.timeout or suite.timeout)
        if not self.with_the_rest and KINDS[suite.kind].is_pytest:
            options = replace(options, chosen=(test.id,))
        elif not self.with_the_rest:
            options = replace(options, tests=(glob.escape(test.id),))
        settings = replace(plan.settings, suites=plan.settings.suites | {test.suite: suite})
        return replace(plan, settings=settings, options=options, variant=variant)

    def run(self, plan: Plan) -> Trial:
        cell = self.lab.run(plan)
        wanted = self.test
        stages = [stage for stage in cell.stages if stage.name == wanted.id and not wanted.suite]
        records = [
            test for test in cell.tests if (test.suite, test.id) == (wanted.suite, wanted.id)
        ]
        records += [as_test(stage) for stage in stages if stage.status == "failed"]
        # A module that cannot be imported has no record of its own where it can.
        records = records or [test for test in cell.tests if test.id.startswith(f"{wanted.id}::")]
        test = next(iter(records), None)
        if any(stage.status in ("passed", "partial") for stage in stages):
            return Trial(plan, cell, "passes", None)
        if test and (test.outcome in GOOD or (test.id != wanted.id and test.outcome in BAD)):
            is_wrong = self.right and agreement.conflict(test, self.right) is not None
            return Trial(plan, cell, "fails" if is_wrong else "passes", test)
        if test and test.outcome in BAD and self._is_alike(test):
            return Trial(plan, cell, "fails", test)
        trouble = (test and f"{test.outcome}: {test.message}") or cell.reason or "it did not run"
        trouble = _OUT_OF_TIME if not cell.finished else trouble.partition("\n")[0][:200]
        return Trial(plan, cell, "unclear", test, trouble)

    def _is_alike(self, test: Test) -> bool:
        kinds = {test.failure.kind, self.test.failure.kind}
        if (test.outcome == "timeout") != (self.test.outcome == "timeout"):
            return False
        return len(kinds) == 1 or kinds <= set(WRONG_VALUE_KINDS)
