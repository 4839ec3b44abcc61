"""The stages between the tools and the tests: build, install and inspect."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from manycell.artifacts import elf
from manycell.artifacts.headers import is_binary_for
from manycell.axes import COMPILER, PYTHON, SANITIZER
from manycell.builders import asserts, warnings
from manycell.builders.base import BuildOutput, BuildSteps
from manycell.builders.environment import BuildEnvironment
from manycell.host import machine
from manycell.model import events
from manycell.model.failures import Failure, Kind
from manycell.model.masking import hider
from manycell.model.results import Binary, Conclusion, Fact
from manycell.pipeline.downloads import STALE_LOCK
from manycell.pipeline.inspection import Inspection, gather
from manycell.pipeline.provenance import other_compiler
from manycell.pipeline.provision import Provisioned
from manycell.pipeline.stages import StageContext
from manycell.pyenv import interpreter
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Venv, Virtualenvs
from manycell.suites import kinds
from manycell.suites.supervisor import setup
from manycell.system.errors import Unavailable
from manycell.system.process import environment
from manycell.system.process.output import has_gap
from manycell.system.words import some
from manycell.toolchains import for_build
from manycell.workspace import suspects
from manycell.workspace.source_finder import SourceFinder

MOST_WARNINGS = 1000
_NO_ASSERTS = (
    "NDEBUG is defined, so `assert` checks nothing in {}. Set `build: {{asserts: true}}`, and take "
    "-DNDEBUG out of any flags of your own."
)


class Built(Provisioned, frozen=True):
    output: BuildOutput


class Installed(Built, frozen=True):
    venv: Venv | None = None
    request: str = ""
    """How the lock knows the virtualenv's packages."""
    restore_venv: Callable[[], object] = lambda: None
    """Makes the virtualenv again if a test has changed it."""


class Inspected(Installed, frozen=True):
    """Its conclusion says whether the binaries are fit to be tested."""

    binaries: Sequence[Binary] = ()


def build(cell: Provisioned, context: StageContext) -> Built:
    if cell.build.toolkit:
        cell.build.toolkit.check_architectures(cell.build.settings.cuda_architectures)
    python = virtualenvs(cell, context) if cell.recipe.system.needs_python else None
    steps = BuildSteps(cell.build, context.provisioner, cell.copy, context.share.cores, python)
    kinds_run = {suite.kind for suite in cell.plan.settings.suites.values() if suite.enabled}
    steps = replace(steps, with_tests=bool(kinds_run & {"ctest", "meson", "make"}))
    cell.copy.update()
    with cell.copy.watching_shared_data():
        try:
            output = _run_build(cell, steps)
        finally:
            # Also after a failure, so that the next run keeps what did compile.
            cell.copy.save()
            _report_warnings(cell, context)
    native = kinds.has_native_tests(cell.plan.settings)
    headers = output.compiled or output.with_ndebug
    project = cell.build.folders.project
    if names := asserts.in_tests(output.with_ndebug, headers, project, any_program=native):
        context.emit(events.Noted(cell.plan.id, _NO_ASSERTS.format(some(names, 3))))
    for warning in suspects.list_warnings(cell.build.folders, output.files):
        context.provisioner.warn(warning)
    return Built(**cell.carried, output=output)


def _run_build(cell: Provisioned, steps: BuildSteps) -> BuildOutput:
    output = cell.recipe.system.run(cell.build, steps)
    output = replace(output, files=_without_generators(output.files, cell.build))
    if cell.build.runtime:
        cell.build.runtime.adapt(output.files)
    suspects.drop_leftover_libraries(cell.build.folders, output.files)
    gather(output.files, cell.build.folders.lib)
    return output


def _report_warnings(cell: Provisioned, context: StageContext) -> None:
    """The log also has the output of the steps that a rerun has left out."""
    log = context.provisioner.launcher.log.text()
    # Masked first: a message that is cut short could end in a part of a secret.
    hidden = hider(environment.find_secrets(cell.plan.settings.pass_env))(log)
    found = warnings.in_log(hidden, SourceFinder(cell.build.folders).find)
    more = len(found) > MOST_WARNINGS or has_gap(log)
    if found or more:
        news = events.Learned(cell.plan.id, warnings=found[:MOST_WARNINGS], more_warnings=more)
        context.emit(news)


def _without_generators(files: list[Path], build: BuildEnvironment) -> list[Path]:
    """Programs for the build machine, in a project that asks for its compiler."""
    if not build.foreign or not (
        hosts := [file for file in files if is_binary_for(file, machine.host())]
    ):
        return files
    generators = [file for file in hosts if elf.read_interpreter(file) is not None]
    is_meant = len(hosts) < len(files) and for_build.is_asked_for(build.folders.source_files)
    return [file for file in files if file not in generators] if is_meant else files


def install(cell: Built, context: StageContext) -> Installed:
    plan = cell.plan
    wheel = cell.output.wheel
    try:
        maker = virtualenvs(cell, context)
    except Unavailable as why:
        without = Installed(**cell.carried, conclusion=Conclusion("skipped", str(why)))
        return replace(without, shortfall=str(why))
    folders = cell.build.folders
    lines = [*setup.ALWAYS, *plan.settings.deps]
    if wheel:
        from manycell.pyenv import wheels

        lines += wheels.dependencies(wheel, plan.settings.build.extras)
    request = maker.request(Requirements(tuple(lines), folders.project))
    # pip builds a local package in its folder, which must not be the user's.
    in_copy = tuple(map(folders.with_copied_paths, lines))
    requirements = Requirements(in_copy, folders.project, copy=cell.copy)
    if plan.lock and not plan.options.locking and request not in maker.locked:
        context.emit(events.Noted(plan.id, STALE_LOCK.format("some test packages")))
    ensure_venv = partial(
        setup.own_venv, maker, setup.shared_venv(maker, requirements), folders, wheel
    )
    venv = ensure_venv()
    if requirements.is_editable:
        cell.copy.save()
    elif requirements.has_folder:
        cell.copy.restore()
    context.emit(events.Learned(plan.id, tools={"packages": " ".join(venv.contents.packages)}))
    return replace(Installed(**cell.carried), venv=venv, request=request, restore_venv=ensure_venv)


def inspect(cell: Installed, context: StageContext) -> Inspected:
    packages = cell.venv.site_packages if cell.venv else None
    found = Inspection(cell.build, cell.output, packages, context.provisioner.store.cache)
    context.emit(events.Learned(cell.plan.id, binaries=list(found.binaries.values())))
    cell = replace(cell, recipe=cell.recipe.having_built(found.binaries.values()))
    problems = dict(found.problems())
    # It has put there what the binaries need beside them.
    cell.copy.save(["lib"])
    if (
        not problems
        and cell.recipe.system.compiles
        and (other := other_compiler(found.binaries, cell.plan.cell[COMPILER], cell.build))
    ):
        message = f"the binaries were made by {other}, and none by {cell.plan.cell.text(COMPILER)}"
        problems[message] = Failure(Kind.WRONG_COMPILER, other)
    binaries = list(found.binaries.values())
    if not problems:
        problems = _instrumentation(cell, binaries, context)
    if not problems:
        return Inspected(**cell.carried, binaries=binaries)
    lines = list(problems)
    message = "; ".join(lines[:3]) + (f"; and {len(lines) - 3} more" if len(lines) > 3 else "")
    refusal = Conclusion("failed", message, "\n".join(lines), failure=problems[lines[0]])
    return Inspected(**cell.carried, conclusion=refusal)


def _instrumentation(
    cell: Installed, binaries: Sequence[Binary], context: StageContext
) -> dict[str, Failure]:
    """A cell that is named after a sanitizer would pass without it."""
    plan = cell.plan
    problems = {}
    if measured := sorted({name for binary in binaries for name in binary.sanitizers}):
        context.emit(events.Learned(plan.id, facts={"sanitizers": measured}))
    for name in plan.cell[SANITIZER].compiled if binaries else ():
        if name not in measured:
            problems[f"no binary is built with {name}"] = Failure(Kind.NOT_INSTRUMENTED, name)
        elif bare := [binary.name for binary in binaries if name not in binary.sanitizers]:
            context.provisioner.warn(f"{name} does not check {some(bare)}, built without it.")
    return problems


def virtualenvs(cell: Provisioned, context: StageContext) -> Virtualenvs:
    """Of the cell's Python. Unavailable if that is not the version that the cell names."""
    plan = cell.plan
    provisioner = context.provisioner
    env = cell.plain_env
    assert cell.build.runtime and cell.recipe.python
    exe = cell.recipe.python.locate(provisioner)
    python = interpreter.examine(exe, cell.build.runtime, provisioner, env, plan.cell[PYTHON])
    facts: dict[str, Fact] = {"python": python.traits.version}
    facts |= {"free_threaded": True} if python.traits.free_threaded else {}
    context.emit(events.Learned(plan.id, facts=facts))
    # The compilers' own PATH has the Windows SDK's tools, without which MSVC cannot link.
    build_env = cell.build.compilers.plain.added_to(env | cell.build.compilers.env)
    renew = plan.options.recreate_before
    compiler = cell.build.compilers.key
    return Virtualenvs(python, provisioner, env, build_env, compiler, plan.pins.packages, renew)
