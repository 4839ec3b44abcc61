"""Make, or any script. It builds in a copy of the project, so that cells share no object file."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from manycell.build import asserts
from manycell.build.base import BuildOutput, BuildSteps, BuildSystem
from manycell.build.environment import BuildEnvironment
from manycell.build.source_paths import SourcePaths
from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.failures import Failure, Kind
from manycell.system.files import digest, survey
from manycell.system.process import environment


class Command(BuildSystem):
    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        folders, exclude = build.folders, build.settings.exclude
        steps = replace(steps, sources=(sources := SourcePaths(folders, folders.tree / "src")))
        key = digest(build.key, trees.stamp(folders.to_copy, exclude))
        log = steps.once(key, lambda: self._make(build, steps, sources))
        names = sorted(survey(folders.tree), key=lambda name: (not name.startswith("out/"), name))
        found = [folders.tree / name for name in names if _was_built(folders.tree / name)]
        lines = [line for line in log.splitlines() if "NDEBUG" in line]
        lines = lines or [" ".join([*build.type_flags, *build.flags()["CFLAGS"]])]
        silenced = list(trees.walk(folders.source)) if any(map(asserts.are_off, lines)) else []
        return BuildOutput(found, sources=sources, with_ndebug=silenced)

    def _make(self, build: BuildEnvironment, steps: BuildSteps, sources: SourcePaths) -> None:
        trees.mirror(build.folders.to_copy, sources.copy, build.settings.exclude)
        (out := build.folders.tree / "out").mkdir()
        cwd = sources.source
        env = build.variables(first=[*build.type_flags, *build.platform.system.pic_flags])
        if build.toolkit:
            targets = build.toolkit.architecture_flags(build.settings.cuda_architectures)
            env["CUDAFLAGS"] = environment.join([*targets, *build.flags()["CUDAFLAGS"]])
        # A Makefile's own `CC = gcc` beats the environment, but not MAKEFLAGS.
        names = [
            name for name in ("CC", "CXX", "FC", "AR", *build.compilers.for_build) if name in env
        ]
        forced = [f"{name}={env[name]}".replace(" ", "\\ ") for name in names]
        env |= {
            "MAKEFLAGS": " ".join(["--", *forced]),
            # Relative, because make cannot name a file that has a space in its path.
            "MANYCELL_OUT": os.path.relpath(out, cwd),
            "MANYCELL_LIB_DIR": str(out),
            "MANYCELL_LIB_SUFFIX": build.platform.system.library_suffix,
            "MANYCELL_EXE_SUFFIX": build.platform.system.exe_suffix,
            "MANYCELL_JOBS": str(steps.cores),
        } | build.settings.options
        program, *arguments = build.settings.command or ["make"]
        if (cwd / program).is_file() and os.access(cwd / program, os.X_OK):
            program = str(cwd / program)
        elif not shutil.which(program, path=env["PATH"]):
            message = f"building failed: {program}: not found, or not executable"
            raise StageError(message, failure=Failure(Kind.MISSING_TOOL, program))
        steps.run("building", [program, *arguments], env, cwd)


def _was_built(file: Path) -> bool:
    """The copy's own binaries have the time stamp 1."""
    if not os.path.isfile(file) or file.suffix in (".o", ".obj") or file.stat().st_mtime <= 1:
        return False
    return trees.is_compiled(file)
