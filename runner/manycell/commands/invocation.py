"""What every command is called with."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from manycell.config import file
from manycell.config.selectors import select_cells
from manycell.host import machine
from manycell.platforms.platform import REFERENCE_HOST
from manycell.system.console import Console
from manycell.system.errors import UsageError

if TYPE_CHECKING:
    from manycell.model.results import Run
    from manycell.pipeline.options import CellOptions
    from manycell.pipeline.plan import Plan


class Invocation(Struct, frozen=True):
    console: Console
    config: Path | None = None
    rest: Sequence[str] = ()
    """The words after `--`."""
    run_command: Sequence[str] = ("manycell", "run")
    on_results: "Callable[[Run], None]" = lambda run: None
    """Is given the record of a run that has ended."""

    def matrix(self, *, as_in_ci: bool = False) -> file.Matrix:
        """In CI the defaults are those of one kind of host, so that all jobs see the same cells."""
        host = REFERENCE_HOST if as_in_ci else machine.detect_host()
        matrix = file.load_matrix(file.find_matrix_file(self.config, Path.cwd()), host)
        for warning in matrix.warnings:
            self.console.warn(warning)
        return matrix

    def matrix_if_any(self) -> file.Matrix | None:
        folders = Path.cwd(), *Path.cwd().parents
        exists = any(
            (folder / name).exists() for folder in folders for name in file.MATRIX_FILE_NAMES
        )
        return self.matrix() if self.config or exists else None

    def plans(
        self, matrix: file.Matrix, selectors: Sequence[str], options: "CellOptions"
    ) -> "list[Plan]":
        from manycell.pipeline import planner

        if not (cells := select_cells(matrix, selectors)):
            raise UsageError(f"{matrix.path.name} has no cell. `manycell list --all` says why.")
        return planner.make(matrix, cells, options, self.console.warn)

    def plan_of(self, selector: str, options: "CellOptions") -> "Plan":
        """For a command that takes one cell."""
        if len(plans := self.plans(self.matrix(), [selector], options)) > 1:
            raise UsageError(
                f"'{selector}' selects {len(plans)} cells. Name one, such as {plans[0].id}."
            )
        return plans[0]
