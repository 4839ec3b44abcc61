"""The second experiment: one flag at a time, and then the source file that needs it."""

import os

from msgspec import Struct
from msgspec.structs import replace

from manycell.driver.log import read_compilations
from manycell.explain.subject import Subject, Trial
from manycell.instruments.flags.changes import FlagChange, list_changes_to_try
from manycell.instruments.flags.instrument import ExtraFlags
from manycell.model.results import CellResult
from manycell.pipeline.plan import Variant
from manycell.workspace.source_finder import SourceFinder


class Cure(Struct, frozen=True):
    change: FlagChange
    file: str
    """The one source that needs it, as the user knows it; or empty."""


def find(subject: Subject, baseline: Trial, passing: list[CellResult]) -> Cure | None:
    compiled = read_compilations(baseline.plan.work)
    words = {word for each in compiled.values() for word in each}
    changes = list_changes_to_try(
        baseline.plan.cell, baseline.cell.facts, words, [c.facts for c in passing]
    )

    def is_cured(change: FlagChange) -> bool:
        plan = replace(baseline.plan, variant=Variant((ExtraFlags(change.flags),)))
        # Once could be luck.
        trial = subject.run(plan)
        trial = subject.run(plan) if trial.verdict == "passes" else trial
        verb = {"fails": "still fails", "passes": "passes", "unclear": "gives no answer"}
        subject.note(
            f"{verb[trial.verdict]} with {change}" + f": {trial.trouble}" * bool(trial.trouble)
        )
        return trial.verdict == "passes"

    cured = subject.lab.each(is_cured, changes)
    if not (change := next((c for c, works in zip(changes, cured, strict=False) if works), None)):
        return None
    return Cure(change, _bisect(subject, baseline, change, list(compiled)))


def _bisect(subject: Subject, baseline: Trial, change: FlagChange, sources: list[str]) -> str:
    """The shortest start of the list that cures it ends in a file that needs the flag."""

    def cures(only: list[str]) -> bool | None:
        verdict = subject.run(
            replace(baseline.plan, variant=Variant((ExtraFlags(change.flags, tuple(only)),)))
        )
        return {"passes": True, "fails": False}.get(verdict.verdict)

    low = 0
    high = len(sources)
    while high - low > 1:
        if (works := cures(sources[: (middle := (low + high) // 2)])) is None:
            return ""
        low, high = (low, middle) if works else (middle, high)
    path = os.path.normpath(baseline.plan.work / sources[low])
    name = SourceFinder(baseline.plan.folders).find(path)
    if not name or (baseline.plan.matrix_folder / name).is_relative_to(baseline.plan.work):
        name = f"the generated {os.path.basename(path)}"
    if not (high == 1 < len(sources) or cures([sources[low]])):
        subject.note(f"no single file is enough to compile with {change}")
        return ""
    subject.note(f"passes with {change} on {name} alone")
    return name
