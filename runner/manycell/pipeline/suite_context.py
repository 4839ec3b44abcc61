"""Putting together what one suite of a built cell runs with."""

import os
from functools import partial

from manycell.axes import combine_contributions
from manycell.instruments.base import TestedCell
from manycell.pipeline.products import PreparedCell
from manycell.pipeline.stages import StageContext
from manycell.provision.provisioner import Provisioner
from manycell.pyenv import drivers
from manycell.suites import kinds
from manycell.suites.context import CrashTools, Measuring, PytestOptions, Resources, SuiteContext
from manycell.suites.counting import InstructionCounter
from manycell.suites.supervisor.setup import build_crash_helper
from manycell.suites.testbed import Testbed
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import make_empty_folder
from manycell.system.process import environment
from manycell.toolchains import cuda_stubs
from manycell.workspace import home


def make_suite_context(name: str, prepared: PreparedCell, context: StageContext) -> SuiteContext:
    """Return the context of a suite. Its results go nowhere until `report` is set."""
    plan = prepared.plan
    recipe = prepared.recipe
    build = prepared.build
    assert build.runtime
    env = _make_test_variables(prepared, context.provisioner)
    prefix = list(combine_contributions(plan.cell).prefix)
    watches = []
    for instrument in recipe.instruments:
        setup = instrument.set_up_suite(_describe_to_instruments(name, prepared, env, context))
        env = {**env, **setup.variables}
        prefix += setup.prefix
        if setup.watch:
            watches.append(setup.watch)
    if build.driver_python and prepared.venv and not kinds.needs_python(plan.suites[name]):
        env = drivers.switch_to_cell_python(env, prepared.venv, plan.work)
    if context.allocation.gpu:
        env["CUDA_VISIBLE_DEVICES"] = context.allocation.gpu.uuid

    testbed = Testbed(
        folders=build.folders,
        runtime=build.runtime,
        provisioner=context.provisioner,
        env=env,
        venv=prepared.venv,
        prefix=prefix,
        high_addresses=plan.settings.high_addresses and build.platform.bits == 64,
    )
    return SuiteContext(
        name=name,
        suite=plan.suites[name],
        cell=plan.cell,
        testbed=testbed,
        build_output=prepared.output,
        resources=Resources(
            cores=context.allocation.cores, slowdown=recipe.slowdown, no_gpu=recipe.no_gpu
        ),
        crash_tools=_make_crash_tools(prepared, context),
        pytest=PytestOptions(arguments=plan.options.pytest_args, chosen=plan.options.chosen),
        measuring=_choose_measuring(name, prepared, context),
        test_globs=plan.options.tests,
        watches=watches,
        restore_files=partial(_restore_files, prepared),
    )


def _make_test_variables(prepared: PreparedCell, provisioner: Provisioner) -> dict[str, str]:
    build = prepared.build
    folders = build.folders
    runtime = build.runtime
    assert runtime
    seed = prepared.plan.options.seed
    env = {"PYTHONHASHSEED": str(seed % 2**32), **build.env, "MANYCELL_SEED": str(seed)}
    # Tests have a home of their own, unless `pass_env` or `env` gives them one.
    if build.chosen_env.keys().isdisjoint(environment.HOME_VARIABLES):
        env |= home.list_home_variables(folders.home, build.env)
    # A suite may compile too.
    env = build.compilers.add_to_environment(env)
    # Last, so that a built program with the name of a tool does not take that tool's place.
    env["PATH"] += f"{os.pathsep}{folders.lib}"
    env["MANYCELL_LIB_DIR"] = runtime.spell_path(folders.lib)
    env["HYPOTHESIS_STORAGE_DIRECTORY"] = runtime.spell_path(folders.tmp / "hypothesis")
    env.setdefault("COVERAGE_FILE", runtime.spell_path(folders.work / "coverage"))
    library_folders = [folders.lib, *build.deps.libraries]
    if build.toolkit:
        library_folders += build.toolkit.libraries
        if _needs_missing_driver(prepared):
            stubs = cuda_stubs.link_under_loaded_names(build.toolkit.stub_folders, provisioner)
            library_folders.append(stubs)
    runtime.loader.add_folders(env, library_folders)
    return env


def _needs_missing_driver(prepared: PreparedCell) -> bool:
    """Return whether a binary is linked with NVIDIA's driver, and the host has none.

    Its tests that need no GPU could then not even start.
    """
    runtime = prepared.build.runtime
    assert runtime
    linked = {name for binary in prepared.binaries for name in binary.dependencies}
    needed = linked & cuda_stubs.DRIVER_LIBRARIES.keys()
    return bool(needed and prepared.recipe.no_gpu) and not any(
        map(runtime.loader.has_library, needed)
    )


def _describe_to_instruments(
    suite: str, prepared: PreparedCell, env: dict[str, str], context: StageContext
) -> TestedCell:
    return TestedCell(
        suite=suite,
        build=prepared.build,
        binaries=prepared.binaries,
        venv=prepared.venv,
        env=env,
        has_gpu=not prepared.recipe.no_gpu,
        provisioner=context.provisioner,
    )


def _make_crash_tools(prepared: PreparedCell, context: StageContext) -> CrashTools:
    variant = prepared.plan.variant
    return CrashTools(
        build_helper=partial(build_crash_helper, prepared.build, context.provisioner),
        addr2line=prepared.build.compilers.without_cell_changes.tools.get("addr2line"),
        reruns_tests=variant.names_crashes if variant else True,
    )


def _choose_measuring(name: str, prepared: PreparedCell, context: StageContext) -> Measuring:
    recipe = prepared.recipe
    wants_counts = recipe.wants_counts(prepared.plan.suites[name])
    return Measuring(
        can_time=recipe.can_time,
        await_quiet=context.allocation.await_quiet,
        prepare_counter=partial(prepare_counter, prepared, context) if wants_counts else None,
    )


def prepare_counter(prepared: PreparedCell, context: StageContext) -> InstructionCounter:
    """Return what counts a cell's instructions, or raise Unavailable."""
    recipe = prepared.recipe
    if recipe.no_counter:
        raise Unavailable(recipe.no_counter)
    assert recipe.counter
    try:
        return context.provisioner.compute_once(recipe.counter, recipe.counter.prepare)
    except StageError as error:
        # The benchmarks can still run, as they can offline or without a mirror.
        raise Unavailable(str(error)) from None


def _restore_files(prepared: PreparedCell) -> None:
    """Reset the cell's copy, virtualenv, temporary folder and home to undo earlier suites."""
    build = prepared.build
    assert build.runtime
    if prepared.provisioned.copy.reset_for_tests():
        prepared.python.restore()
    make_empty_folder(build.folders.tmp)
    home.create_test_home(build.folders.home, build.env)
    build.runtime.reset_home()
