"""The experiment that looks for a compiler flag that makes a test pass, and then for its file."""

import os
from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from manycell.driver.log import read_compilations
from manycell.explain.subject import Subject, Trial
from manycell.instruments.flags.changes import FlagChange, list_changes_to_try
from manycell.instruments.flags.instrument import ExtraFlags
from manycell.model.results import CellResult
from manycell.pipeline.plan import Plan, Variant
from manycell.workspace.source_finder import SourceFinder


class FixingFlag(Struct, frozen=True):
    """A change of compiler flags with which a failing test passes."""

    change: FlagChange
    file: str
    """The one source that needs it, as the user knows it; or empty."""


def find_fixing_flag(
    subject: Subject, baseline: Trial, passing: Sequence[CellResult]
) -> FixingFlag | None:
    """Return the most telling flag that makes a test pass, or None if no flag does.

    `baseline` is a trial in which it has failed, and `passing` has the cells where it does not.
    """
    plan = baseline.plan
    words_by_source = read_compilations(plan.work)
    given_flags = set()
    for words in words_by_source.values():
        given_flags.update(words)
    passing_facts = [cell_result.facts for cell_result in passing]
    changes = list_changes_to_try(plan.cell, baseline.cell_result.facts, given_flags, passing_facts)

    results = subject.lab.map_in_parallel(partial(_passes_with_change, subject, plan), changes)
    for change, passes in zip(changes, results, strict=True):
        if passes:
            file = _find_file_that_needs_change(subject, plan, change, list(words_by_source))
            return FixingFlag(change=change, file=file)
    return None


def _run_with_change(
    subject: Subject, plan: Plan, change: FlagChange, only_sources: tuple[str, ...] | None = None
) -> Trial:
    """Run the subject with the flags added for some sources, or by default for all."""
    instrument = ExtraFlags(flags=change.flags, only_sources=only_sources)
    return subject.run_trial(replace(plan, variant=Variant(instruments=(instrument,))))


def _passes_with_change(subject: Subject, plan: Plan, change: FlagChange) -> bool:
    trial = _run_with_change(subject, plan, change)
    if trial.verdict == "passes":
        # Once could be luck.
        trial = _run_with_change(subject, plan, change)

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
    source = _bisect_sources(subject, plan, change, sources)
    if source is None:
        return ""
    # A bisection that ends at the first of several sources has already tried that one alone.
    has_passed_alone = len(sources) > 1 and source == sources[0]
    if not has_passed_alone:
        trial = _run_with_change(subject, plan, change, only_sources=(source,))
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
        trial = _run_with_change(subject, plan, change, only_sources=tuple(sources[:length]))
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
