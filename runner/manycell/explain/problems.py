"""From the problems of a run to one finding for each."""

import traceback
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from manycell.analysis import agreement, causes
from manycell.analysis.problems import FailedTest, Problem
from manycell.axes import Cell
from manycell.explain.investigation import Known, investigate
from manycell.explain.lab import Lab
from manycell.explain.subject import Subject
from manycell.model.results import GOOD, CellResult, Finding, Run, Test
from manycell.pipeline.plan import Plan
from manycell.system.errors import explain_os_error

SHORTEST_TIMEOUT = 5
TIMES_A_PASS = 200


def explain(
    run: Run, problems: Sequence[Problem], lab: Lab, plan_for: Callable[[Cell], Plan]
) -> Iterator[Finding]:
    parts = [part for problem in problems for part in _parts(run, problem)]
    for number, (failures, known) in enumerate(parts, 1):
        test = failures[0].test
        cells = list(dict.fromkeys(cell.id for cell, _ in failures))
        tests = list(dict.fromkeys(each.id for _, each in failures if each.suite))
        if not lab.has_time:
            yield Finding(cells, tests, "not tried: the time ran out before", "unexplained")
            continue
        lab.say(f"[{number}/{len(parts)}] {test.id} in {cells[0]}")
        right = _twin(known.passing[0], test) if test.outcome_alone and known.passing else None
        subject = Subject(lab, test, plan_for, right, timeout=_timeout(test, known))
        # Each of the others is left some time, and what one does not use goes to the next.
        with lab.within(lab.seconds_left / min(len(parts) - number + 1, 2)):
            found = _guarded(subject, known)
        if lab.is_interrupted:
            return
        yield replace(found, cells=cells, tests=tests)


def _guarded(subject: Subject, known: Known) -> Finding:
    """A fault in the work on one problem must not cost the others their findings."""
    try:
        return investigate(subject, known)
    except OSError as error:
        message = explain_os_error(error)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"a bug in manycell: {error!r} in {place.name}:{place.lineno}. Please report it"
    return Finding(
        [], [], f"no cause was found: {message}", "unexplained", evidence=subject.evidence
    )


def _twin(cell: CellResult, test: Test) -> Test | None:
    return next((t for t in cell.tests if (t.suite, t.id) == (test.suite, test.id)), None)


def _passes(cell: CellResult, test: Test) -> bool:
    if not test.suite:
        return any(s.name == test.id and s.status in ("passed", "partial") for s in cell.stages)
    if twin := _twin(cell, test):
        return twin.outcome in GOOD
    return any(each.id.startswith(f"{test.id}::") and each.outcome in GOOD for each in cell.tests)


def _parts(run: Run, problem: Problem) -> Iterator[tuple[list[FailedTest], Known]]:
    """A test that fails in cells with nothing in common may do so for a reason in each."""
    left = sorted(problem.failures, key=lambda failure: failure.cell.runtime != "native")
    while left:
        test = left[0].test
        same = [failure for failure in left if failure.test.id == test.id]
        failing = [cell for cell, _ in same]
        passing = [c for c in run.cells if _passes(c, test)]
        if test.outcome_alone and not passing:
            # With no majority all cells fail. The first one's value is taken for the right one.
            right = next(each for cell, each in problem.failures if each.id == test.id)
            passing = [cell for cell, each in same if agreement.conflict(each, right) is None]
            if failing != passing:
                left = [each for each in left if each.cell not in passing]
                left.sort(key=lambda failure: failure.test.id != test.id)
                failing = [cell for cell in failing if cell not in passing]
        of_values = causes.may_be_of_values(test)
        if passing and not causes.conditions(failing, passing, of_values=of_values):
            failing = failing[:1]
        ids = {cell.id for cell in failing}
        known = {cell.id for cell in (*failing, *passing)}
        others = [cell for cell in run.cells if cell.id not in known]
        yield [each for each in left if each.cell.id in ids], Known(failing, passing, others)
        left = [each for each in left if each.cell.id not in ids]


def _timeout(test: Test, known: Known) -> float | None:
    """Each experiment on a test that hangs would otherwise take its whole limit."""
    twins = [twin.seconds for cell in known.passing if (twin := _twin(cell, test))]
    if test.outcome != "timeout" or not twins:
        return None
    return min(test.seconds, max(SHORTEST_TIMEOUT, TIMES_A_PASS * min(twins)))


def merged(findings: Sequence[Finding]) -> list[Finding]:
    """Problems that come down to one line are one finding."""
    by_place: dict[object, Finding] = {}
    for number, new in enumerate(findings):
        if old := by_place.get(key := new.location or number):
            cells, tests = (
                list(dict.fromkeys(names))
                for names in (old.cells + new.cells, old.tests + new.tests)
            )
            new = replace(old, cells=cells, tests=tests)
        by_place[key] = new
    return list(by_place.values())
