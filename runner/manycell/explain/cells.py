"""The first experiment: the cells that tell the candidate causes apart."""

from collections.abc import Iterator

from msgspec import Struct

from manycell.analysis import causes, traits
from manycell.analysis.causes import Condition
from manycell.axes import Cell, usual
from manycell.explain.subject import Subject
from manycell.model.results import CellResult

MOST_ADDED = 4


class Separation(Struct, frozen=True):
    failing: list[CellResult]
    passing: list[CellResult]
    conditions: list[Condition]

    @property
    def nearest(self) -> list[CellResult]:
        """The passing cells, those most like the first failing one first."""

        def distance(cell: CellResult) -> tuple[int, bool]:
            own, other = (_traits(each) for each in (cell, self.failing[0]))
            return sum(own[name] != other.get(name) for name in own), cell.runtime != "native"

        return sorted(self.passing, key=distance)


def _traits(cell: CellResult) -> traits.Traits:
    return traits.of(Cell(cell.id, cell.axes), cell.facts)


def separate(
    subject: Subject, failing: list[CellResult], passing: list[CellResult], others: list[CellResult]
) -> Separation:
    """`others` are the cells of the run in which it did neither."""
    of_values = causes.may_be_of_values(subject.test) or subject.test.outcome == "timeout"
    failing = [*failing]
    passing = [*passing]
    others = [*others]
    for cell in failing[1:3]:
        subject.note(f"fails in {cell.id} too")
    for cell in Separation(failing, passing, []).nearest[:3]:
        subject.note(f"passes in {cell.id}")
    for added in range(MOST_ADDED + 1):
        found = causes.conditions(failing, passing, of_values=of_values)
        tried = [*failing, *passing, *others]
        wanted = (
            causes.splitting(found, failing[0], passing[0], tried) if passing else _plain(tried)
        )
        if added == MOST_ADDED or not subject.lab.has_time or not (new := next(wanted, None)):
            break
        trial = subject.run(subject.plan(new))
        {"fails": failing, "passes": passing, "unclear": others}[trial.verdict].append(trial.cell)
        words = {"fails": f"fails in {new.id} too", "passes": f"passes in {new.id}"}
        subject.note(words.get(trial.verdict) or f"gives no answer in {new.id}: {trial.trouble}")
    return Separation(failing, passing, found)


def _plain(tried: list[CellResult]) -> Iterator[Cell]:
    """Where it has passed nowhere: the commonest platform, and then its 32-bit form."""
    own = {name: text for name, text in tried[0].axes.items() if name not in usual.MACHINE_AXES}
    cells = usual.generate_similar_cells(own, own)
    plain = list({cell.id: cell for cell in cells}.values())[:2]
    return (cell for cell in plain if all(cell.axes != known.axes for known in tried))
