"""What the commands have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from manycell.config.file import Matrix
    from manycell.engine.plan import Options, Plan


@dataclass
class Context:
    config: Path | None = None
    rest: list[str] = field(default_factory=list)
    """The words after `--`."""
    run_command: Sequence[str] = ("manycell", "run")
    reports: Path | None = None
    """Where a run that has ended left its results."""

    def matrix(self, *, as_in_ci: bool = False) -> "Matrix":
        """In CI the defaults are those of one kind of host, so that all jobs see the same cells."""
        from manycell.config import file
        from manycell.host import machine
        from manycell.platforms.platform import REFERENCE

        host = REFERENCE if as_in_ci else machine.host()
        matrix = file.load(file.find(self.config, Path.cwd()), host)
        for warning in matrix.warnings:
            click.echo(f"warning: {warning}", err=True)
        return matrix

    def matrix_if_any(self) -> "Matrix | None":
        from manycell.config.file import NAMES

        here = Path.cwd()
        exists = any((folder / name).exists() for folder in (here, *here.parents) for name in NAMES)
        return self.matrix() if self.config or exists else None


def plans_for(
    matrix: "Matrix", selectors: Sequence[str], options: "Options | None" = None
) -> "list[Plan]":
    from manycell.config.selectors import select
    from manycell.engine import plan
    from manycell.system.errors import UsageError

    if not (cells := select(matrix, selectors)):
        raise UsageError(f"{matrix.path.name} has no cell. `manycell list --all` says why.")
    return plan.make(matrix, cells, options or plan.Options())


def _remember(context: click.Context, parameter: click.Parameter, value: Path | None) -> None:
    if value:
        context.ensure_object(Context).config = value


config_option = click.option(
    "-c",
    "--config",
    type=Path,
    metavar="FILE",
    expose_value=False,
    callback=_remember,
    help="The matrix file. By default matrix.yaml, here or in a parent folder.",
)
selectors_argument = click.argument("selectors", nargs=-1, metavar="[SELECTOR]...")
reports_option = click.option(
    "--reports", type=Path, metavar="DIR", help="The reports folder; reports/ beside the matrix."
)
strict_option = click.option("--strict", is_flag=True, help="Exit 3 if anything fell short.")
