"""The stage `environment`: a virtualenv of the cell's Python, with the test packages."""

from functools import partial
from pathlib import Path

from manycell.axes import PYTHON
from manycell.model import events
from manycell.model.results import Conclusion, Fact
from manycell.pipeline.downloads import STALE_LOCK_WARNING
from manycell.pipeline.products import InstalledPython, Provisioned
from manycell.pipeline.stages import StageContext, StageResult
from manycell.pyenv import interpreter
from manycell.pyenv.requirements import Requirements
from manycell.pyenv.virtualenvs import VenvFactory
from manycell.suites.supervisor import setup
from manycell.system.errors import Unavailable


def install_packages(
    provisioned: Provisioned, wheel: Path | None, context: StageContext
) -> StageResult[InstalledPython]:
    """Give the cell a virtualenv with pytest, its `deps` and its wheel."""
    plan = provisioned.plan
    folders = plan.folders
    try:
        virtualenvs = open_virtualenvs(provisioned, context)
    except Unavailable as error:
        return StageResult(InstalledPython(shortfall=str(error)), Conclusion("skipped", str(error)))

    lines = _list_requirement_lines(provisioned, wheel)
    lock_key = virtualenvs.make_lock_key(Requirements(tuple(lines), folders.project))
    if plan.lock and not plan.options.locking and lock_key not in virtualenvs.locked:
        context.provisioner.warn(STALE_LOCK_WARNING.format("some test packages"))
    # pip builds a local package in its folder, which must not be the user's.
    lines_for_copy = tuple(map(folders.translate_to_copied_paths, lines))
    requirements = Requirements(lines_for_copy, folders.project, copy=provisioned.copy)
    instrument_files: dict[str, str] = {}
    for instrument in provisioned.recipe.instruments:
        instrument_files |= instrument.list_python_files()

    shared = setup.install_shared_venv(virtualenvs, requirements, instrument_files)
    ensure_venv = partial(setup.install_cell_venv, virtualenvs, shared, folders, wheel)
    venv = ensure_venv()
    if requirements.is_editable:
        provisioned.copy.save()
    elif requirements.has_folder:
        provisioned.copy.restore()
    context.emit(
        events.CellInfoUpdated(plan.id, tools={"packages": " ".join(venv.contents.packages)})
    )
    return StageResult(InstalledPython(venv=venv, lock_key=lock_key, restore=ensure_venv))


def _list_requirement_lines(provisioned: Provisioned, wheel: Path | None) -> list[str]:
    settings = provisioned.plan.settings
    lines = [*setup.PYTEST_PACKAGES, *settings.deps]
    if wheel:
        from manycell.pyenv import wheels

        lines += wheels.list_dependencies(wheel, settings.build.extras)
    return lines


def open_virtualenvs(provisioned: Provisioned, context: StageContext) -> VenvFactory:
    """Return what makes virtualenvs of the cell's Python, and report that Python's version.

    Raise Unavailable if it is not the version that the cell names.
    """
    plan = provisioned.plan
    provisioner = context.provisioner
    env = provisioned.plain_env
    runtime = provisioned.build.runtime
    assert runtime and provisioned.recipe.python
    executable = provisioned.recipe.python.locate(provisioner)
    python = interpreter.examine_python(executable, runtime, provisioner, env, plan.cell[PYTHON])
    facts: dict[str, Fact] = {"python": python.traits.version}
    if python.traits.free_threaded:
        facts["free_threaded"] = True
    context.emit(events.CellInfoUpdated(plan.id, facts=facts))

    compilers = provisioned.build.compilers.without_cell_changes
    return VenvFactory(
        python,
        provisioner,
        env,
        # The compilers' own PATH has the Windows SDK's tools, without which MSVC cannot link.
        build_env=compilers.add_to_environment(env | compilers.env),
        compiler=compilers.key,
        locked=plan.pins.packages,
        renew_before=plan.options.recreate_before,
    )
