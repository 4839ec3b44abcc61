"""Make, or any script. It builds in a copy of the project, so that cells share no object file."""

import os
import re
from pathlib import Path

from manycell.artifacts import magic
from manycell.builders import asserts, tools
from manycell.builders.base import BuildOutput, BuildSteps, BuildSystem
from manycell.builders.environment import BuildEnvironment
from manycell.config.settings import BuildSettings
from manycell.model.failures import DiagnosedError, Failure, Kind
from manycell.system.keys import compute_key
from manycell.system.process import environment
from manycell.toolchains import makeflags
from manycell.toolchains.base import PROGRAMS
from manycell.workspace.placing import STALE_MTIME_NS
from manycell.workspace.snapshot import FileList

_IGNORED = (
    "the build does not pass {} to the compiler. Let it use CFLAGS and CXXFLAGS: a Makefile adds "
    "to them with `+=`."
)
_COMPILING = re.compile(
    rf"^(?:\S*[/-])?(?:{'|'.join(map(re.escape, PROGRAMS))}) .*\.c\w*\b.*", re.MULTILINE
)


class Command(BuildSystem):
    def programs(self, settings: BuildSettings, source: FileList, host_tools: bool) -> list[str]:
        return (
            tools.lacking(["make"], host_tools)
            if "make" in " ".join(settings.command or ["make"])
            else []
        )

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        folders = build.folders
        log = steps.once(
            compute_key(build.key, folders.describe_git_state()), lambda: self._start(steps)
        )
        steps.copy.save()
        made = (folders.work / name for name in sorted(steps.copy.list_build_changes()))
        found = list(filter(_was_built, made))
        found.sort(key=lambda file: not file.is_relative_to(folders.build_tree / "out"))
        # A silent build leaves only its scripts to go by.
        scripts = folders.source_files.script_text
        commands = log if _COMPILING.search(log) else re.sub("#.*", "", f"{log}\n{scripts}")
        lines = [line for line in commands.splitlines() if "NDEBUG" in line]
        lines = lines or [" ".join([*build.type_flags, *build.flags()["CFLAGS"]])]
        silenced = []
        if any(map(asserts.are_off, lines)):
            silenced = [folders.source / name for name in folders.source_files]
        if flags := _ignored_flags(build, log):
            steps.provisioner.warn(_IGNORED.format(" ".join(flags)))
        variables = self.variables(build, steps.cores, folders.source)
        return BuildOutput(found, with_ndebug=silenced, make_variables=variables)

    def variables(self, build: BuildEnvironment, cores: int, cwd: Path) -> dict[str, str]:
        env = for_make(build, cores, cwd)
        # A Makefile's own `CC = gcc` beats the environment, but not MAKEFLAGS.
        names = ("CC", "CXX", "FC", "AR", *build.compilers.for_build)
        whole = build.variables()
        forced = {name: whole[name] for name in names if name in whole}
        return (
            env
            | makeflags.forcing(forced, has_nmake=build.dialect.has_nmake)
            | build.settings.options
        )

    def _start(self, steps: BuildSteps) -> None:
        build = steps.build
        source = steps.build.folders.source
        out = build.folders.build_tree / "out"
        out.mkdir()
        own = self.variables(build, steps.cores, source)
        self.make(steps, source, build.variables() | {"MANYCELL_LIB_DIR": str(out)} | own)

    def make(self, steps: BuildSteps, cwd: Path, env: dict[str, str]) -> None:
        program, *arguments = steps.build.settings.command or ["make"]
        if (cwd / program).is_file() and os.access(cwd / program, os.X_OK):
            program = str(cwd / program)
        elif not environment.find_program(program, env["PATH"]):
            message = f"building failed: {program}: not found, or not executable"
            raise DiagnosedError(message, Failure(Kind.MISSING_TOOL, program))
        steps.run("building", [program, *arguments], env, cwd)


def for_make(build: BuildEnvironment, cores: int, cwd: Path) -> dict[str, str]:
    """Those that tell a build what to make."""
    env = build.variables(first=[*build.type_flags, *build.platform.system.pic_flags])
    if build.toolkit:
        targets = build.toolkit.architecture_flags(build.settings.cuda_architectures)
        env["CUDAFLAGS"] = environment.join_shell_words([*targets, *build.flags()["CUDAFLAGS"]])
    # Autoconf takes the first for --host, and zlib's configure and its like read the second.
    triples = dict.fromkeys(("host_alias", "CHOST") if build.other_triple else (), build.triple)
    return {
        **{name: env[name] for name in env if name != "PATH" and env[name] != build.env.get(name)},
        **triples,
        # Relative, because make cannot name a file that has a space in its path.
        "MANYCELL_OUT": os.path.relpath(build.folders.build_tree / "out", cwd),
        "MANYCELL_LIB_SUFFIX": build.platform.system.library_suffix,
        "MANYCELL_EXE_SUFFIX": build.platform.system.exe_suffix,
        "MANYCELL_JOBS": str(cores),
        "MANYCELL_TRIPLE": build.triple,
    }


def _ignored_flags(build: BuildEnvironment, log: str) -> list[str]:
    """The file's and the axes' flags, if the log shows compilers at work and none of them."""
    settings = build.settings
    commands = " ".join(_COMPILING.findall(log))
    flags = [*build.axis_flags, *settings.cflags, *settings.cxxflags]
    plain = [flag for flag in dict.fromkeys(flags) if re.fullmatch(r"-[\w=+-]+", flag)]
    return plain if commands and not any(flag in commands for flag in plain) else []


def _was_built(file: Path) -> bool:
    """A link that the build has made may lead to a binary of the user's."""
    if not os.path.isfile(file) or magic.is_named_like_object(file.name):
        return False
    return file.stat().st_mtime_ns != STALE_MTIME_NS and magic.is_compiled(file)
