"""The experiment that looks for a compiler flag that makes a test pass, and then for its file."""

import os
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from manycell.driver.log import read_compilations
from manycell.explain.subject import Subject, Trial
from manycell.instruments.flags.changes import FlagChange, list_changes_to_try
from manycell.instruments.flags.instrument import FlagTrial
from manycell.model.results import CellResult
from manycell.pipeline.plan import Plan, Variant
from manycell.workspace.source_finder import SourceFinder


class FixingFlag(Struct, frozen=True):
    """A change of compiler flags with which a failing test passes."""

    change: FlagChange
    file: str
    """The one source that needs it, as the user knows it; or empty."""


def collect_given_flags(plan: Plan) -> set[str]:
    """Return the words with which a plan's build has called its compilers."""
    given_flags = set()
    for words in read_compilations(plan.work).values():
        given_flags.update(words)
    return given_flags


def find_fixing_flag(
    subject: Subject,
    baseline: Trial,
    passing: Sequence[CellResult],
    idle_sources: Collection[str] = (),
) -> FixingFlag | None:
    """Return the most telling flag that makes a test pass, or None if no flag does.

    `baseline` is a trial in which it has failed, and `passing` has the cells where it does not.
    `idle_sources` are known to have no code that the test runs, and are not compiled again.
    """
    plan = baseline.plan
    sources = [source for source in read_compilations(plan.work) if source not in idle_sources]
    passing_facts = [cell_result.facts for cell_result in passing]
    changes = list_changes_to_try(
        plan.cell, baseline.cell_result.facts, collect_given_flags(plan), passing_facts
    )
    for change in changes:
        if _passes_with_change(subject, plan, change, sources):
            file = _find_file_that_needs_change(subject, plan, change, sources)
            return FixingFlag(change=change, file=file)
    return None


def _run_with_change(
    subject: Subject,
    plan: Plan,
    change: FlagChange,
    sources: Sequence[str],
    *,
    covers_other_commands: bool = False,
) -> Trial:
    """Run the subject with the flags added for some sources."""
    instrument = FlagTrial(change.flags, tuple(sources), covers_other_commands)
    return subject.run_trial(replace(plan, variant=Variant(instruments=(instrument,))))


def _passes_with_change(
    subject: Subject, plan: Plan, change: FlagChange, sources: Sequence[str]
) -> bool:
    trial = _run_with_change(subject, plan, change, sources, covers_other_commands=True)
    if trial.verdict == "passes":
        # Once could be luck.
        trial = subject.run_trial(trial.plan)

    if trial.verdict == "passes":
        subject.add_evidence(f"passes with {change}")
    elif trial.verdict == "fails":
        subject.add_evidence(f"still fails with {change}")
    else:
        subject.add_evidence(f"gives no answer with {change}: {trial.why_unclear}")
    return trial.verdict == "passes"


def _find_file_that_needs_change(
    subject: Subject, plan: Plan, change: FlagChange, sources: list[str]
) -> str:
    """Return the one source that must get the flags for the test to pass, or "" if none is."""
    source = _bisect_sources(subject, plan, change, sources) if sources else None
    if source is None:
        return ""
    # A bisection that ends at the first of several sources has already tried that one alone.
    has_passed_alone = len(sources) > 1 and source == sources[0]
    if not has_passed_alone:
        trial = _run_with_change(subject, plan, change, [source])
        if trial.verdict != "passes":
            subject.add_evidence(f"no single file is enough to compile with {change}")
            return ""
    name = _name_source_for_user(source, plan)
    subject.add_evidence(f"passes with {change} on {name} alone")
    return name


def _bisect_sources(
    subject: Subject, plan: Plan, change: FlagChange, sources: list[str]
) -> str | None:
    """Return a source that needs the flags, or None if a trial is unclear.

    That is the last one of the shortest start of the list with which the test passes.
    """
    failing_length = 0
    passing_length = len(sources)
    while passing_length - failing_length > 1:
        length = (failing_length + passing_length) // 2
        trial = _run_with_change(subject, plan, change, sources[:length])
        if trial.verdict == "unclear":
            return None
        if trial.verdict == "passes":
            passing_length = length
        else:
            failing_length = length
    return sources[passing_length - 1]


def _name_source_for_user(source: str, plan: Plan) -> str:
    """Return the name in the user's project of a source that the compilers' log names."""
    path = os.path.normpath(plan.work / source)
    name = SourceFinder(plan.folders).find(path)
    if not name or (plan.matrix_folder / name).is_relative_to(plan.work):
        return f"the generated {os.path.basename(path)}"
    return name
