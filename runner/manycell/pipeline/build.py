"""The second stage: building the cell's copy of the project."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from manycell.artifacts import elf
from manycell.artifacts.headers import is_binary_for
from manycell.builders import asserts, warnings
from manycell.builders.base import BuildOutput, BuildSteps
from manycell.builders.environment import BuildEnvironment
from manycell.diagnosis.clang_cl import find_lack_of_substitute_sdk
from manycell.host import machine
from manycell.model import events
from manycell.model.results import CompilerWarning
from manycell.pipeline.install import open_virtualenvs
from manycell.pipeline.products import Provisioned
from manycell.pipeline.secrets import make_masker
from manycell.pipeline.stages import StageContext, StageResult
from manycell.suites import kinds
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import link_or_copy, make_empty_folder
from manycell.system.process.output import has_gap
from manycell.system.words import abbreviate_list
from manycell.toolchains import for_build
from manycell.workspace import suspects
from manycell.workspace.source_finder import SourceFinder

MOST_WARNINGS = 1000
_BUILD_SYSTEMS_OWN_TESTS = ("ctest", "meson", "make")
_NO_ASSERTS = (
    "NDEBUG is defined, so `assert` checks nothing in {}. Set `build: {{asserts: true}}`, and take "
    "-DNDEBUG out of any flags of your own."
)


def build_project(provisioned: Provisioned, context: StageContext) -> StageResult[BuildOutput]:
    """Bring the cell's copy up to date, build it, and gather the binaries in one folder."""
    build_env = provisioned.build
    copy = provisioned.copy
    if build_env.toolkit:
        build_env.toolkit.check_architectures(build_env.settings.cuda_architectures)
    steps = _make_steps(provisioned, context)
    copy.update()
    with copy.watch_shared_data():
        try:
            output = _run_build_system(provisioned, steps)
        except StageError as error:
            _check_substitute_sdk(build_env, error)
            for instrument in provisioned.recipe.instruments:
                instrument.check_failed_build()
            raise
        finally:
            # Also after a failure, so that the next run keeps what did compile.
            copy.save()
            compiler_warnings = _report_compiler_warnings(provisioned, context)
    _warn_of_disabled_asserts(provisioned, output, context)
    for warning in suspects.list_leftover_warnings(build_env.folders, output.files):
        context.provisioner.warn(warning)
    warned_files = sorted({warning.file for warning in compiler_warnings})
    return StageResult(replace(output, warned_files=warned_files))


def _check_substitute_sdk(build_env: BuildEnvironment, error: StageError) -> None:
    """Raise Unavailable if a build has failed for what only Microsoft's SDK has."""
    if not build_env.compilers.has_substitute_sdk:
        return
    own_file_names = build_env.folders.snapshot.names_by_base_name
    lacking = find_lack_of_substitute_sdk(error.output, own_file_names)
    if lacking:
        raise Unavailable(
            f"manycell's headers and libraries for clang-cl lack {lacking}, which Microsoft's "
            "have; set `windows_sdk`, or run the cell on Windows"
        )


def _make_steps(provisioned: Provisioned, context: StageContext) -> BuildSteps:
    suites = provisioned.plan.settings.suites.values()
    needs_python = provisioned.recipe.system.needs_python
    return BuildSteps(
        provisioned.build,
        context.provisioner,
        provisioned.copy,
        cores=context.allocation.cores,
        virtualenvs=open_virtualenvs(provisioned, context) if needs_python else None,
        with_tests=any(
            suite.enabled and suite.kind in _BUILD_SYSTEMS_OWN_TESTS for suite in suites
        ),
    )


def _run_build_system(provisioned: Provisioned, steps: BuildSteps) -> BuildOutput:
    build_env = provisioned.build
    output = provisioned.recipe.system.run(build_env, steps)
    output = replace(output, files=_drop_generators(output.files, build_env))
    if build_env.runtime:
        build_env.runtime.adapt_programs(output.files)
    suspects.drop_leftover_libraries(build_env.folders, output.files)
    gather_binaries(output.files, build_env.folders.lib)
    return output


def _drop_generators(files: list[Path], build_env: BuildEnvironment) -> list[Path]:
    """Return the binaries without the host programs, such as code generators, of a cross build."""
    if not build_env.is_foreign:
        return files
    for_host = [file for file in files if is_binary_for(file, machine.detect_host())]
    if not for_host or len(for_host) == len(files):
        return files
    # If the project asks for no host compiler, host binaries are a mistake. Keep them, so that the
    # stage `inspect` reports it.
    if not for_build.asks_for_host_compiler(build_env.folders.source_files):
        return files
    generators = [file for file in for_host if elf.read_interpreter(file) is not None]
    return [file for file in files if file not in generators]


def gather_binaries(files: Iterable[Path], lib: Path) -> None:
    """Put the binaries into the folder `lib`, and recreate their links, such as libx.so.1."""
    make_empty_folder(lib)
    for file in files:
        real = file.resolve()
        if not (lib / real.name).exists():
            link_or_copy(real, lib / real.name)
        stem = file.name.partition(".")[0]
        for name in os.listdir(file.parent):
            alias = file.parent / name
            is_alias = name.startswith(stem) and alias.is_symlink() and alias.resolve() == real
            if is_alias and not (lib / name).exists():
                (lib / name).symlink_to(real.name)


def _report_compiler_warnings(
    provisioned: Provisioned, context: StageContext
) -> list[CompilerWarning]:
    """Emit and return the warnings in the stage's log, which has those of up-to-date files too."""
    plan = provisioned.plan
    log = context.provisioner.launcher.log.get_text()
    # Masked first: a message that is cut short could end in a part of a secret.
    masked_log = make_masker([plan]).mask_text(log)
    found = warnings.find_compiler_warnings(masked_log, SourceFinder(plan.folders).find)
    may_have_more = len(found) > MOST_WARNINGS or has_gap(log)
    kept = found[:MOST_WARNINGS]
    if kept or may_have_more:
        context.emit(events.CellInfoUpdated(plan.id, warnings=kept, more_warnings=may_have_more))
    return kept


def _warn_of_disabled_asserts(
    provisioned: Provisioned, output: BuildOutput, context: StageContext
) -> None:
    plan = provisioned.plan
    names = asserts.find_tests_using_assert(
        output.ndebug_sources,
        output.compiler_inputs or output.ndebug_sources,
        plan.folders.project,
        any_program=kinds.has_native_tests(plan.settings),
    )
    if names:
        context.provisioner.warn(_NO_ASSERTS.format(abbreviate_list(names, 3)))
