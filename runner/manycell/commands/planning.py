"""The step from a command's selectors to the plans of the cells that they select."""

from collections.abc import Sequence

from manycell.config.file import Matrix
from manycell.config.selectors import select_cells
from manycell.pipeline import planner
from manycell.pipeline.options import CellOptions
from manycell.pipeline.plan import Plan
from manycell.system.console import Console
from manycell.system.errors import UsageError


def plan_selected_cells(
    matrix: Matrix, selectors: Sequence[str], cell_options: CellOptions, console: Console
) -> list[Plan]:
    """Return a plan for each selected cell, of which there is at least one."""
    cells = select_cells(matrix, selectors)
    if not cells:
        raise UsageError(f"{matrix.path.name} has no cell. `manycell list --all` says why.")
    return planner.make_plans(matrix, cells, cell_options, console.warn)


def plan_single_cell(
    matrix: Matrix, selector: str, cell_options: CellOptions, console: Console
) -> Plan:
    """Return the plan of the cell that a selector names, and refuse a selector of several cells."""
    plans = plan_selected_cells(matrix, [selector], cell_options, console)
    if len(plans) > 1:
        raise UsageError(
            f"'{selector}' selects {len(plans)} cells. Name one, such as {plans[0].id}."
        )
    return plans[0]
