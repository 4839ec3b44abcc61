"""The first stage: fetching a cell's tools, setting its variables, and measuring its facts."""

from pathlib import Path

from msgspec.structs import replace

from manycell.axes import combine_contributions
from manycell.builders import asserts
from manycell.builders.base import BuildSteps
from manycell.builders.environment import BuildEnvironment
from manycell.driver.log import LOG_NAME
from manycell.driver.orders import Additions
from manycell.host import machine
from manycell.instruments.base import Preparation, ProvisionedTools
from manycell.model import events
from manycell.model.results import MISSING_GPU_ROLE, Fact
from manycell.pipeline import cell_driver, releases
from manycell.pipeline.plan import Plan, get_work_root
from manycell.pipeline.products import Provisioned
from manycell.pipeline.recipe import Recipe, make_recipe
from manycell.pipeline.stages import StageContext, StageResult
from manycell.pipeline.variables import make_variables
from manycell.provision import native_deps
from manycell.provision.native_deps import SearchPaths
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.base import PreparedRuntime, Runtime
from manycell.system.errors import Unavailable
from manycell.system.files import make_empty_folder, remove_path
from manycell.system.process import Argv
from manycell.toolchains import dialects, facts, for_build
from manycell.toolchains.base import Compilers
from manycell.toolchains.clang_cl.flags import check_cl_flags
from manycell.toolchains.cuda import Toolkit
from manycell.toolchains.nvcc_flags import spell_nvcc_flags
from manycell.workspace.copy import CellCopy
from manycell.workspace.shared_data import SharedDataStore


def provision_tools(plan: Plan, context: StageContext) -> StageResult[Provisioned]:
    """Fetch and set up all that a cell's build needs, and report what the cell turns out to be."""
    provisioner = context.provisioner
    plan = releases.settle_and_warn(plan, provisioner)
    recipe = make_recipe(plan)
    _reset_folder(plan)
    for bundle in recipe.to_build:
        provisioner.fetch_bundle(bundle)
    compilers = _prepare_compilers(recipe, provisioner)
    toolkit = recipe.cuda.prepare(provisioner) if recipe.cuda else None
    prepared_runtime, shortfall = _prepare_runtime(recipe, provisioner, compilers)

    runtime = prepared_runtime.runtime if prepared_runtime else None
    system_folders = runtime.loader.system_folders if runtime else ()
    deps = native_deps.fetch_native_deps(
        recipe.native_deps, plan.cell.platform, system_folders, provisioner
    )
    preparations = []
    if runtime:
        native_deps.check_glibc_fits(deps, runtime.libc, plan.cell)
        preparations = _prepare_instruments(recipe, compilers, runtime, toolkit, deps, provisioner)
        runtime = _adjust_runtime(runtime, preparations, plan)
    for prepared in preparations:
        toolkit = prepared.toolkit or toolkit
    additions = _list_additions(runtime, preparations, deps, plan)
    if toolkit and toolkit.stub_folders:
        additions.append(cell_driver.make_additions_for_stubs(toolkit, provisioner))
    if toolkit and toolkit.stubs_prefix:
        # This has nvml.h.
        deps = replace(deps, includes=(*deps.includes, toolkit.stubs_prefix / "include"))
    nvcc_flags = spell_nvcc_flags(plan.settings.build, provisioner) if toolkit else ""
    if nvcc_flags:
        additions.append(cell_driver.make_additions_for_nvcc(nvcc_flags, plan))
    compilers = cell_driver.install_driver(
        compilers, runtime, additions, toolkit, plan, provisioner
    )

    variables = make_variables(recipe, compilers, toolkit, prepared_runtime, shortfall, provisioner)
    build = BuildEnvironment(
        settings=plan.settings.build,
        platform=plan.cell.platform,
        folders=plan.folders,
        compilers=compilers,
        dialect=dialects.get_dialect(plan.cell),
        toolkit=toolkit,
        runtime=runtime,
        deps=deps,
        env=variables.whole,
        chosen_env=variables.chosen,
        axis_flags=combine_contributions(plan.cell).flags,
        spelt_nvcc_flags=nvcc_flags,
        host_nvcc_folders=variables.other_nvccs,
        driver_python=variables.script_python,
    )
    copy = _open_copy(recipe, provisioner)
    context.emit(
        _describe_cell(recipe, BuildSteps(build, provisioner, copy), prepared_runtime, preparations)
    )
    return StageResult(
        Provisioned(
            recipe=recipe, copy=copy, build=build, plain_env=variables.plain, shortfall=shortfall
        )
    )


def _reset_folder(plan: Plan) -> None:
    if plan.options.recreate_before:
        remove_path(plan.work)
    make_empty_folder(plan.folders.tmp)
    # Keep a variant's log: `manycell explain` reuses one build, and reads later what it compiled.
    if not plan.variant:
        remove_path(plan.work / LOG_NAME)


def _prepare_compilers(recipe: Recipe, provisioner: Provisioner) -> Compilers:
    """Return the cell's compilers, with those for the programs that the build itself runs."""
    compilers = provisioner.compute_once(recipe.toolchain, recipe.toolchain.prepare)
    if recipe.plan.cell.platform == machine.detect_host():
        for_host = compilers
    elif recipe.host_toolchain:
        for_host = provisioner.compute_once(recipe.host_toolchain, recipe.host_toolchain.prepare)
    else:
        return compilers
    for_host = for_host.with_fixed_paths(recipe.plan.work, provisioner)
    return for_build.add_for_build_variables(compilers, for_host)


def _prepare_runtime(
    recipe: Recipe, provisioner: Provisioner, compilers: Compilers
) -> tuple[PreparedRuntime | None, str]:
    """Return the cell's runtime, if any, and why the runtime or the Python is missing, if one is.

    A tool that cannot be had for this host only limits the tests, unless the build needs Python.
    """
    runtime = None
    try:
        if recipe.runtime:
            runtime = recipe.runtime.prepare(provisioner, recipe.plan.work, compilers)
        for bundle in recipe.for_python:
            provisioner.fetch_bundle(bundle)
    except Unavailable as error:
        if recipe.system.needs_python:
            raise
        return runtime, str(error)
    return runtime, recipe.shortfall


def _prepare_instruments(
    recipe: Recipe,
    compilers: Compilers,
    runtime: Runtime,
    toolkit: Toolkit | None,
    deps: SearchPaths,
    provisioner: Provisioner,
) -> list[Preparation]:
    assert recipe.runtime
    tools = ProvisionedTools(
        cell=recipe.plan.cell,
        folders=recipe.plan.folders,
        compilers=compilers,
        runtime=runtime,
        toolkit=toolkit,
        library_folders=deps.libraries,
        is_emulated=recipe.runtime.is_emulated,
        provisioner=provisioner,
    )
    return [instrument.prepare(tools) for instrument in recipe.instruments]


def _isolates_libraries(runtime: Runtime, preparations: list[Preparation]) -> bool:
    """Return whether the host's programs could not run with the libraries that the cell builds."""
    return bool(runtime.libc) or any(prepared.isolates_libraries for prepared in preparations)


def _adjust_runtime(runtime: Runtime, preparations: list[Preparation], plan: Plan) -> Runtime:
    if any(prepared.needs_fixed_layout for prepared in preparations):
        runtime = replace(runtime, view=runtime.view._replace(has_fixed_layout=True))
    if _isolates_libraries(runtime, preparations) and not runtime.emulator:
        runtime = replace(runtime, loader=replace(runtime.loader, private_folder=plan.folders.lib))
    return runtime


def _list_additions(
    runtime: Runtime | None, preparations: list[Preparation], deps: SearchPaths, plan: Plan
) -> list[Additions]:
    additions = [prepared.additions for prepared in preparations if prepared.additions]
    if runtime and _isolates_libraries(runtime, preparations):
        # `lib` may be left out of LD_LIBRARY_PATH, so the binaries get it as a run path.
        additions.append(Additions(run_paths=(str(plan.folders.lib),)))
    if deps.libraries and not plan.cell.platform.system.needs_libraries_side_by_side:
        additions.append(cell_driver.make_additions_for_deps(deps, runtime, plan.cell.platform))
    return additions


def _open_copy(recipe: Recipe, provisioner: Provisioner) -> CellCopy:
    plan = recipe.plan
    data_folder = Path(plan.data_folder or get_work_root(plan.matrix_folder) / "data")
    return CellCopy(
        plan.folders,
        SharedDataStore(data_folder, provisioner.launcher.stop),
        keeps_times=recipe.system.keeps_times,
        shares_data=plan.shares_data,
    )


def _describe_cell(
    recipe: Recipe,
    steps: BuildSteps,
    runtime: PreparedRuntime | None,
    preparations: list[Preparation],
) -> events.CellInfoUpdated:
    """Return the facts, the tools and the flags that the results are to show for the cell."""
    build = steps.build
    measured = _measure_facts(recipe, steps)
    tools = {
        "compiler": f"{measured['compiler']} ({build.compilers.origin})",
        "build system": str(build.settings.system),
    }
    if build.compilers.sdk_origin:
        tools["headers and libraries"] = build.compilers.sdk_origin
    if build.toolkit:
        measured["cuda"] = build.toolkit.version
        tools["cuda"] = f"{build.toolkit.version} ({build.toolkit.origin})"
    if recipe.device_shortfall:
        tools[MISSING_GPU_ROLE] = recipe.device_shortfall
    runtime_name = None
    if recipe.runtime and runtime:
        runtime_name = recipe.runtime_name
        if runtime.emulator_origin:
            tools["emulator"] = runtime.emulator_origin
        if runtime.ucrt_origin and measured["c_runtime"] == "ucrt":
            measured["c_runtime"] = f"ucrt ({runtime.ucrt_origin})"
        if recipe.runtime.start_description:
            tools["programs start through"] = recipe.runtime.start_description
    tools |= releases.describe_used_releases(recipe, steps.provisioner)
    for prepared in preparations:
        tools |= prepared.tools
    return events.CellInfoUpdated(
        recipe.plan.id,
        runtime=runtime_name,
        machine=machine.describe_machine(),
        asserts=not asserts.defines_ndebug(
            " ".join([*build.type_flags, *build.list_effective_cflags()])
        ),
        flags=_list_flags(recipe, build),
        facts=measured,
        tools=tools,
    )


def _measure_facts(recipe: Recipe, steps: BuildSteps) -> dict[str, Fact]:
    """Return what the compiler really produces, and refuse a cell that is not what its id says."""
    build = steps.build

    def compile_in(command: Argv, folder: Path) -> None:
        output = dialects.expand_flag_template(
            build.dialect.object_file_template, facts.PROBE_OBJECT
        )
        steps.run("trying the compiler", [*command, *output], build.compute_variables(), folder)

    compilers = build.compilers.without_cell_changes
    measured = facts.measure_facts(
        compilers, build.list_effective_cflags(), steps.provisioner, compile_in
    )
    facts.check_facts(measured, recipe.plan.cell)
    if compilers.stands_in_for_cl:
        settings = build.settings
        compile_flags = [*settings.cflags, *settings.cxxflags]
        check_cl_flags(
            compilers,
            compile_flags,
            settings.ldflags,
            steps.provisioner.launcher,
            build.folders.work,
        )
    return measured


def _list_flags(recipe: Recipe, build: BuildEnvironment) -> list[str]:
    settings = build.settings
    return [
        *build.type_flags,
        *build.assert_flags,
        *build.axis_flags,
        *settings.cflags,
        *settings.cxxflags,
        *settings.fflags,
        *settings.cudaflags,
        *settings.ldflags,
        *combine_contributions(recipe.plan.cell).forced_flags,
    ]
