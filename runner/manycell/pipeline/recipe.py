"""Choosing the tools that a cell needs on this host. This fetches nothing and changes nothing."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.axes import COMPILER, CPU, CUDA, GPU, LIBC, PYTHON, combine_contributions
from manycell.axes.gpu import EMULATED
from manycell.axes.libc import Libc
from manycell.builders import systems
from manycell.builders.base import BuildSystem
from manycell.builders.tools import list_missing_programs
from manycell.config.settings import SuiteSettings
from manycell.host import gpus, machine
from manycell.instruments.base import Effects, Instrument
from manycell.instruments.choice import choose_instruments
from manycell.instruments.counting.source import CounterSource, choose_counter
from manycell.model.results import Binary
from manycell.pipeline.plan import Plan
from manycell.provision import native_deps
from manycell.provision.bundle import Bundle
from manycell.pyenv import drivers, sources
from manycell.pyenv.python_source import PythonSource
from manycell.runtimes import choice as runtimes
from manycell.runtimes.base import RuntimeSource
from manycell.suites import kinds
from manycell.system.errors import Unavailable
from manycell.toolchains import choice as toolchains
from manycell.toolchains import cuda, cuda_stubs, for_build
from manycell.toolchains.base import CompilerRequest, Toolchain

_USES_PKG_CONFIG = r"pkg-config|PKG_CHECK_|PkgConfig|\bdependency\("


class Recipe(Struct, frozen=True, dict=True, kw_only=True):
    """Where each of a cell's tools comes from, and so how much of the cell can run on this host."""

    plan: Plan
    toolchain: Toolchain
    host_toolchain: Toolchain | None
    """In a cell for another platform, the compiler for programs that the build itself runs."""
    cuda: cuda.ToolkitSource | None
    system: BuildSystem
    programs: Bundle | None
    """More programs for the build machine's PATH."""
    instruments: Sequence[Instrument]
    to_build: list[Bundle]
    """The bundles to fetch for the build."""
    runtime: RuntimeSource | None
    python: PythonSource | None
    shortfall: str
    """Why there is no runtime, or no Python."""
    counter: CounterSource | None = None
    """What could count the instructions of the cell's benchmarks, if it has any."""
    native_deps: Sequence[Bundle] = ()
    """The bundles of `to_build` that the setting `native_deps` asks for."""
    sm_targets: frozenset[str] = frozenset()
    """The GPU architectures of the binaries, once they are built."""

    def with_binaries(self, binaries: Iterable[Binary]) -> "Recipe":
        """Return the recipe with the GPU architectures of the built binaries."""
        targets = frozenset(target for binary in binaries for target in binary.sm_targets)
        return replace(self, sm_targets=targets)

    @cached_property
    def effects(self) -> list[Effects]:
        """What each instrument means for the cell."""
        return [instrument.get_effects() for instrument in self.instruments]

    @property
    def has_intrusive_instrument(self) -> bool:
        """Whether the cell's code runs under an instrument."""
        return any(effects.is_intrusive for effects in self.effects)

    @property
    def slowdown(self) -> int:
        """What the default time limits are multiplied by."""
        factor = self.runtime.slowdown if self.runtime else 1
        for effects in self.effects:
            factor *= effects.slowdown
        return factor

    @property
    def can_time(self) -> bool:
        """Whether a benchmark would measure the code itself, and no emulator or instrument."""
        return bool(
            self.runtime and not self.runtime.is_emulated and not self.has_intrusive_instrument
        )

    def wants_counts(self, suite: SuiteSettings) -> bool:
        """Return whether a suite's instructions are due to be counted in a run."""
        if not kinds.get_kind(suite).timed or not self.runtime or self.has_intrusive_instrument:
            return False
        return suite.asks_for_counts or (self.runtime.is_emulated and suite.count is None)

    @property
    def no_counter(self) -> str | None:
        """Why the cell's instructions cannot be counted, if they cannot."""
        if self.has_intrusive_instrument:
            return "it has a sanitizer or an emulated GPU"
        if self.gpus:
            return "a count would leave out the GPU's work"
        return None if self.counter else "instructions can be counted only on a Linux host"

    @cached_property
    def has_python_scripts(self) -> bool:
        """Whether a build system's tests need the cell's Python in the place of the host's."""
        cell = self.plan.cell
        is_like_host = cell.platform == machine.detect_host() and not cell[CPU] and not cell[LIBC]
        if is_like_host and not self.has_intrusive_instrument:
            return False
        if not self.python or not machine.detect_host().system.has_posix_tools:
            return False
        if all(kinds.needs_python(suite) or suite.command for suite in self.plan.suites.values()):
            return False
        return drivers.has_driver_scripts(self.plan.snapshot.list_files(self.plan.matrix_folder))

    @property
    def needs_python(self) -> bool:
        """Whether the build or any suite runs in the cell's Python."""
        suites = self.plan.suites.values()
        if self.system.needs_python or any(map(kinds.needs_python, suites)):
            return True
        # A command with `deps` is taken for a script that starts Python.
        if self.plan.settings.deps and any(suite.command for suite in suites):
            return True
        return self.has_python_scripts

    @property
    def emulates_gpu(self) -> bool:
        """Whether the cell's kernels run on the processor."""
        return any(effects.runs_kernels for effects in self.effects)

    @property
    def runtime_name(self) -> str:
        """What runs the cell's code, in a word or two. It is empty if nothing can."""
        if not self.runtime:
            return ""
        return "emulated GPU" if self.emulates_gpu else self.runtime.name

    @property
    def no_gpu(self) -> str | None:
        """Why `gpu` tests cannot run, if they cannot."""
        if not self.cuda:
            return "this cell has no CUDA"
        if self.emulates_gpu:
            return None
        for effects in self.effects:
            if effects.no_gpu:
                return effects.no_gpu
        usable = gpus.list_usable_gpus(self.plan.options.device)
        return gpus.explain_unusable_gpus(self.cuda.version, usable, self.sm_targets)

    @property
    def gpus(self) -> list[gpus.Gpu]:
        """The GPUs that can run the cell's device code."""
        if not self.cuda or self.no_gpu or self.emulates_gpu:
            return []
        version = self.cuda.version
        usable = gpus.list_usable_gpus(self.plan.options.device)
        return [
            gpu
            for gpu in usable
            if not gpus.explain_missing_device_code(version, gpu, self.sm_targets)
        ]

    @property
    def device_shortfall(self) -> str | None:
        """Why no kernel of a CUDA cell can run, if none can.

        The cell is then `partial` whatever its tests report, since they may skip themselves.
        """
        return self.no_gpu if self.cuda else None

    @property
    def to_execute(self) -> list[Bundle]:
        """The bundles to fetch for the cell's runtime, such as QEMU or Wine."""
        return self.runtime.list_bundles() if self.runtime else []

    @property
    def for_counting(self) -> list[Bundle]:
        """The bundles to fetch for counting instructions."""
        if not self.counter or not any(map(self.wants_counts, self.plan.suites.values())):
            return []
        return self.counter.list_bundles()

    @property
    def for_python(self) -> list[Bundle]:
        """The bundles to fetch for the cell's Python."""
        return self.python.list_bundles() if self.python and self.needs_python else []


def make_recipe(plan: Plan, host_tools: bool = True) -> Recipe:
    """Return a cell's recipe, or raise Unavailable if this host cannot build the cell.

    Without `host_tools`, the recipe fetches even what the host has.
    """
    cell = plan.cell
    host_tools = host_tools and machine.uses_host_tools()
    instruments = choose_instruments(cell, plan.settings, host_tools)
    if plan.variant:
        instruments += plan.variant.instruments
    toolkit = _choose_toolkit(plan, host_tools)
    libc = _choose_libc(plan, instruments)
    toolchain = _choose_toolchain(plan, instruments, toolkit, libc, host_tools)
    system = _choose_build_system(plan)

    runtime = None
    python = None
    shortfall = ""
    try:
        runtime = runtimes.choose_runtime(cell, host_tools, libc)
        python = sources.find_configured_python(plan.settings.interpreter, plan.matrix_folder)
        python = python or sources.choose_default_python(
            cell.platform,
            cell[PYTHON],
            host_tools,
            libc,
            for_fetched_compiler=bool(toolchain.list_bundles()),
        )
    except Unavailable as error:
        shortfall = str(error)
    if shortfall and system.needs_python:
        raise Unavailable(f"a Python package is built in the target's Python, and {shortfall}")
    is_emulated = runtime is not None and runtime.is_emulated
    for instrument in instruments:
        instrument.check_possible(compiles=system.compiles, is_emulated=is_emulated)

    host_toolchain = for_build.choose_toolchain_for_build(
        cell.platform, plan.folders.source_files, host_tools
    )
    programs = _choose_programs(plan, system, host_tools)
    to_build = []
    for source in (toolchain, host_toolchain, toolkit):
        if source:
            to_build += source.list_bundles()
    for instrument in instruments:
        to_build += instrument.list_bundles()
    to_build += [tool.bundle for tool in system.tools if not (host_tools and tool.host_program)]
    libraries = native_deps.list_native_dep_bundles(plan.settings.native_deps, cell, libc)
    to_build += libraries
    if programs:
        to_build.append(programs)
    counter = None
    if runtime and any(kinds.get_kind(suite).timed for suite in plan.suites.values()):
        counter = choose_counter(cell.platform, is_emulated, host_tools)
    return Recipe(
        plan=plan,
        toolchain=toolchain,
        host_toolchain=host_toolchain,
        cuda=toolkit,
        system=system,
        programs=programs,
        instruments=instruments,
        to_build=to_build,
        native_deps=libraries,
        runtime=runtime,
        python=python,
        shortfall=shortfall,
        counter=counter,
    )


def _locate_folder(plan: Plan, given: str | None) -> Path | None:
    """Return the folder that a setting names, if it is set."""
    return plan.matrix_folder / os.path.expanduser(given) if given else None


def _choose_toolkit(plan: Plan, host_tools: bool) -> cuda.ToolkitSource | None:
    version = plan.cell[CUDA]
    if not version:
        return None
    root = _locate_folder(plan, plan.settings.cuda_root)
    if plan.cell[COMPILER].stands_in_for_cl:
        return cuda.choose_toolkit_for_clang_cl(version, root, host_tools)
    toolkit = cuda.choose_toolkit(version, plan.cell.platform, root, host_tools)
    # The emulator learns from the stubs which functions the driver has.
    needs_stubs = plan.cell[GPU] == EMULATED or plan.folders.source_files.has_script_matching(
        cuda_stubs.USES_DRIVER
    )
    return toolkit.with_stubs(are_needed=needs_stubs)


def _choose_libc(plan: Plan, instruments: Sequence[Instrument]) -> Libc:
    """Return the C library that the matrix names, or else one that an instrument needs."""
    libc = plan.cell[LIBC]
    for instrument in instruments:
        libc = libc or instrument.get_effects().libc
    return libc


def _choose_toolchain(
    plan: Plan,
    instruments: Sequence[Instrument],
    toolkit: cuda.ToolkitSource | None,
    libc: Libc,
    host_tools: bool,
) -> Toolchain:
    def accepts_host_compiler(request: CompilerRequest) -> bool:
        return all(instrument.accepts_host_compiler(request) for instrument in instruments)

    return toolchains.choose_toolchain(
        plan.cell,
        named=plan.settings.compilers,
        root=plan.matrix_folder,
        fortran=bool(plan.settings.build.fortran),
        cxx=plan.settings.build.cxx,
        host_tools=host_tools,
        toolkit=toolkit,
        libc=libc,
        source=plan.folders.source_files,
        windows_sdk=_locate_folder(plan, plan.settings.windows_sdk),
        accepts_host_compiler=accepts_host_compiler,
    )


def _choose_build_system(plan: Plan) -> BuildSystem:
    if plan.options.wheels:
        from manycell.builders.ready_made import PrebuiltWheels

        folder = plan.matrix_folder / plan.options.wheels
        return PrebuiltWheels(folder, plan.cell.platform, plan.cell[LIBC])
    build = plan.settings.build
    system = systems.create_build_system(build.system or "none", plan.matrix_folder / build.source)
    system.check_platform(plan.cell.platform, build)
    return system


def _choose_programs(plan: Plan, system: BuildSystem, host_tools: bool) -> Bundle | None:
    """Return conda-forge's packages for the programs that the build and the suites call."""
    build = plan.settings.build
    source = plan.folders.source_files
    specs = list(combine_contributions(plan.cell).tools)
    if system.compiles:
        specs += build.tools
    specs += system.list_programs_to_fetch(build, source, host_tools)
    if any(suite.kind == "make" for suite in plan.suites.values()):
        specs += list_missing_programs(["make"], host_tools)
    if list_missing_programs(["pkg-config"], host_tools) and source.has_script_matching(
        _USES_PKG_CONFIG
    ):
        specs.append("pkg-config")
    if not specs:
        return None
    unique = tuple(dict.fromkeys(specs))
    setting = "build: tools" if build.tools else ""
    return Bundle(", ".join(unique), "conda", unique, machine.detect_host().conda, setting=setting)
