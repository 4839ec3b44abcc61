"""Every setting of the matrix file, declared once with its type, its line of help and its default.

Each class is a section of the file, and each field is a key. `derive_section_shape` makes the
reader and the JSON Schema from the annotations. Editors show the lines of help to users.
"""

from typing import Annotated, ClassVar, Literal

from msgspec import Struct

from manycell.config.annotations import derive_section_shape
from manycell.config.converters import (
    parse_amount,
    parse_cuda_architectures,
    parse_glob_or_all,
    parse_sha256,
    parse_workers,
)
from manycell.config.shapes import (
    TEXT,
    ArgumentsShape,
    DictShape,
    ListShape,
    ScalarShape,
    SectionField,
    SectionShape,
    split_flag_item,
)
from manycell.platforms.runners import RUNNER_KINDS

Strings = tuple[str, ...]

# Each of these types carries its shape, which the bare type does not imply.
Flags = Annotated[Strings, ArgumentsShape(ScalarShape(split_flag_item))]
Arguments = Annotated[Strings, ArgumentsShape(TEXT)]
Command = Annotated[Strings, ArgumentsShape(TEXT, is_replaced_by_override=True)]
Architectures = Annotated[Strings, ListShape(ScalarShape(parse_cuda_architectures))]
GlobsOrAll = Annotated[Strings, ListShape(ScalarShape(parse_glob_or_all))]
Sha256 = Annotated[str | None, ScalarShape(parse_sha256, {"type": "string"})]
Variables = Annotated[
    dict[str, str],
    DictShape(TEXT, key_pattern=r"[^\s=]+", key_advice="Use no spaces and no `=`."),
]

_AMOUNT_SHAPE = ScalarShape(parse_amount, {"type": "number", "exclusiveMinimum": 0})
Amount = Annotated[float | None, _AMOUNT_SHAPE]
Rates = Annotated[
    dict[str, float],
    DictShape(_AMOUNT_SHAPE, key_pattern=".+", key_advice="Name a rate or a counter."),
]

_WORKERS_SCHEMA = {"anyOf": [{"type": "integer", "minimum": 0}, {"const": "auto"}]}
Workers = Annotated[int | str, ScalarShape(parse_workers, _WORKERS_SCHEMA)]

_RUNNER_FIELD = SectionField(ListShape(), help="The runner's labels or tags.")
Runners = Annotated[dict[str, Strings], SectionShape(dict.fromkeys(RUNNER_KINDS, _RUNNER_FIELD))]

BuildSystemName = Literal["cmake", "meson", "autotools", "python", "command", "none"]
BuildType = Literal["release", "debug", "relwithdebinfo", "minsizerel"]
SuiteKindName = Literal["pytest", "benchmark", "ctest", "meson", "make", "command"]


class BuildSettings(Struct, frozen=True):
    """The section `build:`, which says how a cell builds the project."""

    system: Annotated[BuildSystemName | None, "The build system; detected when absent."] = None
    source: Annotated[str, "The folder to build; by default that of this file."] = "."
    include: Annotated[Strings, "Globs of files that git ignores and the cells need."] = ()
    exclude: Annotated[Strings, "Globs of files and folders that no build and no test needs."] = ()
    type: Annotated[BuildType | None, "The build type; release by default."] = None
    asserts: Annotated[bool | None, "true leaves NDEBUG undefined, and false defines it."] = None
    cflags: Annotated[Flags, "Flags for C, after the build type's."] = ()
    cxxflags: Annotated[Flags, "Flags for C++."] = ()
    fflags: Annotated[Flags, "Flags for Fortran."] = ()
    cudaflags: Annotated[Flags, "Flags for nvcc."] = ()
    ldflags: Annotated[Flags, "Flags for linking."] = ()
    keep_own_flags: Annotated[Strings, "Globs of sources that the flags are not forced on."] = ()
    options: Annotated[Variables, "Options of the build system."] = {}
    preset: Annotated[str | None, "For system: cmake, a configure preset."] = None
    tools: Annotated[Strings, "Programs for the build machine, from conda-forge."] = ()
    cxx: Annotated[bool | None, "Whether C++ is needed; detected when absent."] = None
    fortran: Annotated[bool | None, "Whether Fortran is needed; detected when absent."] = None
    cuda_architectures: Annotated[Architectures, "The sm targets, such as [80, 90]."] = ()
    cuda_fast_math: Annotated[bool, "Pass --use_fast_math to nvcc."] = False
    command: Annotated[Command, "For system: command, what builds; make by default."] = ()
    requires: Annotated[Strings, "For system: python, build requirements to add or replace."] = ()
    extras: Annotated[Strings, "For system: python, the package's extras to install."] = ()
    allow_pure: Annotated[bool, "For system: python, accept a wheel without native code."] = False
    exports: Annotated[Strings, "Symbols that a built library must export."] = ()
    timeout: Annotated[float, "Seconds for each build step."] = 3600


class BenchmarkLimits(Struct, frozen=True):
    """One entry of a suite's `limits:`, outside which a benchmark fails."""

    max_seconds: Annotated[float | None, "The longest median time of one call."] = None
    max_instructions: Annotated[Amount, "The most instructions of one call."] = None
    min_rates: Annotated[Rates, "The least value of each rate or counter, by its name."] = {}


_LIMITS_SHAPE = DictShape(
    derive_section_shape(BenchmarkLimits), key_pattern=".+", key_advice="Write a glob on ids."
)
Limits = Annotated[dict[str, BenchmarkLimits], _LIMITS_SHAPE]


class SuiteSettings(Struct, frozen=True):
    """One entry of `suites:`, which is a set of tests that are run in one way."""

    shorthand_key: ClassVar[str] = "path"

    kind: Annotated[SuiteKindName, "pytest by default."] = "pytest"
    path: Annotated[Strings, "A file, a folder or a list of them."] = ()
    args: Annotated[Arguments, "More arguments for the suite's program."] = ()
    command: Annotated[Command, "For kind: command or benchmark, a program and its arguments."] = ()
    junit: Annotated[str | None, "For kind: command, the JUnit file that it writes."] = None
    timeout: Annotated[float | None, "Seconds for one test."] = None
    collect_timeout: Annotated[float | None, "Seconds for pytest to start, collect or exit."] = None
    workers: Annotated[Workers, "The number of pytest-xdist workers, or auto."] = 0
    retries: Annotated[int, "How often to run a failed test again. A late pass is flaky."] = 0
    expect_fail: Annotated[Strings, "Globs on the ids of tests that must fail."] = ()
    skip: Annotated[Strings, "Globs on the ids of tests that are not to run."] = ()
    gpu: Annotated[GlobsOrAll, "Globs on the ids of tests that need a GPU, or true for all."] = ()
    keep: Annotated[Strings, "Globs of output files to copy into the reports."] = ()
    exclusive: Annotated[bool, "true lets no other cell test while this suite runs."] = False
    count: Annotated[bool | None, "Count benchmarks' instructions; by default under QEMU."] = None
    limits: Annotated[Limits, "For kind: benchmark, limits by a glob on the benchmarks' ids."] = {}
    enabled: Annotated[bool, "false in an override leaves the suite out of some cells."] = True

    @property
    def asks_for_counts(self) -> bool:
        """Whether instructions are to be counted even in a cell that can be timed."""
        if self.count is not None:
            return self.count
        return any(limits.max_instructions for limits in self.limits.values())


class InterpreterSettings(Struct, frozen=True):
    """The section `interpreter:`, which gives a cell a Python of the user's choice."""

    shorthand_key: ClassVar[str] = "path"

    path: Annotated[str | None, "The Python executable."] = None
    archive: Annotated[str | None, "A path or URL of a zip or tar file with the Python."] = None
    sha256: Annotated[Sha256, "The archive's SHA-256."] = None


class NamedCompiler(Struct, frozen=True):
    """One entry of `compilers:`, which gives a name to a compiler that is installed somewhere."""

    shorthand_key: ClassVar[str] = "c"

    c: Annotated[str, "The C compiler."]
    cxx: Annotated[str | None, "The C++ compiler; by default the one beside the C compiler."] = None
    fortran: Annotated[str | None, "The Fortran compiler."] = None


class NativeDeps(Struct, frozen=True):
    """The section `native_deps:`, which names the native libraries that the project needs."""

    conda: Annotated[Strings, "Packages from conda-forge, for the cell's target."] = ()
    debian: Annotated[Strings, "Packages from Debian, for the cell's target."] = ()


class Settings(Struct, frozen=True):
    """The settings of one cell, once the overrides have been applied."""

    build: Annotated[BuildSettings, "How to build."] = BuildSettings()
    deps: Annotated[Strings, "Requirement lines, or `-r FILE`."] = ()
    native_deps: Annotated[NativeDeps, "Libraries for the build and the tests."] = NativeDeps()
    env: Annotated[Variables, "Variables for the build and the tests."] = {}
    pass_env: Annotated[Flags, "Names or globs of your variables to let in."] = ()
    suites: Annotated[dict[str, SuiteSettings], "The test suites, by name."] = {}
    compilers: Annotated[dict[str, NamedCompiler], "Compilers given by path, by name."] = {}
    interpreter: Annotated[InterpreterSettings | None, "The cell's Python."] = None
    cuda_root: Annotated[str | None, "An installed CUDA toolkit."] = None
    windows_sdk: Annotated[str | None, "Microsoft's headers and libraries, for clang-cl."] = None
    high_addresses: Annotated[bool, "Keep allocations above 4 GB in 64-bit cells."] = True
    allow_failure: Annotated[bool, "A failure of the cell does not fail the run."] = False


class CiSettings(Struct, frozen=True):
    """The section `ci:`, from which `manycell ci` writes a pipeline."""

    runners: Annotated[Runners, "The machines that jobs run on."] = {}
    install: Annotated[Strings, "What pip installs to get manycell, such as a git URL."] = ()
    jobs: Annotated[int, "Among how many jobs each runner's cells are shared at most."] = 4
    compare: Annotated[bool, "Compare a pull request's benchmarks with its base's."] = False
    pages: Annotated[
        Literal["auto", "always", "never"],
        "When the report is published to Pages; `auto` is only from a public repository.",
    ] = "auto"


class ProjectSettings(Struct, frozen=True):
    """The settings of the project as a whole, which no override can change."""

    root: Annotated[str | None, "The folder that each cell gets a copy of; git's top one."] = None
    history: Annotated[int, "How many runs reports/history keeps."] = 50
    ci: Annotated[CiSettings, "What `manycell ci` needs to know."] = CiSettings()


SETTINGS_SHAPE = derive_section_shape(Settings)
PROJECT_SHAPE = derive_section_shape(ProjectSettings)
