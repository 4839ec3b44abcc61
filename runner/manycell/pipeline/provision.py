"""The first stage: a cell's tools, its folders and its variables, and what its compiler makes."""

from pathlib import Path

from msgspec.structs import replace

from manycell.axes import contribution
from manycell.builders import asserts
from manycell.builders.base import BuildSteps
from manycell.builders.environment import BuildEnvironment
from manycell.host import machine
from manycell.model import events
from manycell.pipeline import variables
from manycell.pipeline.plan import Plan, work_root
from manycell.pipeline.recipe import Recipe, recipe_for
from manycell.pipeline.stages import StageContext, StageValue
from manycell.provision import native_deps
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import cell_compilers, sanitized
from manycell.runtimes.base import Runtime
from manycell.system.errors import Unavailable
from manycell.system.files import empty_folder, remove
from manycell.system.process import Argv
from manycell.toolchains import dialects, facts, for_build, variants
from manycell.toolchains.base import Compilers
from manycell.workspace.copy import CellCopy
from manycell.workspace.shared_data import SharedData


class Provisioned(StageValue, frozen=True):
    plan: Plan
    recipe: Recipe
    copy: CellCopy
    build: BuildEnvironment
    plain_env: dict[str, str]
    shortfall: str
    """Why there is no runtime, or no Python."""
    sanitizer: sanitized.SanitizerTools

    @property
    def needs_venv(self) -> bool:
        return not self.shortfall and self.recipe.needs_python and bool(self.plan.suites)


def provision(plan: Plan, context: StageContext) -> Provisioned:
    recipe = recipe_for(plan)
    provisioner = context.provisioner
    axes = contribution(plan.cell)
    if plan.options.recreate_before:
        remove(plan.work)
    empty_folder(plan.folders.tmp)
    for bundle in recipe.to_build:
        provisioner.get(bundle)
    compilers = provisioner.once(recipe.toolchain, recipe.toolchain.prepare)
    for_host = provisioner.once(own, own.prepare) if (own := recipe.for_host) else None
    compilers = for_build.added(
        compilers, compilers if plan.cell.platform == machine.host() else for_host
    )
    toolkit = recipe.cuda.prepare(provisioner) if recipe.cuda else None
    runtime, shortfall = _runtime(recipe, provisioner, compilers)
    sanitized.stop_watching(plan.work)
    sanitizer = sanitized.SanitizerTools()
    if recipe.sanitizer and runtime:
        sanitizer, runtime = recipe.sanitizer.prepare(provisioner, plan.work, compilers, runtime)
    if runtime and runtime.adapter and (runtime.libc or recipe.sanitizer):
        adapter = runtime.adapter.changed(search=(*runtime.adapter.search, str(plan.folders.lib)))
        runtime = replace(runtime, adapter=adapter, shields_host=not runtime.emulator)
    if plan.variant and runtime and variants.are_possible(plan.cell):
        compilers = variants.applied(plan.variant, compilers, plan.work, runtime.path, provisioner)
    if runtime and runtime.adapter:
        compilers = cell_compilers.adapted(compilers, runtime.adapter, plan.work / "compilers")
    if runtime and runtime.libc:
        compilers = for_build.added(compilers, compilers)
    env = variables.of(recipe, compilers, toolkit, runtime, shortfall, provisioner)
    build = BuildEnvironment(
        settings=plan.settings.build,
        platform=plan.cell.platform,
        folders=plan.folders,
        compilers=compilers,
        dialect=dialects.of(plan.cell),
        toolkit=toolkit,
        runtime=runtime,
        deps=native_deps.prepare(plan.settings.native_deps, plan.cell, provisioner),
        env=env.whole,
        chosen_env=env.chosen,
        axis_flags=axes.flags,
        other_nvccs=env.other_nvccs,
        driver_python=env.driver_python,
    )
    data_folder = Path(plan.data_folder or work_root(plan.matrix_folder) / "data")
    copy = CellCopy(
        plan.folders,
        SharedData(data_folder, provisioner.launcher.stop),
        keeps_times=recipe.system.keeps_times,
        shares_data=plan.shares_data,
    )
    context.emit(_described(recipe, BuildSteps(build, provisioner, copy)))
    if sanitizer.origin:
        context.emit(events.Learned(plan.id, tools={"sanitizer": sanitizer.origin}))
    return Provisioned(plan, recipe, copy, build, env.plain, shortfall, sanitizer)


def _runtime(
    recipe: Recipe, provisioner: Provisioner, compilers: Compilers
) -> tuple[Runtime | None, str]:
    """A tool that no registry has for this host lowers what the cell can reach."""
    runtime = None
    try:
        if recipe.runtime:
            runtime = recipe.runtime.prepare(provisioner, recipe.plan.work, compilers)
        for bundle in recipe.for_python:
            provisioner.get(bundle)
    except Unavailable as error:
        if recipe.system.needs_python:
            raise
        return runtime, str(error)
    return runtime, recipe.shortfall


def _described(recipe: Recipe, steps: BuildSteps) -> events.Learned:
    build = steps.build
    provisioner = steps.provisioner

    def compile_in(command: Argv, folder: Path) -> None:
        command = [*command, *dialects.words(build.dialect.object_file, facts.OBJECT)]
        steps.run("trying the compiler", command, build.variables(), folder)

    plain = build.compilers.plain
    measured = facts.measure(plain, build.flags()["CFLAGS"], provisioner, compile_in)
    facts.check(measured, recipe.plan.cell)
    settings = build.settings
    compiler = f"{measured['compiler']} ({build.compilers.origin})"
    tools = {"compiler": compiler, "build system": str(settings.system)}
    if toolkit := build.toolkit:
        measured["cuda"] = toolkit.version
        tools["cuda"] = f"{toolkit.version} ({toolkit.origin})"
    if recipe.runtime and build.runtime:
        running = {"emulator": build.runtime.origin, "programs start through": recipe.runtime.start}
        tools |= {name: words for name, words in running.items() if words}
    flags = [*build.type_flags, *build.assert_flags, *build.axis_flags, *settings.cflags]
    flags += [*settings.cxxflags, *settings.fflags, *settings.cudaflags, *settings.ldflags]
    flags += contribution(recipe.plan.cell).forced
    runtime = recipe.runtime.name if recipe.runtime and build.runtime else None
    host = machine.description()
    checks = not asserts.are_off(" ".join([*build.type_flags, *build.flags()["CFLAGS"]]))
    learned = events.Learned(recipe.plan.id, runtime, host, asserts=checks, flags=flags)
    return replace(learned, facts=measured, tools=tools)
