"""What this host can do for each cell, found out without fetching or building."""

import shutil
from collections.abc import Iterator, Sequence

from msgspec import Struct

from manycell.axes import PYTHON
from manycell.host import machine
from manycell.pipeline.plan import Plan
from manycell.pipeline.recipe import Recipe, make_recipe
from manycell.provision.store import ResolvedBundle, Store
from manycell.runtimes.base import RuntimeSource
from manycell.suites import kinds
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher
from manycell.toolchains.base import PROGRAMS

REACHES = ("broken", "skipped", "built", "partial", "full")
Limit = tuple[str, str]
"""What a cell can reach at most, and why."""


class CellForecast(Struct, frozen=True):
    limits: list[Limit]
    runtime: str = ""
    times: bool = False
    """Whether benchmarks would be measured."""
    bundles: Sequence[ResolvedBundle] = ()
    source: RuntimeSource | None = None

    @property
    def reach(self) -> str:
        return min((reach for reach, _ in self.limits), key=REACHES.index, default="full")

    @property
    def notes(self) -> list[str]:
        return [note for _, note in self.limits]


def forecast(plan: Plan, store: Store | None = None) -> CellForecast:
    """Without a store, no registry is asked whether it has the tools."""
    limits = list[Limit]()
    found = list[ResolvedBundle]()
    try:
        recipe = make_recipe(plan)
        needs = recipe.to_build, recipe.to_execute, recipe.for_python
        for reach, bundles in zip(("skipped", "built", "partial"), needs, strict=True):
            try:
                found += [store.resolve(bundle, Launcher()) for bundle in bundles] if store else []
            except Unavailable as error:
                limits.append(("skipped" if recipe.system.needs_python else reach, str(error)))
    except (Unavailable, StageError) as error:
        limits.append(("skipped" if isinstance(error, Unavailable) else "broken", str(error)))
        return CellForecast(limits, bundles=found)
    limits += [*_shortfalls(recipe, found), *(("broken", note) for note in _missing(recipe))]
    times = bool(recipe.python and recipe.can_time)
    return CellForecast(
        limits, recipe.runtime.name if recipe.runtime else "", times, found, recipe.runtime
    )


def _shortfalls(recipe: Recipe, bundles: list[ResolvedBundle]) -> Iterator[Limit]:
    if not recipe.runtime:
        yield "built", recipe.shortfall
    elif not recipe.python and recipe.needs_python:
        yield "partial", recipe.shortfall
    if recipe.cuda and recipe.no_gpu:
        yield "partial", f"gpu tests would be skipped: {recipe.no_gpu}"
    wanted = None if recipe.plan.settings.interpreter else recipe.plan.cell[PYTHON]
    for package in (package for bundle in bundles for package in bundle.packages):
        if wanted and package.name == "python3" and not package.version.startswith(f"{wanted}."):
            advice = f"Debian has Python {package.version}, not {wanted}; set `interpreter:`"
            yield "partial", advice


def _missing(recipe: Recipe) -> Iterator[str]:
    plan = recipe.plan
    build = recipe.plan.settings.build
    if build.system == "command":
        program = (build.command or ["make"])[0]
        fetched = recipe.programs.specs if recipe.programs else ()
        at_hand = program in (*PROGRAMS, *fetched) or shutil.which(program)
        if not (at_hand or (plan.matrix_folder / build.source / program).exists()):
            yield f"the build calls {program}, which is not on PATH; install it"
    if recipe.python and recipe.python.path and not recipe.python.path.is_file():
        yield f"there is no {recipe.python.path}; correct `interpreter:`"
    for name in recipe.runtime.needs if recipe.runtime else ():
        if not machine.find_host_program(name):
            yield f"this cell needs {name}, which is not on PATH; install it"
    for name, suite in plan.suites.items():
        for path in suite.path if kinds.needs_python(suite) else ():
            if "*" not in path and not (plan.matrix_folder / path.partition("::")[0]).exists():
                yield f"there is no {path}; correct the `path` of '{name}'"
