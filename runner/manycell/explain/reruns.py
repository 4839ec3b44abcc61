"""The experiment that shows whether a failure repeats.

It comes first, since a failure that comes and goes would make any flag look like its fix.
"""

import dataclasses
import time
from typing import NamedTuple

from manycell.axes import Cell
from manycell.explain.subject import FailedTestSubject, Subject, Trial
from manycell.instruments.flags.instrument import FlagTrial
from manycell.pipeline.plan import Variant

_MIN_RERUNS = 2
_MAX_RERUNS = 6
_SECONDS_FOR_EXTRA_RERUNS = 3


class Reruns(NamedTuple):
    """The trials of a subject in the cell where it has failed."""

    subject: Subject
    """The subject for further experiments. It may have been found to need its whole suite."""
    trials: list[Trial]


def rerun_subject(subject: Subject, cell: Cell) -> Reruns:
    """Run a failed test again several times, or a failed stage once."""
    if isinstance(subject, FailedTestSubject):
        return _rerun_test(subject, cell)
    return _rerun_stage(subject, cell)


def _rerun_stage(subject: Subject, cell: Cell) -> Reruns:
    trial = subject.run_trial(subject.make_plan(cell))
    if trial.verdict == "unclear":
        subject.add_evidence(f"gives no answer in {cell.id}: {trial.why_unclear}")
    elif trial.verdict == "fails":
        subject.add_evidence(f"fails again in {cell.id}")
    else:
        subject.add_evidence(f"passes now in {cell.id}")
    return Reruns(subject=subject, trials=[trial])


def _rerun_test(subject: FailedTestSubject, cell: Cell) -> Reruns:
    """Rerun a test alone. If it always passes, rerun it with the rest of its suite."""
    trials = _repeat_trials(subject, cell)
    if trials[-1].verdict == "unclear":
        subject.add_evidence(f"gives no answer in {cell.id}: {trials[-1].why_unclear}")
        return Reruns(subject=subject, trials=trials)

    failure_count = [trial.verdict for trial in trials].count("fails")
    manner = "with the rest of its suite" if subject.needs_whole_suite else "alone"
    subject.add_evidence(f"fails {failure_count} of {len(trials)} times {manner} in {cell.id}")

    # A suite that is a single command has one test, which has the suite's name.
    has_run_whole_suite = subject.needs_whole_suite or subject.test.id == subject.test.suite
    if failure_count == 0 and not has_run_whole_suite:
        return _rerun_test(dataclasses.replace(subject, needs_whole_suite=True), cell)
    return Reruns(subject=subject, trials=trials)


def _repeat_trials(subject: Subject, cell: Cell) -> list[Trial]:
    """Run a test often if it is quick, and twice if it is slow. Stop at an unclear trial."""
    # The trials of flags go on from this build.
    plan = subject.make_plan(cell, Variant(instruments=(FlagTrial(),)))
    trials = [subject.run_trial(plan)]
    # The first trial has built the cell, so its time does not count.
    deadline = time.monotonic() + _SECONDS_FOR_EXTRA_RERUNS
    while len(trials) < _MAX_RERUNS and trials[-1].verdict != "unclear":
        if len(trials) >= _MIN_RERUNS and time.monotonic() > deadline:
            break
        trials.append(subject.run_trial(plan))
    return trials
