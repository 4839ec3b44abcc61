"""The first stage: a cell's tools, its folders and its variables, and what its compiler makes."""

from pathlib import Path

from msgspec.structs import replace

from manycell.axes import contribution
from manycell.axes.sanitizer import SETTINGS
from manycell.build import asserts
from manycell.build.base import BuildSteps
from manycell.build.environment import BuildEnvironment
from manycell.host import machine
from manycell.model import events
from manycell.pipeline.plan import Plan
from manycell.pipeline.recipe import Recipe, recipe_for
from manycell.pipeline.stages import StageContext, StageValue
from manycell.provision import native_deps
from manycell.provision.provisioner import Provisioner
from manycell.pyenv import drivers
from manycell.runtimes import cell_compilers, python_config, sanitized
from manycell.runtimes.base import Runtime
from manycell.system.errors import Unavailable
from manycell.system.files import empty_folder, remove
from manycell.system.process import Argv, environment
from manycell.toolchains import any_case, dialects, facts, for_build, search_path, variants
from manycell.toolchains.base import Compilers


class Provisioned(StageValue, frozen=True):
    plan: Plan
    recipe: Recipe
    build: BuildEnvironment
    plain_env: dict[str, str]
    """What starts the target's programs, with nothing of the cell's settings."""
    shortfall: str
    """Why there is no runtime, or no Python."""
    sanitizer: sanitized.SanitizerTools

    @property
    def needs_venv(self) -> bool:
        return not self.shortfall and self.recipe.needs_python and bool(self.plan.suites)


def provision(plan: Plan, context: StageContext) -> Provisioned:
    recipe, provisioner, axes = recipe_for(plan), context.provisioner, contribution(plan.cell)
    if plan.options.recreate_before:
        remove(plan.work)
    temporary = str(empty_folder(plan.work / "tmp"))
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
        folders = plan.work, plan.folders.to_copy
        compilers = variants.applied(plan.variant, compilers, folders, runtime.path, provisioner)
    if runtime and runtime.adapter:
        compilers = cell_compilers.adapted(compilers, runtime.adapter, plan.work / "compilers")
    if runtime and runtime.libc:
        compilers = for_build.added(compilers, compilers)
    plain = environment.for_cells() | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temporary)
    plain |= dialects.own_servers(plan.cell, plan.work)
    # ccache cannot see what a variant's compilers add.
    plain |= {"CCACHE_DISABLE": "1"} if plan.variant else {}
    passed = [*plan.settings.pass_env, *(SETTINGS if recipe.sanitizer else ())]
    chosen = {**environment.matching(passed), **plan.settings.env, **axes.env}
    env = plain | chosen | {"MANYCELL_ID": plan.id}
    env |= runtime.variables(env) if runtime else {}
    path = compilers.env.get("PATH") or env.get("PATH", "")
    env["PATH"], other_nvccs = search_path.with_nvcc(path, compilers, toolkit, provisioner)
    if runtime and (runtime.emulator or runtime.libc or recipe.sanitizer):
        # Test scripts use it if they find it, and it cannot start this cell's programs.
        env["PATH"] = search_path.hiding("valgrind", env["PATH"], provisioner)
    if runtime and (scripts := _lookalikes(recipe, runtime, provisioner, shortfall)):
        environment.prepend(env, "PATH", [provisioner.scripts("lookalikes", scripts)])
    driver = None
    if recipe.has_drivers and (scripts := drivers.scripts()):
        driver = provisioner.scripts("drivers", scripts) / drivers.NAME
        environment.prepend(env, "PATH", [driver.parent])
    if recipe.programs:
        for variables in (env, chosen):
            environment.prepend(variables, "PATH", [provisioner.get(recipe.programs) / "bin"])
    if (
        plan.cell.platform.system.ignores_case
        and plan.cell.platform.system is not machine.host().system
    ):
        env |= any_case.variables(compilers, plan.folders.to_copy, env, provisioner)
    build = BuildEnvironment(
        settings=plan.settings.build,
        platform=plan.cell.platform,
        folders=plan.folders,
        compilers=compilers,
        dialect=dialects.of(plan.cell),
        toolkit=toolkit,
        runtime=runtime,
        deps=native_deps.prepare(plan.settings.native_deps, plan.cell, provisioner),
        env=env,
        chosen_env=chosen,
        axis_flags=axes.flags,
        other_nvccs=other_nvccs,
        driver_python=driver,
    )
    context.emit(_described(recipe, build, provisioner))
    if sanitizer.origin:
        context.emit(events.Learned(plan.id, tools={"sanitizer": sanitizer.origin}))
    return Provisioned(plan, recipe, build, plain, shortfall, sanitizer)


def _lookalikes(
    recipe: Recipe, runtime: Runtime, provisioner: Provisioner, shortfall: str
) -> dict[str, str]:
    """The host's `python3-config` serves only a native cell that has no Python of its own."""
    scripts = dict(runtime.lookalikes)
    if not (recipe.needs_python or runtime.emulator):
        return scripts
    python = None
    if (
        recipe.python
        and not shortfall
        and recipe.python.is_at_hand([*recipe.to_execute, *recipe.for_python])
    ):
        python = runtime.interpreter(recipe.python.locate(provisioner), provisioner)
    return scripts | python_config.scripts(python, runtime)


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


def _described(recipe: Recipe, build: BuildEnvironment, provisioner: Provisioner) -> events.Learned:
    def compile_in(command: Argv, folder: Path) -> None:
        command = [*command, *dialects.words(build.dialect.object_file, facts.OBJECT)]
        steps = BuildSteps(build, provisioner)
        steps.run("trying the compiler", command, build.variables(), folder)

    plain = build.compilers.plain
    measured = facts.measure(plain, build.flags()["CFLAGS"], provisioner, compile_in)
    facts.check(measured, recipe.plan.cell)
    settings, compiler = build.settings, f"{measured['compiler']} ({build.compilers.origin})"
    tools = {"compiler": compiler, "build system": str(settings.system)}
    if toolkit := build.toolkit:
        measured["cuda"], tools["cuda"] = toolkit.version, f"{toolkit.version} ({toolkit.origin})"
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
