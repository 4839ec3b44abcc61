"""Every setting of the matrix file, declared once: its type, its line of help and its default.

`shapes.section` derives the reading and the JSON Schema from these classes.
"""

import re
from typing import Annotated, ClassVar, Literal

from msgspec import Struct

from manycell.config.shapes import TEXT, ListOf, Named, Section, Value, Words, count, section
from manycell.platforms.runners import RUNNERS


def _workers(text: str) -> int | str:
    try:
        return "auto" if text.lower() == "auto" else count(text)
    except ValueError:
        raise ValueError(f"'{text}' is neither a whole number nor auto.") from None


def _sha256(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", text.lower()):
        raise ValueError("a SHA-256 has 64 hexadecimal digits. `sha256sum FILE` prints it.")
    return text.lower()


def _architectures(text: str) -> list[str]:
    """`sm_80`, `8.0` and `80` all mean CMake's 80."""
    words = [re.sub(r"^sm_?|\.", "", word) for word in re.split(r"[;,\s]+", text.lower()) if word]
    for word in words:
        if not re.fullmatch(r"\d{2,3}[af]?(-real|-virtual)?|all|all-major|native", word):
            raise ValueError(f"unknown architecture '{word}'. Write 80, 90a, 90-virtual or native.")
    return words


Lines = tuple[str, ...]
Flags = Annotated[Lines, Words()]
Command = Annotated[Lines, Words(TEXT, replaces=True)]
Architectures = Annotated[Lines, ListOf(Value(_architectures))]
Variables = Annotated[dict[str, str], Named(TEXT, r"[^\s=]+", "Use no spaces and no `=`.")]
Workers = Annotated[
    int | str, Value(_workers, {"anyOf": [{"type": "integer", "minimum": 0}, {"const": "auto"}]})
]
Sha256 = Annotated[str | None, Value(_sha256, {"type": "string"})]
Runners = Annotated[
    dict[str, Lines], Section(dict.fromkeys(RUNNERS, (ListOf(), "The runner's labels or tags.")))
]
BuildSystemName = Literal["cmake", "meson", "autotools", "python", "command", "none"]
BuildType = Literal["release", "debug", "relwithdebinfo", "minsizerel"]
SuiteKindName = Literal["pytest", "benchmark", "ctest", "meson", "make", "command"]


class Build(Struct, frozen=True):
    system: Annotated[BuildSystemName | None, "The build system; detected when absent."] = None
    source: Annotated[str, "The folder to build; by default that of this file."] = "."
    include: Annotated[Lines, "Globs of files that git ignores and the cells need."] = ()
    exclude: Annotated[Lines, "Globs of files and folders that no build and no test needs."] = ()
    type: Annotated[BuildType | None, "The build type; release by default."] = None
    asserts: Annotated[bool | None, "true leaves NDEBUG undefined, and false defines it."] = None
    cflags: Annotated[Flags, "Flags for C, after the build type's."] = ()
    cxxflags: Annotated[Flags, "Flags for C++."] = ()
    fflags: Annotated[Flags, "Flags for Fortran."] = ()
    cudaflags: Annotated[Flags, "Flags for nvcc."] = ()
    ldflags: Annotated[Flags, "Flags for linking."] = ()
    options: Annotated[Variables, "Options of the build system."] = {}
    preset: Annotated[str | None, "For system: cmake, a configure preset."] = None
    tools: Annotated[Lines, "Programs for the build machine, from conda-forge."] = ()
    fortran: Annotated[bool | None, "Whether Fortran is needed; detected when absent."] = None
    cuda_architectures: Annotated[Architectures, "The sm targets, such as [80, 90]."] = ()
    cuda_fast_math: Annotated[bool, "Pass --use_fast_math to nvcc."] = False
    command: Annotated[Command, "For system: command, what builds; make by default."] = ()
    requires: Annotated[Lines, "For system: python, build requirements to add or replace."] = ()
    extras: Annotated[Lines, "For system: python, the package's extras to install."] = ()
    allow_pure: Annotated[bool, "For system: python, accept a wheel without native code."] = False
    exports: Annotated[Lines, "Symbols that a built library must export."] = ()
    timeout: Annotated[float, "Seconds for each build step."] = 3600


class Suite(Struct, frozen=True):
    lone_key: ClassVar[str] = "path"
    kind: Annotated[SuiteKindName, "pytest by default."] = "pytest"
    path: Annotated[Lines, "A file, a folder or a list of them."] = ()
    args: Annotated[Lines, Words(TEXT), "More arguments for the suite's program."] = ()
    command: Annotated[Command, "For kind: command, the program and its arguments."] = ()
    junit: Annotated[str | None, "For kind: command, the JUnit file that it writes."] = None
    timeout: Annotated[float | None, "Seconds for one test."] = None
    collect_timeout: Annotated[float | None, "Seconds for pytest to start, collect or exit."] = None
    workers: Annotated[Workers, "The number of pytest-xdist workers, or auto."] = 0
    retries: Annotated[int, "How often to run a failed test again. A late pass is flaky."] = 0
    expect_fail: Annotated[Lines, "Globs on the ids of tests that must fail."] = ()
    skip: Annotated[Lines, "Globs on the ids of tests that are not to run."] = ()
    keep: Annotated[Lines, "Globs of output files to copy into the reports."] = ()
    exclusive: Annotated[bool, "true lets no other cell test while this suite runs."] = False
    enabled: Annotated[bool, "false in an override leaves the suite out of some cells."] = True


class Interpreter(Struct, frozen=True):
    lone_key: ClassVar[str] = "path"
    path: Annotated[str | None, "The Python executable."] = None
    archive: Annotated[str | None, "A path or URL of a zip or tar file with the Python."] = None
    sha256: Annotated[Sha256, "The archive's SHA-256."] = None


class NamedCompiler(Struct, frozen=True):
    lone_key: ClassVar[str] = "c"
    c: Annotated[str, "The C compiler."]
    cxx: Annotated[str | None, "The C++ compiler; by default the one beside the C compiler."] = None
    fortran: Annotated[str | None, "The Fortran compiler."] = None


class NativeDeps(Struct, frozen=True):
    conda: Annotated[Lines, "Packages from conda-forge, for the cell's target."] = ()
    debian: Annotated[Lines, "Packages from Debian, for the cell's target."] = ()


class Settings(Struct, frozen=True):
    """Of one cell, once the overrides are applied."""

    build: Annotated[Build, "How to build."] = Build()
    deps: Annotated[Lines, "Requirement lines, or `-r FILE`."] = ()
    native_deps: Annotated[NativeDeps, "Libraries for the build and the tests."] = NativeDeps()
    env: Annotated[Variables, "Variables for the build and the tests."] = {}
    pass_env: Annotated[Flags, "Names or globs of your variables to let in."] = ()
    suites: Annotated[dict[str, Suite], "The test suites, by name."] = {}
    compilers: Annotated[dict[str, NamedCompiler], "Compilers given by path, by name."] = {}
    interpreter: Annotated[Interpreter | None, "The cell's Python."] = None
    cuda_root: Annotated[str | None, "An installed CUDA toolkit."] = None
    high_addresses: Annotated[bool, "Keep allocations above 4 GB in 64-bit cells."] = True
    allow_failure: Annotated[bool, "A failure of the cell does not fail the run."] = False


class Ci(Struct, frozen=True):
    runners: Annotated[Runners, "The machines that jobs run on."] = {}
    install: Annotated[Lines, "What pip installs to get manycell, such as a git URL."] = ()
    jobs: Annotated[int, "Among how many jobs each runner's cells are shared at most."] = 4


class Project(Struct, frozen=True):
    """Of the project as a whole. No override changes them."""

    root: Annotated[str | None, "The folder that each cell gets a copy of; git's top one."] = None
    history: Annotated[int, "How many runs reports/history keeps."] = 50
    ci: Annotated[Ci, "What `manycell ci` needs to know."] = Ci()


SETTINGS = section(Settings)
PROJECT = section(Project)
