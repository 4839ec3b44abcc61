"""Make, or any script. It builds in a copy of the project, so that cells share no object file."""

import os
import shutil
from pathlib import Path

from manycell.build.job import Built, Job, join
from manycell.provision.bundle import Bundle
from manycell.system import trees
from manycell.system.errors import StageError
from manycell.system.files import digest, ensure_folder


class Command:
    def bundles(self) -> list[Bundle]:
        return []

    def build(self, job: Job) -> Built:
        top = job.root if job.source.is_relative_to(job.root) else job.source
        ensure_folder(job.tree, digest(job.key, trees.stamp(top)), lambda _: self._run(job, top))
        found = [file for file in sorted(job.tree.rglob("*")) if _was_built(file)]
        return Built(sorted(found, key=lambda file: not file.is_relative_to(job.tree / "out")))

    def _run(self, job: Job, top: Path) -> None:
        trees.mirror(top, job.tree / "src")
        (out := job.tree / "out").mkdir()
        cwd = job.tree / "src" / job.source.relative_to(top)
        pic = ["-fPIC"] if job.platform.os != "windows" else []
        env = job.variables(type_flags=[*job.type_flags, *pic])
        if job.toolkit:
            targets = job.toolkit.architecture_flags(job.settings.cuda_architectures)
            env["CUDAFLAGS"] = join([*targets, *job.flags()["CUDAFLAGS"]])
        # A Makefile's own `CC = gcc` beats the environment, but not MAKEFLAGS.
        forced = [f"{name}={env[name]}" for name in ("CC", "CXX", "FC", "AR") if name in env]
        env |= {
            "MAKEFLAGS": " ".join(["--", *forced]),
            # Relative, because make cannot name a file that has a space in its path.
            "MANYCELL_OUT": os.path.relpath(out, cwd),
            "MANYCELL_LIB_DIR": str(out),
            "MANYCELL_LIB_SUFFIX": job.platform.system.library_suffix,
            "MANYCELL_EXE_SUFFIX": job.platform.system.exe_suffix,
            "MANYCELL_JOBS": str(job.cores),
        } | job.settings.options
        program, *arguments = job.settings.command or ["make"]
        if (cwd / program).is_file() and os.access(cwd / program, os.X_OK):
            program = str(cwd / program)
        elif not shutil.which(program, path=env["PATH"]):
            raise StageError(f"building failed: {program}: not found, or not executable")
        job.step("building", [program, *arguments], env, cwd)


def _was_built(file: Path) -> bool:
    """The copy's own binaries have the time stamp 1."""
    if not file.is_file() or file.suffix in (".o", ".obj") or file.stat().st_mtime <= 1:
        return False
    return trees.is_compiled(file)
