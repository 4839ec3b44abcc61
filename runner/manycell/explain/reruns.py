"""Whether a failure repeats. One that comes and goes would make any flag look like its cure."""

import time

from msgspec.structs import replace

from manycell.axes import Cell
from manycell.explain.subject import Subject, Trial

FEWEST = 2
MOST = 6
SECONDS_FOR_MORE = 3


def repeat(subject: Subject, cell: Cell) -> tuple[Subject, list[Trial]]:
    """A test that passes alone is tried with the rest of its suite."""
    trials = [subject.run(subject.plan(cell))]
    started = time.monotonic()
    while len(trials) < (MOST if subject.test.suite else 1) and trials[-1].verdict != "unclear":
        if len(trials) >= FEWEST and time.monotonic() - started > SECONDS_FOR_MORE:
            break
        trials.append(subject.run(subject.plan(cell)))
    if trials[-1].verdict == "unclear":
        subject.note(f"gives no answer in {cell.id}: {trials[-1].trouble}")
        return subject, trials
    failures = sum(trial.verdict == "fails" for trial in trials)
    if not subject.test.suite:
        subject.note(f"{'fails again' if failures else 'passes now'} in {cell.id}")
        return subject, trials
    company = "with the rest of its suite" if subject.with_the_rest else "alone"
    subject.note(f"fails {failures} of {len(trials)} times {company} in {cell.id}")
    if failures or subject.with_the_rest or subject.test.suite == subject.test.id:
        return subject, trials
    return repeat(replace(subject, with_the_rest=True), cell)
