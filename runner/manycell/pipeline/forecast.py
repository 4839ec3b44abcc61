"""Predicting how far this host can take a cell, without fetching or building anything."""

import shutil
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from manycell.axes import PYTHON
from manycell.host import machine
from manycell.pipeline.plan import Plan
from manycell.pipeline.recipe import Recipe, make_recipe
from manycell.provision.bundle import Bundle
from manycell.provision.store import ResolvedBundle, Store
from manycell.runtimes.base import RuntimeSource
from manycell.suites import kinds
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher
from manycell.toolchains.base import CELL_COMPILER_NAMES

# How far a cell can get, from the worst to the best.
_REACHES = ("broken", "skipped", "built", "partial", "full")


class ReachLimit(NamedTuple):
    """One thing that holds a cell back."""

    reach: str
    """How far the cell can get at most."""
    reason: str


class CellForecast(Struct, frozen=True):
    """What is to be expected of a cell on this host."""

    limits: list[ReachLimit]
    runtime_name: str = ""
    """The name of what would start the cell's programs, if anything can."""
    can_time: bool = False
    """Whether benchmarks would be timed."""
    no_counter: str | None = None
    """Why their instructions could not be counted, if they could not."""
    bundles: Sequence[ResolvedBundle] = ()
    """The bundles that the cell needs, as far as they have been resolved."""
    runtime_source: RuntimeSource | None = None
    """Where the runtime would come from."""

    @property
    def reach(self) -> str:
        """How far the cell can get: "broken", "skipped", "built", "partial" or "full"."""
        reaches = [limit.reach for limit in self.limits]
        return min(reaches, key=_REACHES.index, default="full")

    @property
    def notes(self) -> list[str]:
        """The reasons why it cannot get further."""
        return [limit.reason for limit in self.limits]


def forecast_cell(plan: Plan, store: Store | None = None) -> CellForecast:
    """Return how far a cell can get. Only with a store are the registries asked for its tools."""
    limits = []
    resolved_bundles = []
    try:
        recipe = make_recipe(plan)
        for reach, bundles in _group_bundles_by_reach(recipe):
            try:
                if store:
                    resolved_bundles += [store.resolve(bundle, Launcher()) for bundle in bundles]
            except Unavailable as error:
                limits.append(ReachLimit(reach, str(error)))
    except (Unavailable, StageError) as error:
        reach = "skipped" if isinstance(error, Unavailable) else "broken"
        limits.append(ReachLimit(reach, str(error)))
        return CellForecast(limits=limits, bundles=resolved_bundles)

    limits += _list_host_limits(recipe)
    limits += _list_debian_python_limits(recipe, resolved_bundles)
    for reason in [*_describe_missing_programs(recipe), *_describe_missing_test_paths(plan)]:
        limits.append(ReachLimit("broken", reason))
    return CellForecast(
        limits=limits,
        runtime_name=recipe.runtime_name,
        can_time=recipe.can_time,
        no_counter=recipe.no_counter,
        bundles=resolved_bundles,
        runtime_source=recipe.runtime,
    )


def _group_bundles_by_reach(recipe: Recipe) -> list[tuple[str, list[Bundle]]]:
    """Return pairs of how far the cell gets without a group of bundles, and that group."""
    # A Python package cannot even be built without the runtime and the cell's Python.
    builds_in_python = recipe.system.needs_python
    without_runtime = "skipped" if builds_in_python else "built"
    without_python = "skipped" if builds_in_python else "partial"
    return [
        ("skipped", recipe.to_build),
        (without_runtime, recipe.to_execute),
        (without_python, recipe.for_python),
        ("partial", recipe.for_counting),
    ]


def _list_host_limits(recipe: Recipe) -> list[ReachLimit]:
    """Return the limits from a runtime, a Python or a GPU that this host cannot provide."""
    limits = []
    if not recipe.runtime:
        limits.append(ReachLimit("built", recipe.shortfall))
    elif not recipe.python and recipe.needs_python:
        limits.append(ReachLimit("partial", recipe.shortfall))
    if recipe.cuda and recipe.no_gpu:
        limits.append(ReachLimit("partial", f"gpu tests would be skipped: {recipe.no_gpu}"))
    return limits


def _list_debian_python_limits(
    recipe: Recipe, resolved_bundles: Iterable[ResolvedBundle]
) -> list[ReachLimit]:
    """Return a limit if the cell's Python comes from Debian, and has the wrong version."""
    wanted = recipe.plan.cell[PYTHON]
    if not wanted or recipe.plan.settings.interpreter:
        return []
    reach = "skipped" if recipe.system.needs_python else "partial"
    for resolved in resolved_bundles:
        for package in resolved.packages:
            if package.name == "python3" and not package.version.startswith(f"{wanted}."):
                reason = f"Debian has Python {package.version}, not {wanted}; set `interpreter:`"
                return [ReachLimit(reach, reason)]
    return []


def _describe_missing_programs(recipe: Recipe) -> list[str]:
    """Return a message for each program that the cell needs and that the user must provide."""
    build = recipe.plan.settings.build
    messages = []
    if build.system == "command":
        program = build.command[0] if build.command else "make"
        if not _will_find_build_program(program, recipe):
            messages.append(f"the build calls {program}, which is not on PATH; install it")
    if recipe.python and recipe.python.path and not recipe.python.path.is_file():
        messages.append(f"there is no {recipe.python.path}; correct `interpreter:`")
    if recipe.runtime:
        for name in recipe.runtime.required_host_programs:
            if not machine.find_host_program(name):
                messages.append(f"this cell needs {name}, which is not on PATH; install it")
    return messages


def _will_find_build_program(program: str, recipe: Recipe) -> bool:
    """Return whether the cell, the host or the project itself has a program."""
    if program in CELL_COMPILER_NAMES:
        return True
    if recipe.programs and program in recipe.programs.specs:
        return True
    if shutil.which(program):
        return True
    plan = recipe.plan
    return (plan.matrix_folder / plan.settings.build.source / program).exists()


def _describe_missing_test_paths(plan: Plan) -> list[str]:
    """Return a message for each `path` of a Python suite that is no glob and does not exist."""
    messages = []
    for name, suite in plan.suites.items():
        if not kinds.needs_python(suite):
            continue
        for path in suite.path:
            file_name = path.partition("::")[0]
            if "*" not in path and not (plan.matrix_folder / file_name).exists():
                messages.append(f"there is no {path}; correct the `path` of '{name}'")
    return messages
