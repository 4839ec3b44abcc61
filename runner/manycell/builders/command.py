"""Building with make, or with any command.

The build runs among the sources of the cell's copy, so cells share no object file.
"""

import os
import re
from pathlib import Path

from manycell.artifacts import magic
from manycell.builders import asserts, tools
from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem
from manycell.builders.environment import BuildEnvironment
from manycell.config.settings import BuildSettings
from manycell.model.failures import DiagnosedError, Failure, FailureKind
from manycell.system.keys import compute_key
from manycell.system.process import environment
from manycell.toolchains import makeflags
from manycell.toolchains.base import CELL_COMPILER_NAMES
from manycell.workspace.placing import STALE_MTIME_NS
from manycell.workspace.snapshot import FileList

_DEFAULT_COMMAND = ("make",)
_IGNORED_FLAGS_WARNING = (
    "the build does not pass {} to the compiler. Let it use CFLAGS and CXXFLAGS: a Makefile adds "
    "to them with `+=`."
)
_COMPILER_NAME = "|".join(re.escape(name) for name in CELL_COMPILER_NAMES)
# A line of the log such as `/usr/bin/s390x-linux-gnu-gcc -c a.cpp`.
_COMPILER_COMMAND = re.compile(rf"^(?:\S*[/-])?(?:{_COMPILER_NAME}) .*\.c\w*\b.*", re.MULTILINE)
# A flag without quotes, paths or the like, which the log would show just as it is.
_SIMPLE_FLAG = re.compile(r"-[\w=+-]+")


class CommandBuild(BuildSystem):
    """A build that runs `build: command`, and starts afresh whenever anything has changed."""

    def list_programs_to_fetch(
        self, settings: BuildSettings, source: FileList, host_tools: bool
    ) -> list[str]:
        command_line = " ".join(settings.command or _DEFAULT_COMMAND)
        if "make" not in command_line:
            return []
        return tools.list_missing_programs(["make"], host_tools)

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        folders = build.folders
        key = compute_key(build.key, folders.describe_git_state())
        log = steps.build_if_changed(key, lambda: self._build_afresh(steps))
        # The binaries are looked for in the saved state.
        steps.copy.save()

        ndebug_sources = []
        if _may_define_ndebug(build, log):
            ndebug_sources = [folders.source / name for name in folders.source_files]
        ignored_flags = _list_ignored_flags(build, log)
        if ignored_flags:
            steps.provisioner.warn(_IGNORED_FLAGS_WARNING.format(" ".join(ignored_flags)))
        return BuildOutput(
            files=_list_built_binaries(steps),
            ndebug_sources=ndebug_sources,
            make_variables=self.compute_make_variables(steps),
        )

    def _build_afresh(self, steps: BuildSteps) -> None:
        output_folder = _get_output_folder(steps.build)
        output_folder.mkdir()
        env = steps.build.compute_variables()
        env["MANYCELL_LIB_DIR"] = str(output_folder)
        env |= self.compute_make_variables(steps)
        self.run_commands(steps, env)

    def compute_make_variables(self, steps: BuildSteps) -> dict[str, str]:
        """Return the variables that both the build and a suite's `make` get."""
        build = steps.build
        build_env = build.compute_variables()
        tool_names = ("CC", "CXX", "FC", "AR", *build.compilers.for_build_variables)
        tool_variables = {name: build_env[name] for name in tool_names if name in build_env}

        variables = compute_target_variables(steps)
        # A Makefile's own `CC = gcc` beats the environment, but not MAKEFLAGS.
        variables |= makeflags.make_override_variable(
            tool_variables, has_nmake=build.dialect.has_nmake
        )
        variables |= build.settings.options
        return variables

    def run_commands(self, steps: BuildSteps, env: dict[str, str]) -> None:
        """Run the build's commands in the source folder."""
        source = steps.build.folders.source
        program, *arguments = steps.build.settings.command or _DEFAULT_COMMAND
        own_script = source / program
        if own_script.is_file() and os.access(own_script, os.X_OK):
            program = str(own_script)
        elif not environment.find_program(program, env["PATH"]):
            message = f"build failed: {program}: not found, or not executable"
            raise DiagnosedError(message, Failure(kind=FailureKind.MISSING_TOOL, subject=program))
        steps.run("build", [program, *arguments], env, source)


def compute_target_variables(steps: BuildSteps) -> dict[str, str]:
    """Return the variables that tell a Makefile or a script which tools and target it has."""
    build = steps.build
    system = build.platform.system
    env = build.compute_variables(leading_flags=[*build.type_flags, *system.pic_flags])
    if build.toolkit:
        architecture_flags = build.toolkit.list_architecture_flags(
            build.settings.cuda_architectures
        )
        cuda_flags = [*architecture_flags, *build.compute_flags()["CUDAFLAGS"]]
        env["CUDAFLAGS"] = environment.join_shell_words(cuda_flags)

    variables = {}
    for name, value in env.items():
        if name != "PATH" and value != build.env.get(name):
            variables[name] = value
    if build.has_foreign_triple:
        # Autoconf takes the first for --host, and zlib's configure and its like read the second.
        variables["host_alias"] = build.triple
        variables["CHOST"] = build.triple
    # The path is relative, because make cannot name a file that has a space in its path.
    variables["MANYCELL_OUT"] = os.path.relpath(_get_output_folder(build), build.folders.source)
    variables["MANYCELL_LIB_SUFFIX"] = system.library_suffix
    variables["MANYCELL_EXE_SUFFIX"] = system.exe_suffix
    variables["MANYCELL_JOBS"] = str(steps.cores)
    variables["MANYCELL_TRIPLE"] = build.triple
    return variables


def _get_output_folder(build: BuildEnvironment) -> Path:
    return build.folders.build_tree / "out"


def _list_built_binaries(steps: BuildSteps) -> list[Path]:
    """Return the libraries and programs that were built, first those in the output folder."""
    output_folder = _get_output_folder(steps.build)
    in_output_folder = []
    elsewhere = []
    for name in sorted(steps.copy.list_build_changes()):
        file = steps.build.folders.work / name
        if not _is_built_binary(file):
            continue
        if file.is_relative_to(output_folder):
            in_output_folder.append(file)
        else:
            elsewhere.append(file)
    return in_output_folder + elsewhere


def _is_built_binary(file: Path) -> bool:
    if not os.path.isfile(file) or magic.is_named_like_object(file.name):
        return False
    # A link that the build has made may lead to a binary of the user's, which has this mtime.
    if file.stat().st_mtime_ns == STALE_MTIME_NS:
        return False
    return magic.is_compiled(file)


def _may_define_ndebug(build: BuildEnvironment, log: str) -> bool:
    """Return whether any source may have been compiled with NDEBUG."""
    # The driver gives these the last word.
    matrix_flags = " ".join([*build.settings.cflags, *build.settings.cxxflags])
    if "NDEBUG" in matrix_flags:
        return asserts.defines_ndebug(matrix_flags)
    if _COMPILER_COMMAND.search(log):
        evidence = log
    else:
        # A silent build leaves only its scripts to go by, without their comments.
        evidence = re.sub("#.*", "", f"{log}\n{build.folders.source_files.script_text}")
    lines = [line for line in evidence.splitlines() if "NDEBUG" in line]
    if lines:
        return any(asserts.defines_ndebug(line) for line in lines)
    given_flags = [*build.type_flags, *build.compute_flags()["CFLAGS"]]
    return asserts.defines_ndebug(" ".join(given_flags))


def _list_ignored_flags(build: BuildEnvironment, log: str) -> list[str]:
    """Return the settings' and the axes' flags, if the log's compiler commands have none."""
    commands = " ".join(_COMPILER_COMMAND.findall(log))
    # Where a host can run the driver, that adds the flags.
    if not commands or build.compilers.toolset:
        return []
    flags = [*build.axis_flags, *build.settings.cflags, *build.settings.cxxflags]
    simple_flags = [flag for flag in dict.fromkeys(flags) if _SIMPLE_FLAG.fullmatch(flag)]
    if any(flag in commands for flag in simple_flags):
        return []
    return simple_flags
