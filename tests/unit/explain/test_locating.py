import pytest
from msgspec.structs import replace
from samples import cell

from manycell.explain import locating, tracing
from manycell.explain.cells import CellsByVerdict
from manycell.explain.locating import Explanation
from manycell.explain.traces.wording import Divergence
from manycell.instruments.flags.instrument import FlagTrial
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import Test

FAILED = Test("s", "t.py::test_0", "failed", 0.5, "assert 1 == 2", location="t.py:4")
REPORT = replace(
    FAILED,
    message="signed integer overflow (a.c:2)",
    failure=Failure(FailureKind.SANITIZER),
    native_location="a.c:2",
)
DIVERGENCE = Divergence("b.c:2", "f", "`x` is 0 here", "it is read before it is set")


@pytest.fixture
def locate(lab, monkeypatch):
    def locate(test=FAILED, passing=(), divergence=None):
        monkeypatch.setattr(
            tracing, "compare_traced_builds", lambda *arguments: tracing.TraceComparison(divergence)
        )
        subject = lab.make_subject(test)
        baseline = lab.run_once(subject)
        passing = [cell(name, "passed") for name in passing]
        cells = CellsByVerdict(failing=[baseline.cell_result], passing=passing, unclear=[])
        return locating.locate_cause(subject, baseline, cells)

    lab.sources = ["build/made.c"]
    return locate


def test_a_sanitizers_own_report_needs_no_experiment(lab, locate):
    assert locate(REPORT) == Explanation("signed integer overflow", "a.c:2")
    assert len(lab.plans) == 1


def test_a_trace_names_the_native_line_unless_the_caller_is_at_fault(locate):
    message = "`x` is 0 here: it is read before it is set"
    assert locate(passing=["linux-32-gcc"], divergence=DIVERGENCE) == Explanation(message, "b.c:2")
    by_caller = DIVERGENCE._replace(is_callers_fault=True)
    assert locate(passing=["linux-32-gcc"], divergence=by_caller) == Explanation(message, "t.py:4")


def test_a_report_that_a_passing_cell_gives_too_is_not_believed(lab, locate):
    lab.answer = lambda plan: REPORT if "ubsan" in plan.id else "failed"
    assert locate(passing=["linux-32-gcc"]) is None


def test_a_report_that_only_the_failing_cell_gives_is_believed(lab, locate):
    answers = {"linux-64-gcc": "failed", "linux-64-gcc-asan-ubsan": REPORT}
    lab.answer = lambda plan: answers.get(plan.id, "passed")
    assert locate(passing=["linux-32-gcc"]) == Explanation("signed integer overflow", "a.c:2")


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("a.h:2", "signed integer overflow; it passes with -fwrapv"),
        ("a.c:2", "passes with -fwrapv on the generated made.c: the optimiser assumes no"),
    ],
)
def test_a_report_must_lie_in_the_code_that_needs_the_flag(lab, locate, location, expected):
    def answer(plan):
        if "ubsan" in plan.id:
            return replace(REPORT, message="signed integer overflow", native_location=location)
        flags = [each.flags for each in plan.variant.instruments if isinstance(each, FlagTrial)]
        return "passed" if flags == [("-fwrapv",)] else "failed"

    lab.answer = answer
    assert locate().message.startswith(expected)


def test_no_flag_is_tried_once_a_trace_has_the_line(lab, locate):
    locate(passing=["linux-32-gcc"], divergence=DIVERGENCE)
    assert len(lab.plans) == 1


def test_flags_come_first_where_only_the_compiler_differs(lab, locate):
    locate(passing=["linux-64-clang"], divergence=DIVERGENCE)
    assert lab.plans[1].variant.instruments[0].flags == ("-fwrapv",)
