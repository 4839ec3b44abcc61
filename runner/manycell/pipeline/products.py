"""What each stage hands on to the later ones."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from manycell.builders.base import BuildOutput
from manycell.builders.environment import BuildEnvironment
from manycell.model.results import Binary
from manycell.pipeline.plan import Plan
from manycell.pipeline.recipe import Recipe
from manycell.pyenv.virtualenvs import Venv
from manycell.workspace.copy import CellCopy


class Provisioned(Struct, frozen=True, kw_only=True):
    """A cell's tools, folders and variables. The stage `provision` makes this."""

    recipe: Recipe
    copy: CellCopy
    build: BuildEnvironment
    plain_env: dict[str, str]
    """The variables that start the target's programs, with nothing of the cell's settings."""
    shortfall: str
    """Why there is no runtime, or no Python."""

    @property
    def plan(self) -> Plan:
        """The plan that the cell follows."""
        return self.recipe.plan

    @property
    def needs_venv(self) -> bool:
        """Whether the cell has a Python, and a suite that needs it."""
        return not self.shortfall and self.recipe.needs_python and bool(self.plan.suites)


class InstalledPython(Struct, frozen=True, kw_only=True):
    """A cell's virtualenv, if it has one. The stage `environment` makes this."""

    venv: Venv | None = None
    shortfall: str = ""
    """Why there is none, although the cell needs one."""
    lock_key: str = ""
    """The key under which matrix.lock lists the virtualenv's packages."""
    restore: Callable[[], object] = lambda: None
    """Makes the virtualenv again if a test has changed it."""


class PreparedCell(Struct, frozen=True, kw_only=True):
    """The products of all stages before the suites."""

    provisioned: Provisioned
    output: BuildOutput
    python: InstalledPython
    binaries: Sequence[Binary]
    recipe: Recipe
    """The recipe, which now knows which GPUs the binaries have code for."""
    is_fit: bool
    """Whether inspection has found nothing wrong with the binaries."""

    @property
    def plan(self) -> Plan:
        """The plan that the cell follows."""
        return self.recipe.plan

    @property
    def build(self) -> BuildEnvironment:
        """The cell's tools, folders and variables."""
        return self.provisioned.build

    @property
    def venv(self) -> Venv | None:
        """The cell's virtualenv, if it has one."""
        return self.python.venv

    @property
    def shortfall(self) -> str:
        """Why there is no runtime, or no Python."""
        return self.provisioned.shortfall or self.python.shortfall
