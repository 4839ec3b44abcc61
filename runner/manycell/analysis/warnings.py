"""The compilers' warnings across cells. One that only some cells give is often the bug."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Struct

from manycell.analysis import causes
from manycell.axes import COMPILER, Cell
from manycell.model.results import CompilerWarning, Run
from manycell.model.status import is_built

Said = dict[int, list[CompilerWarning]]
"""By the number of the cell."""


class WarnedLine(Struct, frozen=True):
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
    said: dict[str, Said] = defaultdict(dict)
    for number, cell in enumerate(run.cells):
        for warning in cell.warnings:
            said[warning.location].setdefault(number, []).append(warning)
    # A build that stopped, or whose list is cut short, may have given any other warning too.
    uncut = [n for n, cell in enumerate(run.cells) if not cell.more_warnings]
    whole = [n for n in uncut if is_built(run.cells[n])]
    whole = whole or [n for n in uncut if "build" in (s.name for s in run.cells[n].stages)]
    compilers = [Cell(cell.id, cell.axes)[COMPILER].reported_family for cell in run.cells]
    groups = [
        (location, part) for location in said for part in _parts(said[location], whole, compilers)
    ]

    @cache
    def weigh(numbers: tuple[int, ...]) -> tuple[tuple[bool, ...], str]:
        loud = [run.cells[n] for n in numbers]
        quiet = [run.cells[n] for n in whole if n not in numbers]
        is_compilers = not {compilers[n] for n in numbers} & {
            compilers[n] for n in whole if n not in numbers
        }
        rank = not quiet, is_compilers, all(cell.status != "failed" for cell in loud)
        return rank, causes.listed(causes.conditions(loud, quiet, of_values=True)[:2])

    lines = []
    for location, cells in sorted(groups, key=lambda item: weigh(tuple(item[1]))[0]):
        (everywhere, *_), where = weigh(tuple(cells))
        words = list(dict.fromkeys(warning for own in cells.values() for warning in own))
        lines.append(
            WarnedLine(location, words, [run.cells[n].id for n in cells], everywhere, where)
        )
    return lines


def _parts(said: Said, whole: Sequence[int], compilers: Sequence[str]) -> Iterator[Said]:
    """On a line that all cells warn of, one of them may have a second warning to itself."""
    if not said.keys() >= set(whole):
        yield said
        return
    kinds = {n: {each.flag or each.message for each in own} for n, own in said.items()}
    rare: Said = defaultdict(list)
    usual: Said = defaultdict(list)
    for number, own in said.items():
        peers = [kinds[n] for n in whole if compilers[n] == compilers[number]]
        for warning in own:
            is_usual = all((warning.flag or warning.message) in peer for peer in peers)
            (usual if is_usual else rare)[number].append(warning)
    yield from filter(None, (rare, usual))
