"""Make, or any script. It builds in a copy of the project, so that cells share no object file."""

import os
import shutil
from pathlib import Path

from manycell.build.base import BuildOutput, BuildSteps, BuildSystem
from manycell.build.environment import BuildEnvironment
from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.failures import Failure, Kind
from manycell.system.files import digest, ensure_folder
from manycell.system.process import environment


class Command(BuildSystem):
    def run(self, build: BuildEnvironment, steps: BuildSteps) -> BuildOutput:
        tree, key = build.folders.tree, digest(build.key, trees.stamp(build.folders.to_copy))
        ensure_folder(tree, key, lambda _: self._make(build, steps))
        found = [file for file in sorted(tree.rglob("*")) if _was_built(file)]
        return BuildOutput(sorted(found, key=lambda file: not file.is_relative_to(tree / "out")))

    def _make(self, build: BuildEnvironment, steps: BuildSteps) -> None:
        folders = build.folders
        trees.mirror(folders.to_copy, folders.tree / "src")
        (out := folders.tree / "out").mkdir()
        cwd = folders.tree / "src" / folders.source.relative_to(folders.to_copy)
        env = build.variables(first=[*build.type_flags, *build.platform.system.pic_flags])
        if build.toolkit:
            targets = build.toolkit.architecture_flags(build.settings.cuda_architectures)
            env["CUDAFLAGS"] = environment.join([*targets, *build.flags()["CUDAFLAGS"]])
        # A Makefile's own `CC = gcc` beats the environment, but not MAKEFLAGS.
        forced = [f"{name}={env[name]}" for name in ("CC", "CXX", "FC", "AR") if name in env]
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
    if not file.is_file() or file.suffix in (".o", ".obj") or file.stat().st_mtime <= 1:
        return False
    return trees.is_compiled(file)
