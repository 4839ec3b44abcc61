"""Grouping the compilers' warnings across cells. One that only some cells give is often the bug."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from manycell.analysis import causes
from manycell.axes import COMPILER, Cell
from manycell.model.results import CellResult, CompilerWarning, Run
from manycell.model.status import is_built

_WarningsByCell = dict[int, list[CompilerWarning]]
"""Warnings about one line of source, by the position in the run of the cell that has given them."""

_MOST_CONDITIONS = 2
_HARMLESS_FLAG = re.compile(
    r"-W(unused|deprecated|unknown-|missing-(prototypes|declarations|braces)|strict-prototypes"
    r"|old-style|redundant|shadow|pedantic|comment|documentation|cpp|#warnings|psabi)"
)


class WarningGroup(Struct, frozen=True):
    """The warnings about one line of source. The page gets these fields.

    Compilers word the same fault differently, so warnings are grouped by line and not by text.
    """

    location: str
    """The FILE:LINE."""
    warnings: list[CompilerWarning]
    """Each distinct warning once."""
    cells: list[str]
    """The ids of the cells that have given any of them."""
    everywhere: bool
    """Whether no cell is known to be free of them."""
    where: str
    """What sets the cells apart from the others, such as "long is 32 bits", or "" if nothing."""


class _WarningRank(NamedTuple):
    """The sort key of a group of warnings. Each field that is true makes it less suspicious."""

    is_everywhere: bool
    is_down_to_compiler: bool
    """Whether every cell with one of the compilers that warn gives the warning."""
    has_no_failed_cell: bool


def group_warnings_by_line(run: Run) -> list[WarningGroup]:
    """Return the warnings of a run by line, the most suspicious first.

    First comes what one compiler says in only some of its cells, and last what all cells say.
    """
    comparer = _WarningComparer(run.cells)
    # Thousands of lines may have warnings from the same cells.
    rank_cells = cache(comparer.rank_cells)
    describe_cells = cache(comparer.describe_cells)

    ranked = []
    for location, at_location in _index_warnings(run).items():
        for group in comparer.split_off_rare_warnings(at_location):
            cell_indexes = tuple(group)
            rank = rank_cells(cell_indexes)
            line = WarningGroup(
                location=location,
                warnings=_list_distinct_warnings(group),
                cells=[run.cells[index].id for index in cell_indexes],
                everywhere=rank.is_everywhere,
                where=describe_cells(cell_indexes),
            )
            ranked.append((rank, line))
    ranked.sort(key=lambda rank_and_line: rank_and_line[0])
    return [line for _, line in ranked]


def may_change_result(warning: CompilerWarning) -> bool:
    """Return False for a warning about style or dead code, which cannot make a test fail."""
    return not _HARMLESS_FLAG.match(warning.flag)


def _index_warnings(run: Run) -> dict[str, _WarningsByCell]:
    """Return the warnings of a run by their location, and then by their cell."""
    by_location: dict[str, _WarningsByCell] = defaultdict(dict)
    for cell_index, result in enumerate(run.cells):
        for warning in result.warnings:
            at_location = by_location[warning.location]
            at_location.setdefault(cell_index, []).append(warning)
    return by_location


def _list_distinct_warnings(group: _WarningsByCell) -> list[CompilerWarning]:
    warnings = []
    for of_cell in group.values():
        warnings += of_cell
    return list(dict.fromkeys(warnings))


class _WarningComparer:
    """Compares the cells that give a warning with the *silent* ones, which surely do not."""

    def __init__(self, results: list[CellResult]) -> None:
        self._results = results
        self._complete_cells = _find_cells_with_complete_warnings(results)
        self._compilers = [
            Cell(result.id, result.axes)[COMPILER].reported_family for result in results
        ]

    def split_off_rare_warnings(self, at_location: _WarningsByCell) -> list[_WarningsByCell]:
        """Return the warnings about a line as one group, or as the rare ones and the usual ones.

        On a line that all cells warn of, one cell may have a second warning to itself. A warning
        is rare if another cell with the same compiler does not give it.
        """
        if self._list_silent_cells(tuple(at_location)):
            return [at_location]
        rare: _WarningsByCell = defaultdict(list)
        usual: _WarningsByCell = defaultdict(list)
        shared_by_compiler = self._find_shared_warnings(at_location)
        for cell_index, warnings in at_location.items():
            shared = shared_by_compiler.get(self._compilers[cell_index])
            for warning in warnings:
                if shared is None or _identify_warning(warning) in shared:
                    usual[cell_index].append(warning)
                else:
                    rare[cell_index].append(warning)
        return [group for group in (rare, usual) if group]

    def _find_shared_warnings(self, at_location: _WarningsByCell) -> dict[str, set[str]]:
        """Return, for each compiler, the sorts of warning that all its complete cells give."""
        shared_by_compiler: dict[str, set[str]] = {}
        for cell_index in self._complete_cells:
            compiler = self._compilers[cell_index]
            given = {_identify_warning(warning) for warning in at_location[cell_index]}
            if compiler in shared_by_compiler:
                shared_by_compiler[compiler] &= given
            else:
                shared_by_compiler[compiler] = given
        return shared_by_compiler

    def rank_cells(self, warning_cells: tuple[int, ...]) -> _WarningRank:
        """Return how suspicious a warning is that exactly these cells give."""
        silent_cells = self._list_silent_cells(warning_cells)
        warning_compilers = {self._compilers[index] for index in warning_cells}
        silent_compilers = {self._compilers[index] for index in silent_cells}
        statuses = {self._results[index].status for index in warning_cells}
        return _WarningRank(
            is_everywhere=not silent_cells,
            is_down_to_compiler=warning_compilers.isdisjoint(silent_compilers),
            has_no_failed_cell="failed" not in statuses,
        )

    def describe_cells(self, warning_cells: tuple[int, ...]) -> str:
        """Return what sets the cells that give a warning apart from the silent ones, or ""."""
        warning = [self._results[index] for index in warning_cells]
        silent = [self._results[index] for index in self._list_silent_cells(warning_cells)]
        conditions = causes.find_separating_conditions(warning, silent, blames_data_types=True)
        return causes.format_conditions(conditions[:_MOST_CONDITIONS])

    def _list_silent_cells(self, warning_cells: tuple[int, ...]) -> list[int]:
        return sorted(self._complete_cells.difference(warning_cells))


def _find_cells_with_complete_warnings(results: list[CellResult]) -> set[int]:
    """Return the positions of the cells whose lack of a warning means something.

    A build that has stopped, or whose list is cut short, might have given any other warning too.
    But if no build has passed, those that have stopped are compared with each other.
    """
    built = set()
    tried_to_build = set()
    for index, result in enumerate(results):
        if result.more_warnings:
            continue
        if is_built(result):
            built.add(index)
        if any(stage.name == "build" for stage in result.stages):
            tried_to_build.add(index)
    return built or tried_to_build


def _identify_warning(warning: CompilerWarning) -> str:
    """Return what tells a sort of warning from others of the same compiler."""
    return warning.flag or warning.message
