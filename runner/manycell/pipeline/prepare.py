"""The stages between the tools and the tests: build, install and inspect."""

from dataclasses import dataclass

from manycell.artifacts.inspection import Inspection, gather
from manycell.axes.python import PYTHON
from manycell.build.base import BuildOutput, BuildSteps
from manycell.model import events
from manycell.model.results import Conclusion
from manycell.pipeline.downloads import STALE_LOCK
from manycell.pipeline.provision import Provisioned
from manycell.pipeline.stages import StageContext, StageValue
from manycell.pyenv import interpreter
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import Venv, Virtualenvs
from manycell.suites.supervisor import setup
from manycell.system.errors import Unavailable


@dataclass(frozen=True)
class Built(StageValue):
    provisioned: Provisioned
    output: BuildOutput


@dataclass(frozen=True)
class Installed(StageValue):
    built: Built
    venv: Venv | None = None
    request: str = ""
    """How the lock knows the virtualenv's packages."""


@dataclass(frozen=True)
class Inspected(StageValue):
    provisioned: Provisioned
    output: BuildOutput
    installed: Installed


def build(provisioned: Provisioned, context: StageContext) -> Built:
    environment, system = provisioned.build, provisioned.recipe.system
    if environment.toolkit:
        environment.toolkit.check_architectures(environment.settings.cuda_architectures)
    python = virtualenvs(provisioned, context) if system.needs_python else None
    steps = BuildSteps(environment, context.provisioner, context.share.cores, python)
    output = system.run(environment, steps)
    gather(output.files, environment.folders.lib)
    return Built(provisioned, output)


def install(built: Built, context: StageContext) -> Installed:
    plan, wheel = built.provisioned.recipe.plan, built.output.wheel
    try:
        maker = virtualenvs(built.provisioned, context)
    except Unavailable as error:
        return Installed(built, conclusion=Conclusion("skipped", str(error)))
    lines = [*setup.ALWAYS, *plan.settings.deps]
    if wheel:
        from manycell.pyenv import wheels

        lines += wheels.dependencies(wheel, plan.settings.build.extras)
    request = maker.request(requirements := Requirements(tuple(lines), plan.root))
    if plan.lock and request not in maker.locked:
        context.emit(events.Noted(plan.id, STALE_LOCK.format("some test packages")))
    shared = setup.shared_venv(maker, requirements)
    venv = setup.own_venv(maker, shared, built.provisioned.build.folders, wheel)
    context.emit(events.Learned(plan.id, tools={"packages": " ".join(shared.contents.packages)}))
    return Installed(built, venv, request)


def inspect(installed: Installed, context: StageContext) -> Inspected:
    provisioned, output = installed.built.provisioned, installed.built.output
    packages = installed.venv.site_packages if installed.venv else None
    found = Inspection(provisioned.build, output, packages, context.provisioner.store.cache)
    context.emit(events.Learned(provisioned.recipe.plan.id, binaries=[*found.binaries.values()]))
    conclusion = Conclusion()
    if problems := dict(found.problems()):
        lines = list(problems)
        more = f"; and {len(lines) - 3} more" if len(lines) > 3 else ""
        message = "; ".join(lines[:3]) + more
        conclusion = Conclusion("failed", message, "\n".join(lines), failure=problems[lines[0]])
    return Inspected(provisioned, output, installed, conclusion=conclusion)


def virtualenvs(provisioned: Provisioned, context: StageContext) -> Virtualenvs:
    """Of the cell's Python. Unavailable if that is not the version that the cell names."""
    plan, source = provisioned.recipe.plan, provisioned.recipe.python
    provisioner, env, runtime = (
        context.provisioner,
        provisioned.plain_env,
        provisioned.build.runtime,
    )
    assert runtime and source
    exe = source.locate(provisioner)
    python = interpreter.examine(exe, runtime, provisioner, env, plan.cell[PYTHON])
    context.emit(events.Learned(plan.id, facts={"python": python.traits.version}))
    build_env, renew = provisioned.build.compilers.added_to(env), plan.options.recreate_before
    return Virtualenvs(python, provisioner, env, build_env, plan.pins.packages, renew)
