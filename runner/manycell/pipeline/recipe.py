"""What one cell takes on this host. Working it out fetches nothing and changes nothing."""

import os
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import CPU, CUDA, LIBC, PYTHON, SANITIZER, contribution
from manycell.builders import systems
from manycell.builders.base import BuildSystem
from manycell.builders.tools import lacking
from manycell.host import gpus, machine
from manycell.model.results import Binary
from manycell.pipeline.plan import Plan
from manycell.provision import native_deps
from manycell.provision.bundle import Bundle
from manycell.pyenv import drivers, python_source, sources
from manycell.runtimes import choice as runtimes
from manycell.runtimes import sanitized
from manycell.runtimes.base import RuntimeSource
from manycell.suites import kinds
from manycell.system.errors import Unavailable
from manycell.toolchains import choice as toolchains
from manycell.toolchains import cuda, for_build
from manycell.toolchains.base import Toolchain

_PKG_CONFIG = r"pkg-config|PKG_CHECK_|PkgConfig|\bdependency\("


class Recipe(Struct, frozen=True, dict=True):
    plan: Plan
    toolchain: Toolchain
    for_host: Toolchain | None
    """In a cell for another platform, for the programs that the build itself runs."""
    cuda: cuda.ToolkitSource | None
    system: BuildSystem
    programs: Bundle | None
    """For the build machine's PATH."""
    to_build: list[Bundle]
    runtime: RuntimeSource | None
    python: python_source.PythonSource | None
    shortfall: str
    """Why there is no runtime, or no Python."""
    sanitizer: sanitized.SanitizerSource | None = None
    sm_targets: frozenset[str] = frozenset()
    """Those of the binaries, once they are built."""

    def having_built(self, binaries: Iterable[Binary]) -> "Recipe":
        targets = frozenset(target for binary in binaries for target in binary.sm_targets)
        return replace(self, sm_targets=targets)

    @cached_property
    def has_drivers(self) -> bool:
        """Whether a build system's tests need the cell's Python in the place of the host's."""
        cell = self.plan.cell
        suites = self.plan.suites.values()
        is_apart = cell.platform != machine.host() or cell[CPU] or cell[LIBC] or self.sanitizer
        is_native = any(not (kinds.needs_python(suite) or suite.command) for suite in suites)
        is_possible = self.python and machine.host().system.has_posix_tools
        files = self.plan.snapshot.list_files(self.plan.matrix_folder)
        return bool(is_apart and is_native and is_possible) and drivers.are_in(files)

    @property
    def needs_python(self) -> bool:
        suites = self.plan.suites.values()
        # A script can start the cell's Python too.
        scripted = bool(self.plan.settings.deps) and any(suite.command for suite in suites)
        scripted = scripted or self.has_drivers
        return self.system.needs_python or scripted or any(map(kinds.needs_python, suites))

    @property
    def no_gpu(self) -> str | None:
        """Why `gpu` tests cannot run."""
        if not self.cuda:
            return "this cell has no CUDA"
        usable = gpus.usable(self.plan.options.device)
        return gpus.why_unusable(self.cuda.version, usable, self.sm_targets)

    @property
    def gpus(self) -> list[gpus.Gpu]:
        """Those that can run the cell's device code."""
        if not self.cuda or self.no_gpu:
            return []
        usable = gpus.usable(self.plan.options.device)
        toolkit = self.cuda.version
        return [gpu for gpu in usable if not gpus.why_no_code(toolkit, gpu, self.sm_targets)]

    @property
    def device_shortfall(self) -> str | None:
        """What makes the cell `partial`, whether or not a test has the `gpu` marker."""
        is_the_builds = self.no_gpu and not replace(self, sm_targets=frozenset()).no_gpu
        return self.no_gpu if is_the_builds or self.plan.cell[SANITIZER].gpu_tool else None

    @property
    def can_time(self) -> bool:
        """Whether a benchmark would measure the code itself, and no emulator or sanitizer."""
        return bool(self.runtime and not self.runtime.emulated and not self.sanitizer)

    @property
    def to_execute(self) -> list[Bundle]:
        return self.runtime.bundles() if self.runtime else []

    @property
    def for_python(self) -> list[Bundle]:
        return self.python.bundles() if self.python and self.needs_python else []


def _system(plan: Plan) -> BuildSystem:
    if plan.options.wheels:
        from manycell.builders.ready_made import ReadyMade

        return ReadyMade(
            plan.matrix_folder / plan.options.wheels, plan.cell.platform, plan.cell[LIBC]
        )
    build = plan.settings.build
    system = systems.choose(build.system or "none", plan.matrix_folder / build.source)
    system.check(plan.cell.platform, build)
    return system


def _programs(plan: Plan, system: BuildSystem, host_tools: bool) -> Bundle | None:
    build = plan.settings.build
    source = plan.folders.source_files
    has_make = any(suite.kind == "make" for suite in plan.suites.values())
    usual = [*system.programs(build, source, host_tools), *lacking(["make"] * has_make, host_tools)]
    if lacking(["pkg-config"], host_tools) and source.scripts_mention(_PKG_CONFIG):
        usual.append("pkg-config")
    specs = tuple(
        dict.fromkeys([*contribution(plan.cell).tools, *build.tools * system.compiles, *usual])
    )
    setting = "build: tools" if build.tools else ""
    return (
        Bundle(", ".join(specs), "conda", specs, machine.host().conda, setting=setting)
        if specs
        else None
    )


def recipe_for(plan: Plan, host_tools: bool = True) -> Recipe:
    """Unavailable if this host cannot build the cell."""
    settings = plan.settings
    cell = plan.cell
    root = plan.matrix_folder
    host_tools = host_tools and machine.uses_host_tools()
    fortran = bool(settings.build.fortran)
    toolkit = None
    if version := cell[CUDA]:
        given = root / os.path.expanduser(settings.cuda_root) if settings.cuda_root else None
        toolkit = cuda.choose(version, cell.platform, given, host_tools)
    libc = sanitized.programs.libc_for(cell, host_tools)
    source = plan.folders.source_files
    toolchain = toolchains.choose(
        cell, settings.compilers, root, fortran, host_tools, toolkit, libc, source
    )
    system = _system(plan)
    runtime = None
    python = None
    shortfall = ""
    try:
        runtime = runtimes.choose(cell, host_tools, libc)
        python = sources.given(settings.interpreter, root)
        python = python or sources.usual(cell.platform, cell[PYTHON], host_tools, libc)
    except Unavailable as error:
        shortfall = str(error)
    if shortfall and system.needs_python:
        raise Unavailable(f"a Python package is built in the target's Python, and {shortfall}")
    tools = _programs(plan, system, host_tools)
    for_host = for_build.choose(cell.platform, source, host_tools)
    if cell[SANITIZER].compiled and not system.compiles:
        raise Unavailable(f"ready-made wheels are not built with {cell.text(SANITIZER)}")
    sanitizer = sanitized.choose(cell, runtime, host_tools)
    parts = toolchain, for_host, toolkit, sanitizer
    bundles = [bundle for each in parts if each for bundle in each.bundles()]
    bundles += [tool.bundle for tool in system.tools if not (host_tools and tool.installed)]
    bundles += [*native_deps.bundles(settings.native_deps, cell), *filter(None, [tools])]
    return Recipe(
        plan,
        toolchain,
        for_host,
        toolkit,
        system,
        tools,
        bundles,
        runtime,
        python,
        shortfall,
        sanitizer,
    )
