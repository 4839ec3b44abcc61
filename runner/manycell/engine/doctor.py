"""What this host can do for each cell, found out without fetching or building."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field

from manycell.axes.python import PYTHON
from manycell.engine import recipe
from manycell.engine.plan import Plan
from manycell.engine.recipe import Recipe
from manycell.host import machine
from manycell.provision.store import Resolved, Store
from manycell.suites import kinds
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher

REACHES = ("broken", "skipped", "built", "partial", "full")


@dataclass
class Outlook:
    reach: str = "full"
    runtime: str = ""
    times: bool = False
    """Whether benchmarks would be measured."""
    notes: list[str] = field(default_factory=list)
    bundles: list[Resolved] = field(default_factory=list)

    def lower(self, reach: str, note: object) -> None:
        self.reach = min(self.reach, reach, key=REACHES.index)
        self.notes.append(str(note))


def examine(plan: Plan, store: Store | None, launcher: Launcher) -> Outlook:
    """Without a store, no registry is asked whether it has the tools."""
    outlook = Outlook()
    try:
        cell = recipe.of(plan)
        steps = {
            "skipped": cell.to_build(),
            "built": cell.to_execute(),
            "partial": cell.for_python(),
        }
        for reach, bundles in steps.items():
            try:
                outlook.bundles += [store.resolve(it, launcher) for it in bundles] if store else []
            except Unavailable as error:
                outlook.lower("skipped" if cell.builds_in_python else reach, error)
        _check(cell, outlook)
    except (Unavailable, StageError) as error:
        outlook.lower("skipped" if isinstance(error, Unavailable) else "broken", error)
    return outlook


def _check(cell: Recipe, outlook: Outlook) -> None:
    outlook.runtime = cell.target.name if cell.target else ""
    outlook.times = bool(cell.target and cell.python and not cell.target.emulated)
    if not cell.target:
        outlook.lower("built", cell.shortfall)
    elif not cell.python and cell.needs_python:
        outlook.lower("partial", cell.shortfall)
    if cell.cuda and cell.no_gpu:
        outlook.lower("partial", f"gpu tests would be skipped: {cell.no_gpu}")
    wanted = cell.plan.cell[PYTHON]
    for package in (it for each in outlook.bundles for it in each.packages if it.name == "python3"):
        if (
            wanted
            and not cell.plan.settings.interpreter
            and not package.version.startswith(f"{wanted}.")
        ):
            outlook.lower(
                "partial", f"Debian has Python {package.version}, not {wanted}; set `interpreter:`"
            )
    for problem in _missing(cell):
        outlook.lower("broken", problem)


def _missing(cell: Recipe) -> Iterator[str]:
    plan, build = cell.plan, cell.plan.settings.build
    if build.system == "command":
        program = (build.command or ["make"])[0]
        at_hand = program in ("cc", "c++", "gcc", "g++", "clang", "clang++", "gfortran", "nvcc")
        if not (at_hand or shutil.which(program) or (plan.root / build.source / program).exists()):
            yield f"the build calls {program}, which is not on PATH; install it"
    if cell.python and cell.python.path and not cell.python.path.is_file():
        yield f"there is no {cell.python.path}; correct `interpreter:`"
    for name in cell.target.needs if cell.target else ():
        if not machine.program(name):
            yield f"this cell needs {name}, which is not on PATH; install it"
    for name, suite in plan.suites.items():
        for path in suite.path if kinds.needs_python(suite) else ():
            if "*" not in path and not (plan.root / path.partition("::")[0]).exists():
                yield f"there is no {path}; correct the `path` of '{name}'"
