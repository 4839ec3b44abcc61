"""What one cell takes on this host. Working it out fetches nothing and changes nothing."""

import os
from dataclasses import dataclass

from manycell.axes.cuda import CUDA
from manycell.axes.python import PYTHON
from manycell.build import systems
from manycell.build.job import BuildSystem
from manycell.engine.plan import Plan
from manycell.host import gpus
from manycell.provision import native_deps
from manycell.provision.bundle import Bundle
from manycell.runtimes import choice as targets
from manycell.runtimes.base import PythonSource, Target
from manycell.suites import kinds
from manycell.system.errors import Unavailable
from manycell.toolchains import choice as toolchains
from manycell.toolchains import cuda
from manycell.toolchains.base import Toolchain


@dataclass
class Recipe:
    plan: Plan
    toolchain: Toolchain
    cuda: cuda.Cuda | None
    system: BuildSystem
    target: Target | None = None
    python: PythonSource | None = None
    shortfall: str = ""
    """Why there is no target, or no Python."""

    @property
    def needs_python(self) -> bool:
        suites = self.plan.suites.values()
        # A script can start the cell's Python too.
        scripted = self.plan.settings.deps and any(suite.command for suite in suites)
        return self.builds_in_python or bool(scripted) or any(map(kinds.needs_python, suites))

    @property
    def builds_in_python(self) -> bool:
        return self.plan.settings.build.system == "python"

    @property
    def no_gpu(self) -> str | None:
        """Why `gpu` tests cannot run."""
        if not self.cuda:
            return "this cell has no CUDA"
        return gpus.why_unusable(self.cuda.version, gpus.usable(self.plan.options.device))

    def to_build(self) -> list[Bundle]:
        return [
            *self.toolchain.bundles(),
            *(self.cuda.bundles() if self.cuda else []),
            *self.system.bundles(),
            *native_deps.bundles(self.plan.settings.native_deps, self.plan.cell),
        ]

    def to_execute(self) -> list[Bundle]:
        return self.target.bundles() if self.target else []

    def for_python(self) -> list[Bundle]:
        return (
            [self.python.bundle] if self.python and self.python.bundle and self.needs_python else []
        )

    def bundles(self) -> list[Bundle]:
        return list(dict.fromkeys([*self.to_build(), *self.to_execute(), *self.for_python()]))


def of(plan: Plan) -> Recipe:
    """Unavailable if this host cannot build the cell."""
    settings, cell, root = plan.settings, plan.cell, plan.root
    toolchain = toolchains.choose(
        cell, settings.compilers, root, fortran=bool(settings.build.fortran)
    )
    toolkit = None
    if version := cell[CUDA]:
        given = root / os.path.expanduser(settings.cuda_root) if settings.cuda_root else None
        toolkit = cuda.choose(version, cell.platform, given)
    system = systems.choose(settings.build.system or "none", root / settings.build.source)
    recipe = Recipe(plan, toolchain, toolkit, system)
    try:
        recipe.target = targets.choose(cell)
        recipe.python = targets.python(recipe.target, cell[PYTHON], settings.interpreter, root)
    except Unavailable as error:
        if recipe.builds_in_python:
            raise Unavailable(
                f"a Python package is built in the target's Python, and {error}"
            ) from None
        recipe.shortfall = str(error)
    recipe.to_build()
    return recipe
