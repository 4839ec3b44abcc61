"""A lab whose cells do not run: a function of each test's own says how they end."""

import threading

import pytest
from msgspec.structs import replace
from samples import cell, plan_in, write

from manycell.explain.cells import get_cell
from manycell.explain.lab import Lab
from manycell.explain.subject import FailedStageSubject, FailedTestSubject
from manycell.model.results import Stage, Test

MATRIX = """
    build: {system: none}
    suites:
      s: {path: t.py, retries: 2, workers: 4, timeout: 60}
      native: {command: ./check}
"""


class StandInLab(Lab):
    """`answer` takes a plan, and returns an outcome of t.py::test_0, a record or a whole result."""

    def __init__(self, base_plan):
        self.printed = []
        self.interrupt = threading.Event()
        super().__init__(None, self.interrupt, self.printed.append)
        self.base_plan = base_plan
        self.plans = []
        self.answer = lambda plan: "failed"
        self.sources = []
        """What each build compiles, by the names that the compilers' log has."""

    def answer_in_turn(self, *answers):
        remaining = list(answers)
        self.answer = lambda plan: remaining.pop(0)

    def run_plan(self, plan):
        self.plans.append(plan)
        if self.sources:
            log = "".join(f"{(source, ['-O2'])!r}\n" for source in self.sources)
            write(plan.work, {"compiled.log": log})
        answer = self.answer(plan)
        if isinstance(answer, Stage):
            answer = cell("linux-64-gcc", stages=[answer])
        elif isinstance(answer, str | Test):
            answer = cell("linux-64-gcc", answer)
        facts = plan.cell.platform.expected_facts | {"compiler": plan.cell.axes["compiler"]}
        return replace(answer, id=plan.id, axes=plan.cell.axes, facts=facts)

    def map_in_parallel(self, experiment, items):
        return [experiment(item) for item in items]

    def plan_cell(self, cell):
        return replace(self.base_plan, cell=cell)

    def make_subject(self, record=None, **fields):
        if isinstance(record, Stage):
            return FailedStageSubject(lab=self, plan_cell=self.plan_cell, stage=record)
        test = record or Test("s", "t.py::test_0", "failed", 0.5, "failed")
        return FailedTestSubject(lab=self, plan_cell=self.plan_cell, test=test, **fields)

    def run_once(self, subject):
        return subject.run_trial(subject.make_plan(get_cell(cell("linux-64-gcc"))))


@pytest.fixture
def lab(tmp_path):
    sources = dict.fromkeys(("a.c", "b.c", "c.c"), "int x;\n  x += 1;\n")
    write(tmp_path, {"t.py": "", **sources})
    return StandInLab(plan_in(tmp_path, MATRIX))
