"""The experiments that look for a line of native code, and which of their answers to believe."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from manycell.analysis import causes
from manycell.axes import Cell
from manycell.driver.installation import is_driver_available
from manycell.driver.log import read_compilations
from manycell.explain import flags, sanitizer, tracing
from manycell.explain.cells import Separation
from manycell.explain.flags import Cure
from manycell.explain.subject import Subject, Trial
from manycell.explain.traces.wording import Divergence
from manycell.instruments.flags.changes import ALIASING
from manycell.model.failures import NEVER_RAN, Kind
from manycell.model.results import Test
from manycell.workspace import file_kinds

_OF_MEMORY = re.compile("buffer|use-after|free|bounds")


class Answer(NamedTuple):
    message: str
    location: str = ""


def applies(baseline: Trial) -> bool:
    """Whether the cell's own code has run, and can be built in other ways."""
    test = baseline.test
    plan = baseline.plan
    if not test or not test.suite or test.failure.kind in NEVER_RAN or plan.options.wheels:
        return False
    is_of_values = causes.may_be_of_values(test) or test.outcome in ("timeout", "crashed")
    return (is_of_values or test.outcome == "passed") and is_driver_available()


def find(subject: Subject, baseline: Trial, separation: Separation) -> Answer | None:
    test = subject.test
    if test.failure.kind is Kind.SANITIZER and test.native_location:
        return Answer(_headline(test), test.native_location)
    if not read_compilations(baseline.plan.work):
        subject.note("the cell compiles no C or C++, so no flag and no trace can tell more")
        return None
    with subject.lab.within(subject.lab.seconds_left / 2):
        cure = flags.find(subject, baseline, separation.passing)
    if (found := _traced(subject, baseline, separation, cure)) and found.is_callers_fault:
        return Answer(_in_words(found, separation, cure), test.location)
    if found and found.location:
        return Answer(_in_words(found, separation, cure), found.location)
    report = sanitizer.report(subject, baseline.plan.cell)
    if report and _is_its_cause(subject, report, separation, cure):
        cured = f"; it passes with {cure.change}" if cure else ""
        return Answer(_headline(report) + cured, report.native_location)
    if cure:
        where = f" on {cure.file}" if cure.file else ""
        return Answer(f"passes with {cure.change}{where}: {cure.change.meaning}")
    if found:
        return Answer(_in_words(found, separation, cure))
    # An assert is where a wrong value is noticed, and seldom where it is made.
    if test.outcome == "crashed" and test.native_location and test.failure.subject != "SIGABRT":
        where = f" where {causes.listed(only)}" if len(only := separation.conditions) == 1 else ""
        return Answer(f"it crashes here{where}: {_headline(test)}", test.native_location)
    return None


def _traced(
    subject: Subject, baseline: Trial, separation: Separation, cure: Cure | None
) -> Divergence | None:
    cell = baseline.plan.cell
    failing = tracing.side(subject, cell, precision=cure.change.precision if cure else "")
    if cure and cure.change is ALIASING:
        return tracing.against_aliasing(subject, failing, cure.file)
    if cure and cure.change.precision:
        strict = tracing.side(subject, cell)
        passing = replace(strict, name=f"{cell.id} with {cure.change}")
    elif nearest := next(iter(separation.nearest), None):
        passing = tracing.side(subject, Cell(nearest.id, nearest.axes))
    elif cure and not cure.change.undefined:
        passing = tracing.side(subject, cell, cure.change.flags)
    else:
        subject.note("it passes in no known cell, so there is nothing to compare a trace with")
        return None
    return tracing.compare(subject, failing, passing)


def _in_words(found: Divergence, separation: Separation, cure: Cure | None) -> str:
    fitting = [each for each in separation.conditions if each[0].subject == found.trait]
    fitting = fitting or separation.conditions
    why = (
        found.explanation
        or (cure and cure.change.meaning)
        or (len(fitting) == 1 and causes.listed(fitting))
    )
    return f"{found.summary}: {why}" if why else found.summary


def _is_its_cause(
    subject: Subject, report: Test, separation: Separation, cure: Cure | None
) -> bool:
    """Most projects have some undefined behaviour that does no harm."""
    test = subject.test
    if not cure and test.outcome == "crashed" and test.failure.subject != "SIGABRT":
        return report.native_location == test.native_location or bool(
            _OF_MEMORY.search(report.message)
        )
    if not cure:
        return any(sanitizer.is_absent(subject, report, cell) for cell in separation.nearest[:1])
    file = report.native_location.rpartition(":")[0]
    # A header's code is compiled into the file that needs the flag.
    is_there = cure.file in ("", file) or file_kinds.is_header(file)
    pattern = cure.change.undefined
    return is_there and bool(pattern and re.search(pattern, report.message))


def _headline(test: Test) -> str:
    return test.message.partition("\n")[0].removesuffix(f" ({test.native_location})")
