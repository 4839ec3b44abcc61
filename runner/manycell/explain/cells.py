"""The experiment that runs a subject in more cells, to tell its candidate causes apart."""

from msgspec import Struct

from manycell.analysis import causes, grouping, traits
from manycell.analysis.causes import Condition
from manycell.axes import COMPILER, Cell, usual
from manycell.explain.subject import FailedTestSubject, Subject, Trial
from manycell.model.results import CellResult, Test

MAX_ADDED_CELLS = 4
_MAX_COMPARED_CELLS = 3
_MAX_CELLS_IN_EVIDENCE = 3
_COMMON_PLATFORM_COUNT = 2


class CellsByVerdict(Struct, frozen=True):
    """Some cells' results, by what a subject has done in each."""

    failing: list[CellResult]
    """The first is the one that experiments are made in."""
    passing: list[CellResult]
    unclear: list[CellResult]

    @property
    def tried(self) -> list[CellResult]:
        """All the cells."""
        return [*self.failing, *self.passing, *self.unclear]

    def copy(self) -> "CellsByVerdict":
        """Return the same cells, in lists that can be added to."""
        return CellsByVerdict(list(self.failing), list(self.passing), list(self.unclear))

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


def get_cell(cell_result: CellResult) -> Cell:
    """Return the cell that a result is of."""
    return Cell(cell_result.id, cell_result.axes)


def rank_for_experiments(cell_result: CellResult) -> tuple[bool, bool]:
    """Return a key that sorts those cells first which can be traced, and then the quickest."""
    return get_cell(cell_result)[COMPILER].takes_cl_flags, cell_result.runtime != "native"


def _describe_traits(cell_result: CellResult) -> traits.Traits:
    return traits.describe_cell(get_cell(cell_result), cell_result.facts)


def find_passing_cell(subject: Subject, run_cells: CellsByVerdict) -> CellsByVerdict:
    """Return the run's cells. If the subject passes in none, add common ones until it does."""
    for cell_result in run_cells.failing[1:_MAX_CELLS_IN_EVIDENCE]:
        subject.add_evidence(f"fails in {cell_result.id} too")
    for cell_result in run_cells.passing_nearest_first[:_MAX_CELLS_IN_EVIDENCE]:
        subject.add_evidence(f"passes in {cell_result.id}")

    cells = run_cells.copy()
    tried_axes = [cell_result.axes for cell_result in cells.tried]
    for cell in _list_common_cells(cells.failing[0]):
        if not cells.passing and cell.axes not in tried_axes and subject.lab.has_time:
            _try_cell(subject, cell, cells)
    return cells


def narrow_conditions(subject: Subject, known_cells: CellsByVerdict) -> list[Condition]:
    """Return what sets the failing cells apart, and try more cells while several things do."""
    cells = known_cells.copy()
    conditions = find_conditions(subject, cells)
    for _ in range(MAX_ADDED_CELLS):
        if not conditions or not subject.lab.has_time:
            break
        telling_cells = causes.generate_deciding_cells(
            conditions, cells.failing[0], cells.passing[0], cells.tried
        )
        new_cell = next(telling_cells, None)
        if not new_cell:
            break
        _try_cell(subject, new_cell, cells)
        conditions = find_conditions(subject, cells)
    return conditions


def list_cells_to_compare(cells: CellsByVerdict) -> list[Cell]:
    """Return the cells whose traces may show how the failing one should have run, the best first.

    After the nearest passing cell come those for other processors, since code for one processor is
    the usual reason why the nearest will not do.
    """
    passing = map(get_cell, cells.passing_nearest_first)
    nearest, *others = sorted(passing, key=lambda cell: cell[COMPILER].takes_cl_flags)
    others.sort(key=lambda cell: cell.platform.arch == nearest.platform.arch)
    chosen = [nearest, *others[: _MAX_COMPARED_CELLS - 1]]
    tried_platforms = [get_cell(cell_result).platform for cell_result in cells.tried]
    for cell in usual.generate_similar_cells(nearest.axes, nearest.axes):
        if cell.platform.arch != nearest.platform.arch:
            return chosen if cell.platform in tried_platforms else [*chosen, cell]
    return chosen


def find_conditions(subject: Subject, cells: CellsByVerdict) -> list[Condition]:
    """Return the conditions that each hold in every failing cell, and in no passing one."""
    # A wrong value can also keep a loop from ending.
    hangs = isinstance(subject, FailedTestSubject) and subject.test.outcome == "timeout"
    may_be_wrong_value = hangs or grouping.may_be_wrong_value(subject.record)
    return causes.find_separating_conditions(
        cells.failing, cells.passing, blames_data_types=may_be_wrong_value
    )


def _list_common_cells(failing: CellResult) -> list[Cell]:
    """Return a failing cell's equivalents on the commonest platform, and on its 32-bit form."""
    axes = {name: value for name, value in failing.axes.items() if name not in usual.MACHINE_AXES}
    cells_by_id = {cell.id: cell for cell in usual.generate_similar_cells(axes, axes)}
    return list(cells_by_id.values())[:_COMMON_PLATFORM_COUNT]


def _try_cell(subject: Subject, cell: Cell, cells: CellsByVerdict) -> None:
    """Run the subject in a new cell, and add the result to `cells`."""
    trial = subject.run_trial(subject.make_plan(cell))
    if trial.verdict == "fails" and _has_other_error(trial, subject):
        cells.unclear.append(trial.cell_result)
        subject.add_evidence(f"fails in another way in {cell.id}")
    elif trial.verdict == "fails":
        cells.failing.append(trial.cell_result)
        subject.add_evidence(f"fails in {cell.id} too")
    elif trial.verdict == "passes":
        cells.passing.append(trial.cell_result)
        subject.add_evidence(f"passes in {cell.id}")
    else:
        cells.unclear.append(trial.cell_result)
        subject.add_evidence(f"gives no answer in {cell.id}: {trial.why_unclear}")


def _has_other_error(trial: Trial, subject: Subject) -> bool:
    """Return whether a test's failure in a cell that the project may not support is its own."""
    # Each system has its own words for a crash.
    if not isinstance(trial.record, Test) or trial.record.outcome != "failed":
        return False
    return len(grouping.group_records([subject.record, trial.record])) > 1
