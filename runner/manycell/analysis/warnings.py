"""The compilers' warnings across cells. One that only some cells give is often the bug."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from manycell.analysis import causes
from manycell.axes import COMPILER, Cell
from manycell.model.results import CellResult, CompilerWarning, Run
from manycell.model.status import is_built


@dataclass(frozen=True)
class WarnedLine:
    """Compilers word one fault differently, so warnings are grouped by their line."""

    location: str
    warnings: list[CompilerWarning]
    cells: list[str]
    everywhere: bool
    """Whether no cell is known to be free of it."""
    where: str
    """What sets its cells apart, if anything does."""


def by_line(run: Run) -> list[WarnedLine]:
    """First what one compiler says in only some of its cells, and last what all cells say."""
    groups: dict[str, dict[int, list[CompilerWarning]]] = defaultdict(dict)
    for number, cell in enumerate(run.cells):
        for warning in cell.warnings:
            groups[warning.location].setdefault(number, []).append(warning)
    # A build that stopped, or whose list is cut short, may have given any other warning too.
    whole = [n for n, cell in enumerate(run.cells) if is_built(cell) and not cell.more_warnings]

    @cache
    def weigh(numbers: tuple[int, ...]) -> tuple[tuple[bool, ...], str]:
        loud = [run.cells[n] for n in numbers]
        quiet = [run.cells[n] for n in whole if n not in numbers]
        is_compilers = not _compilers(loud) & _compilers(quiet)
        rank = not quiet, is_compilers, all(cell.status != "failed" for cell in loud)
        return rank, causes.listed(causes.conditions(loud, quiet, of_values=True)[:2])

    lines = []
    for location, cells in sorted(groups.items(), key=lambda item: weigh(tuple(item[1]))[0]):
        (everywhere, *_), where = weigh(tuple(cells))
        said = list(dict.fromkeys(warning for own in cells.values() for warning in own))
        lines.append(
            WarnedLine(location, said, [run.cells[n].id for n in cells], everywhere, where)
        )
    return lines


def _compilers(cells: Sequence[CellResult]) -> set[str]:
    return {Cell(cell.id, cell.axes)[COMPILER].reports_as for cell in cells}
