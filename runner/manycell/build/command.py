"""Make, or any script. It builds in a copy of the project, so that cells share no object file."""

import os
import re
import shutil
from pathlib import Path

from msgspec.structs import replace

from manycell.build import asserts, tools
from manycell.build.base import BuildOutput, BuildSteps, BuildSystem, MakeContext
from manycell.build.environment import BuildEnvironment
from manycell.build.source_paths import SourcePaths
from manycell.config.settings import Build
from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.failures import Failure, Kind
from manycell.system.files import survey
from manycell.system.keys import digest
from manycell.system.patterns import lazy
from manycell.system.process import environment
from manycell.toolchains import makeflags
from manycell.toolchains.base import PROGRAMS

_IGNORED = (
    "the build does not pass {} to the compiler. Let it use CFLAGS and CXXFLAGS: a Makefile adds "
    "to them with `+=`."
)
_COMPILING = lazy(
    rf"^(?:\S*[/-])?(?:{'|'.join(map(re.escape, PROGRAMS))}) .*\.c\w*\b.*", re.MULTILINE
)


class Command(BuildSystem):
    def programs(self, settings: Build, source: Path, host_tools: bool) -> list[str]:
        return (
            tools.lacking(["make"], host_tools)
            if "make" in " ".join(settings.command or ["make"])
            else []
        )

    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        folders, exclude = build.folders, build.settings.exclude
        steps = replace(steps, sources=(sources := SourcePaths(folders, folders.tree / "src")))
        key = digest(build.key, trees.stamp(folders.to_copy, exclude))
        log = steps.once(key, lambda: self._start(build, steps, sources))
        names = sorted(survey(folders.tree), key=lambda name: (not name.startswith("out/"), name))
        found = [folders.tree / name for name in names if _was_built(folders.tree / name)]
        # A silent build leaves only its scripts to go by.
        scripts = (entry.text for entry in trees.entries(folders.source) if entry.is_script)
        commands = log if _COMPILING.search(log) else re.sub("#.*", "", "\n".join([log, *scripts]))
        lines = [line for line in commands.splitlines() if "NDEBUG" in line]
        lines = lines or [" ".join([*build.type_flags, *build.flags()["CFLAGS"]])]
        silenced = list(trees.walk(folders.source)) if any(map(asserts.are_off, lines)) else []
        if flags := _ignored_flags(build, log):
            steps.provisioner.warn(_IGNORED.format(" ".join(flags)))
        top = sources.copy if folders.to_copy == folders.root else None
        context = MakeContext(top, sources.source, self.variables(build, steps.cores, sources.copy))
        return BuildOutput(found, sources=sources, with_ndebug=silenced, for_make=context)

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

    def _start(self, build: BuildEnvironment, steps: BuildSteps, sources: SourcePaths) -> None:
        trees.mirror(build.folders.to_copy, sources.copy, build.settings.exclude)
        (out := build.folders.tree / "out").mkdir()
        own = self.variables(build, steps.cores, sources.source)
        self.make(steps, sources.source, build.variables() | {"MANYCELL_LIB_DIR": str(out)} | own)

    def make(self, steps: BuildSteps, cwd: Path, env: dict[str, str]) -> None:
        program, *arguments = steps.build.settings.command or ["make"]
        if (cwd / program).is_file() and os.access(cwd / program, os.X_OK):
            program = str(cwd / program)
        elif not shutil.which(program, path=env["PATH"]):
            message = f"building failed: {program}: not found, or not executable"
            raise StageError(message, failure=Failure(Kind.MISSING_TOOL, program))
        steps.run("building", [program, *arguments], env, cwd)


def for_make(build: BuildEnvironment, cores: int, cwd: Path) -> dict[str, str]:
    """Those that tell a build what to make."""
    env = build.variables(first=[*build.type_flags, *build.platform.system.pic_flags])
    if build.toolkit:
        targets = build.toolkit.architecture_flags(build.settings.cuda_architectures)
        env["CUDAFLAGS"] = environment.join([*targets, *build.flags()["CUDAFLAGS"]])
    # Autoconf takes the first for --host, and zlib's configure and its like read the second.
    triples = dict.fromkeys(("host_alias", "CHOST") if build.other_triple else (), build.triple)
    return {
        **{name: env[name] for name in env if name != "PATH" and env[name] != build.env.get(name)},
        **triples,
        # Relative, because make cannot name a file that has a space in its path.
        "MANYCELL_OUT": os.path.relpath(build.folders.tree / "out", cwd),
        "MANYCELL_LIB_SUFFIX": build.platform.system.library_suffix,
        "MANYCELL_EXE_SUFFIX": build.platform.system.exe_suffix,
        "MANYCELL_JOBS": str(cores),
        "MANYCELL_TRIPLE": build.triple,
    }


def _ignored_flags(build: BuildEnvironment, log: str) -> list[str]:
    """The file's and the axes' flags, if the log shows compilers at work and none of them."""
    settings, commands = build.settings, " ".join(_COMPILING.findall(log))
    flags = [*build.axis_flags, *settings.cflags, *settings.cxxflags]
    plain = [flag for flag in dict.fromkeys(flags) if re.fullmatch(r"-[\w=+-]+", flag)]
    return plain if commands and not any(flag in commands for flag in plain) else []


def _was_built(file: Path) -> bool:
    """The copy's own binaries have the time stamp 1."""
    if not os.path.isfile(file) or file.suffix in (".o", ".obj") or file.stat().st_mtime <= 1:
        return False
    return trees.is_compiled(file)
