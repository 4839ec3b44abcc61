"""The experiments on one failing test, in their order, and what follows from them."""

import dataclasses
import re
import time
from contextlib import suppress
from dataclasses import dataclass

from manycell.analysis import causes
from manycell.axes import Cell
from manycell.explain import cells, flags, sanitizer, tracing
from manycell.explain.cells import Separation
from manycell.explain.flags import Cure
from manycell.explain.subject import Subject, Trial
from manycell.explain.traces.wording import Parting
from manycell.model.results import CellResult, Finding, Test
from manycell.system.failures import NEVER_RAN, Kind
from manycell.system.files import read_text
from manycell.toolchains import variants
from manycell.toolchains.variants.changes import ALIASING

FEWEST_RERUNS, MOST_RERUNS, SECONDS_FOR_RERUNS = 2, 6, 3


@dataclass(frozen=True)
class Known:
    """The cells of the run, by what the test did in each."""

    failing: list[CellResult]
    passing: list[CellResult]
    others: list[CellResult]


def investigate(subject: Subject, known: Known) -> Finding:
    """The finding names no cells or tests yet."""
    cell = Cell(known.failing[0].id, known.failing[0].axes)
    subject, trials = _reproduced(subject, cell)
    verdicts = {trial.verdict for trial in trials}
    if "unclear" in verdicts:
        subject.note(f"gives no answer in {cell.id}: {trials[-1].trouble}")
        return _finding(subject, "unexplained", "it could not be run again as it failed")
    if "passes" in verdicts:
        words = (
            "flaky: it fails only some of the time"
            if "fails" in verdicts
            else "flaky, or fixed since the run: it did not fail again"
        )
        return _finding(subject, "flaky", words)
    baseline = trials[0]
    with subject.lab.within(subject.lab.seconds_left / 3):
        separation = cells.separate(subject, known.failing, known.passing, known.others)
    location, message = "", ""
    if _may_be_in_the_code(subject.test, baseline):
        location, message = _in_the_code(subject, baseline, separation)
    elif subject.test.failure.kind is not Kind.OTHER and not subject.test.suite:
        location = subject.test.location
        message = subject.test.message.partition("\n")[0].rpartition(f"{location}: ")[2] * bool(
            location
        )
    if not message and len(separation.conditions) == 1:
        message = f"fails exactly where {causes.listed(separation.conditions)}; no line was found"
    if not message:
        left = f"; it fails where {causes.listed(separation.conditions)}" * bool(
            separation.conditions
        )
        late = " within the time limit" * (not subject.lab.has_time)
        return _finding(subject, "unexplained", f"no cause was found{late}{left}")
    found = _finding(subject, "explanation", message)
    file, _, line = location.rpartition(":")
    with suppress(OSError, IndexError, ValueError):
        text = read_text(baseline.plan.root / file).split("\n")[int(line) - 1].strip()[:300]
        return Finding([], [], message, found.kind, location, text, found.evidence)
    return found


def _finding(subject: Subject, kind: str, message: str) -> Finding:
    return Finding([], [], message, kind, evidence=[*subject.evidence])


def _reproduced(subject: Subject, cell: Cell) -> tuple[Subject, list[Trial]]:
    """A failure that comes and goes would make any flag look like its cure."""
    trials, started = [subject.run(subject.plan(cell))], time.monotonic()
    while len(trials) < MOST_RERUNS and trials[-1].verdict != "unclear" and subject.test.suite:
        if len(trials) >= FEWEST_RERUNS and time.monotonic() - started > SECONDS_FOR_RERUNS:
            break
        trials.append(subject.run(subject.plan(cell)))
    failures = sum(trial.verdict == "fails" for trial in trials)
    if trials[-1].verdict != "unclear":
        company = "with the rest of its suite" if subject.with_the_rest else "alone"
        counts = (
            f"fails {failures} of {len(trials)} times {company}"
            if subject.test.suite
            else "fails again"
            if failures
            else "passes now"
        )
        subject.note(f"{counts} in {cell.id}")
    if failures or subject.with_the_rest or subject.test.suite in ("", subject.test.id):
        return subject, trials
    return (
        _reproduced(dataclasses.replace(subject, with_the_rest=True), cell)
        if trials[-1].verdict == "passes"
        else (subject, trials)
    )


def _may_be_in_the_code(test: Test, baseline: Trial) -> bool:
    is_of_values = causes.may_be_of_values(test) or test.outcome == "timeout"
    has_run = bool(test.suite) and test.failure.kind not in NEVER_RAN
    return (
        has_run
        and (is_of_values or test.outcome == "crashed")
        and not baseline.plan.options.wheels
        and variants.are_possible(baseline.plan.cell)
    )


def _in_the_code(subject: Subject, baseline: Trial, separation: Separation) -> tuple[str, str]:
    """A location, which may be empty, and a message; or two empty texts."""
    test = baseline.test or subject.test
    if test.failure.kind is Kind.SANITIZER and test.native_location:
        return test.native_location, _first_line(test)
    with subject.lab.within(subject.lab.seconds_left / 2):
        cure = flags.find(subject, baseline, separation.passing)
    found = _traced(subject, baseline, separation, cure)
    if found and found.location:
        why = found.why or (cure.change.meaning if cure else _cause(found, separation))
        return found.location, found.values + f": {why}" * bool(why)
    report = sanitizer.report(subject, baseline)
    if report and _is_its_cause(report, test, cure):
        return report.native_location, _first_line(
            report
        ) + f"; it passes with {cure and cure.change}" * bool(cure)
    if cure:
        return "", f"passes with {cure.change}" + f" on {cure.file}" * bool(
            cure.file
        ) + f": {cure.change.meaning}"
    if found:
        return "", found.values + f": {found.why}" * bool(found.why)
    # An assert is where a wrong value is noticed, and seldom where it is made.
    if test.outcome == "crashed" and test.native_location and test.failure.subject != "SIGABRT":
        where = f" where {causes.listed(separation.conditions)}" * (len(separation.conditions) == 1)
        return test.native_location, f"it crashes here{where}: {_first_line(test)}"
    return "", ""


def _traced(
    subject: Subject, baseline: Trial, separation: Separation, cure: Cure | None
) -> Parting | None:
    cell = baseline.plan.cell
    if cure and cure.change is ALIASING:
        return tracing.against_aliasing(subject, tracing.side(subject, cell, "passes"), cure.file)
    failing = tracing.side(subject, cell, "fails", precision=cure.change.precision if cure else "")
    if cure and cure.change.precision:
        strict = tracing.side(subject, cell, "passes")
        return tracing.compare(
            subject, failing, dataclasses.replace(strict, name=f"{cell.id} with {cure.change}")
        )
    if separation.passing:
        nearest = separation.nearest[0]
        return tracing.compare(
            subject, failing, tracing.side(subject, Cell(nearest.id, nearest.axes), "passes")
        )
    if cure and not cure.change.undefined:
        return tracing.compare(
            subject, failing, tracing.side(subject, cell, "passes", cure.change.flags)
        )
    subject.note("no cell is known in which it passes, so there is nothing to compare a trace with")
    return None


def _cause(found: Parting, separation: Separation) -> str:
    fitting = [each for each in separation.conditions if each[0].subject == found.about]
    return (
        causes.listed(fitting or separation.conditions)
        if fitting or len(separation.conditions) == 1
        else ""
    )


def _is_its_cause(report: Test, test: Test, cure: Cure | None) -> bool:
    """Most projects have some undefined behaviour that does no harm."""
    if cure:
        is_there = not cure.file or report.native_location.startswith(f"{cure.file}:")
        return is_there and bool(
            cure.change.undefined and re.search(cure.change.undefined, report.message)
        )
    is_of_memory = re.search("buffer|use-after|free|bounds", report.failure.subject)
    return bool(is_of_memory) or report.native_location == test.native_location


def _first_line(test: Test) -> str:
    return test.message.partition("\n")[0].removesuffix(f" ({test.native_location})")
