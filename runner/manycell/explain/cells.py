"""The experiment that runs a subject in more cells, to tell its candidate causes apart."""

from msgspec import Struct

from manycell.analysis import causes, grouping, traits
from manycell.analysis.causes import Condition
from manycell.axes import Cell, usual
from manycell.explain.subject import FailedTestSubject, Subject
from manycell.model.results import CellResult

MAX_ADDED_CELLS = 4
_MAX_CELLS_IN_EVIDENCE = 3
_COMMON_PLATFORM_COUNT = 2


class CellsByVerdict(Struct, frozen=True):
    """Some cells' results, by what a subject has done in each."""

    failing: list[CellResult]
    """The first is the one that experiments are made in."""
    passing: list[CellResult]
    unclear: list[CellResult]

    @property
    def passing_nearest_first(self) -> list[CellResult]:
        """The passing cells, those most like the first failing one first."""
        failing_traits = _describe_traits(self.failing[0])

        def measure_distance(cell_result: CellResult) -> tuple[int, bool]:
            own_traits = _describe_traits(cell_result)
            differing = [
                name for name in own_traits if own_traits[name] != failing_traits.get(name)
            ]
            # Of two cells that are equally near, a native one runs faster.
            return len(differing), cell_result.runtime != "native"

        return sorted(self.passing, key=measure_distance)


class CellComparison(Struct, frozen=True):
    """All cells that a subject has run in, and what sets the failing ones apart."""

    cells: CellsByVerdict
    conditions: list[Condition]
    """Each of these holds in every failing cell, and in no passing one."""


def get_cell(cell_result: CellResult) -> Cell:
    """Return the cell that a result is of."""
    return Cell(cell_result.id, cell_result.axes)


def _describe_traits(cell_result: CellResult) -> traits.Traits:
    return traits.describe_cell(get_cell(cell_result), cell_result.facts)


def compare_cells(subject: Subject, run_cells: CellsByVerdict) -> CellComparison:
    """Find what sets the failing cells apart, and try more cells while several things do."""
    for cell_result in run_cells.failing[1:_MAX_CELLS_IN_EVIDENCE]:
        subject.add_evidence(f"fails in {cell_result.id} too")
    for cell_result in run_cells.passing_nearest_first[:_MAX_CELLS_IN_EVIDENCE]:
        subject.add_evidence(f"passes in {cell_result.id}")

    cells = CellsByVerdict(
        failing=list(run_cells.failing),
        passing=list(run_cells.passing),
        unclear=list(run_cells.unclear),
    )
    conditions = _find_conditions(subject, cells)
    for _ in range(MAX_ADDED_CELLS):
        new_cell = _choose_next_cell(cells, conditions)
        if not new_cell or not subject.lab.has_time:
            break
        _try_cell(subject, new_cell, cells)
        conditions = _find_conditions(subject, cells)
    return CellComparison(cells=cells, conditions=conditions)


def _find_conditions(subject: Subject, cells: CellsByVerdict) -> list[Condition]:
    # A wrong value can also keep a loop from ending.
    hangs = isinstance(subject, FailedTestSubject) and subject.test.outcome == "timeout"
    may_be_wrong_value = hangs or grouping.may_be_wrong_value(subject.record)
    return causes.find_separating_conditions(
        cells.failing, cells.passing, blames_data_types=may_be_wrong_value
    )


def _choose_next_cell(cells: CellsByVerdict, conditions: list[Condition]) -> Cell | None:
    """Return an untried cell whose result would tell more, or None if there is none."""
    tried = [*cells.failing, *cells.passing, *cells.unclear]
    if cells.passing:
        telling_cells = causes.generate_deciding_cells(
            conditions, cells.failing[0], cells.passing[0], tried
        )
        return next(telling_cells, None)

    tried_axes = [cell_result.axes for cell_result in tried]
    for cell in _list_common_cells(cells.failing[0]):
        if cell.axes not in tried_axes:
            return cell
    return None


def _list_common_cells(failing: CellResult) -> list[Cell]:
    """Return a failing cell's equivalents on the commonest platform, and on its 32-bit form."""
    axes = {name: value for name, value in failing.axes.items() if name not in usual.MACHINE_AXES}
    cells_by_id = {cell.id: cell for cell in usual.generate_similar_cells(axes, axes)}
    return list(cells_by_id.values())[:_COMMON_PLATFORM_COUNT]


def _try_cell(subject: Subject, cell: Cell, cells: CellsByVerdict) -> None:
    """Run the subject in a new cell, and add the result to `cells`."""
    trial = subject.run_trial(subject.make_plan(cell))
    if trial.verdict == "fails":
        cells.failing.append(trial.cell_result)
        subject.add_evidence(f"fails in {cell.id} too")
    elif trial.verdict == "passes":
        cells.passing.append(trial.cell_result)
        subject.add_evidence(f"passes in {cell.id}")
    else:
        cells.unclear.append(trial.cell_result)
        subject.add_evidence(f"gives no answer in {cell.id}: {trial.why_unclear}")
