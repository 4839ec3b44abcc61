"""The experiments on one failing test, in their order, and the finding that they give."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from manycell.analysis import causes
from manycell.axes import Cell
from manycell.explain import cells, locating, reruns
from manycell.explain.cells import Separation
from manycell.explain.locating import Answer
from manycell.explain.subject import Subject
from manycell.model.results import CellResult, Finding, Test
from manycell.system.files import read_text


class Known(Struct, frozen=True):
    """The cells of the run, by what the test did in each."""

    failing: list[CellResult]
    passing: list[CellResult]
    others: list[CellResult]


def investigate(subject: Subject, known: Known) -> Finding:
    """The finding names no cells or tests yet."""
    subject, trials = reruns.repeat(subject, Cell(known.failing[0].id, known.failing[0].axes))
    verdicts = {trial.verdict for trial in trials}
    baseline = trials[0]

    def finding(kind: str, message: str, location: str = "") -> Finding:
        source = _line(baseline.plan.matrix_folder, location)
        return Finding([], [], message, kind, location, source, [*subject.evidence])

    if "unclear" in verdicts:
        return finding("unexplained", "no cause was found: it could not be run again")
    if verdicts == {"passes"}:
        return finding("flaky", "flaky, or fixed since the run: it did not fail again")
    if "passes" in verdicts:
        return finding("flaky", "flaky: it fails only some of the time")
    with subject.lab.within(subject.lab.seconds_left / 3):
        separation = cells.separate(subject, known.failing, known.passing, known.others)
    if locating.applies(baseline):
        answer = locating.find(subject, baseline, separation)
    else:
        answer = _of_the_build(baseline.test or subject.test)
    if answer := answer or _of_the_cells(subject, separation):
        return finding("explanation", answer.message, answer.location)
    message = "no cause was found" if subject.lab.has_time else "no cause was found in the time"
    if separation.conditions:
        message += f"; it fails where {causes.listed(separation.conditions)}"
    return finding("unexplained", message)


def _of_the_build(stage: Test) -> Answer | None:
    """The compiler or the linker has named the line itself."""
    if stage.suite or not stage.location:
        return None
    return Answer(
        stage.message.partition("\n")[0].rpartition(f"{stage.location}: ")[2], stage.location
    )


def _of_the_cells(subject: Subject, separation: Separation) -> Answer | None:
    # A missing file in one cell is no better understood for knowing which cell that is.
    if len(separation.conditions) == 1 and causes.may_be_of_values(subject.test):
        return Answer(
            f"fails exactly where {causes.listed(separation.conditions)}; no line was found"
        )
    if subject.with_the_rest:
        return Answer("it fails only beside other tests of its suite; no line was found")
    return None


def _line(root: Path, location: str) -> str:
    file, _, line = location.rpartition(":")
    with suppress(OSError, IndexError, ValueError):
        return read_text(root / file).split("\n")[int(line) - 1].strip()[:300]
    return ""
