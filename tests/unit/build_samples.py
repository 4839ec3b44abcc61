"""Build environments that need no real compiler, and the recorded output of real tools."""

import os
from pathlib import Path

from msgspec.structs import replace
from samples import LINUX, plan_in, updated_copy, write

from manycell.builders.base import BuildSteps
from manycell.builders.environment import BuildEnvironment
from manycell.pipeline.plan import Plan
from manycell.provision.native_deps import SearchPaths
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.runtimes.base import Runtime
from manycell.runtimes.loader import Loader
from manycell.system.process import Launcher
from manycell.toolchains import dialects
from manycell.toolchains.base import Compilers
from manycell.toolchains.cuda import Toolkit

RECORDED = Path(__file__).parent / "builders/recorded"
TOOLKIT = Toolkit(Path("/cuda/bin/nvcc"), "12.9.86", "host")
DEPS = SearchPaths((Path("/deps"),), (Path("/deps/include"),), (Path("/deps/lib"),))
EMULATOR = Path("/tools/emulate")


def read_recording(name: str) -> str:
    return (RECORDED / f"{name}.txt").read_text(encoding="utf-8")


def build_in(folder: Path, matrix="{}", files=()) -> BuildEnvironment:
    """Return the environment of a project's first cell. A foreign cell has an emulator."""
    return _describe_build(plan_in(write(folder, dict(files)), matrix))


def steps_in(folder: Path, matrix=None, files=(), keeps_times=True) -> BuildSteps:
    """Return the steps for a project's first cell, whose copy is brought up to date."""
    plan = plan_in(write(folder / "project", dict(files)), matrix)
    copy = updated_copy(plan, keeps_times)
    provisioner = Provisioner(Store(folder / "cache"), Launcher())
    return BuildSteps(_describe_build(plan), provisioner, copy)


def with_warnings(steps: BuildSteps, warnings: list[str]) -> BuildSteps:
    """Return steps that add their warnings to a list."""
    return replace(steps, provisioner=replace(steps.provisioner, warn=warnings.append))


def _describe_build(plan: Plan) -> BuildEnvironment:
    platform = plan.cell.platform
    tools = {"c": Path("/tools/gcc"), "cxx": Path("/tools/g++"), "ar": Path("/tools/ar")}
    compilers = Compilers(tools, "host")
    # The usual key looks at the programs' files, which do not exist.
    vars(compilers)["key"] = "compilers"
    return BuildEnvironment(
        settings=plan.settings.build,
        platform=platform,
        folders=plan.folders,
        compilers=compilers,
        dialect=dialects.get_dialect(plan.cell),
        toolkit=None,
        runtime=Runtime(loader=Loader(platform), emulator=None if platform == LINUX else EMULATOR),
        deps=SearchPaths(),
        env={"PATH": os.defpath},
        chosen_env={},
    )
