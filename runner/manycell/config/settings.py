"""What a cell is told to do, once the overrides are applied; and the YAML keys that say it."""

import re

from msgspec import Struct, field

from manycell.config.shapes import (
    BOOLEAN,
    COUNT,
    SECONDS,
    TEXT,
    ListOf,
    Named,
    Record,
    Value,
    Words,
    choice,
    count,
)


class Build(Struct, frozen=True):
    system: str | None = None
    source: str = "."
    type: str = "release"
    cflags: tuple[str, ...] = ()
    cxxflags: tuple[str, ...] = ()
    fflags: tuple[str, ...] = ()
    cudaflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    options: dict[str, str] = field(default_factory=dict)
    fortran: bool | None = None
    cuda_architectures: tuple[str, ...] = ()
    cuda_fast_math: bool = False
    command: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    allow_pure: bool = False
    exports: tuple[str, ...] = ()
    timeout: float = 3600


class Suite(Struct, frozen=True):
    kind: str = "pytest"
    path: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    junit: str | None = None
    timeout: float | None = None
    collect_timeout: float | None = None
    workers: int | str = 0
    retries: int = 0
    enabled: bool = True


class Interpreter(Struct, frozen=True):
    path: str | None = None
    archive: str | None = None
    sha256: str | None = None


class NamedCompiler(Struct, frozen=True):
    c: str
    cxx: str | None = None
    fortran: str | None = None


class NativeDeps(Struct, frozen=True):
    conda: tuple[str, ...] = ()
    debian: tuple[str, ...] = ()


class Settings(Struct, frozen=True):
    build: Build = Build()
    deps: tuple[str, ...] = ()
    native_deps: NativeDeps = NativeDeps()
    env: dict[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    suites: dict[str, Suite] = field(default_factory=dict)
    compilers: dict[str, NamedCompiler] = field(default_factory=dict)
    interpreter: Interpreter | None = None
    cuda_root: str | None = None
    high_addresses: bool = True
    allow_failure: bool = False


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


_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,59}"
_NAME_ADVICE = "Use up to 60 letters, digits, dots, dashes and underscores."
_FLAGS = Words()
_COMMAND = Words(TEXT, replaces=True)

BUILD = Record(
    {
        "system": (
            choice("cmake", "meson", "python", "command", "none"),
            "The build system; detected when absent.",
        ),
        "source": (TEXT, "The folder to build; by default that of this file."),
        "type": (
            choice("release", "debug", "relwithdebinfo", "minsizerel"),
            "The build type; release by default.",
        ),
        "cflags": (_FLAGS, "Flags for C, after the build type's."),
        "cxxflags": (_FLAGS, "Flags for C++."),
        "fflags": (_FLAGS, "Flags for Fortran."),
        "cudaflags": (_FLAGS, "Flags for nvcc."),
        "ldflags": (_FLAGS, "Flags for linking."),
        "options": (
            Named(TEXT, r"[^\s=]+", "Use no spaces and no `=`."),
            "Options of the build system.",
        ),
        "fortran": (BOOLEAN, "Whether a Fortran compiler is needed; detected when absent."),
        "cuda_architectures": (
            ListOf(Value(_architectures)),
            "The sm targets, such as [80, 90].",
        ),
        "cuda_fast_math": (BOOLEAN, "Pass --use_fast_math to nvcc."),
        "command": (_COMMAND, "For system: command, what builds; make by default."),
        "extras": (ListOf(), "For system: python, the package's extras to install."),
        "allow_pure": (BOOLEAN, "For system: python, accept a wheel without native code."),
        "exports": (ListOf(), "Symbols that a built library must export."),
        "timeout": (SECONDS, "Seconds for each build step."),
    }
)
SUITE = Record(
    {
        "kind": (choice("pytest", "benchmark", "ctest", "command"), "pytest by default."),
        "path": (ListOf(), "A file, a folder or a list of them."),
        "args": (Words(TEXT), "More arguments for pytest, or ctest's selection options."),
        "command": (_COMMAND, "For kind: command, the program and its arguments."),
        "junit": (TEXT, "For kind: command, the JUnit file that it writes."),
        "timeout": (SECONDS, "Seconds for one test."),
        "collect_timeout": (SECONDS, "Seconds for pytest to start and collect, and to exit."),
        "workers": (
            Value(_workers, {"anyOf": [{"type": "integer", "minimum": 0}, {"const": "auto"}]}),
            "The number of pytest-xdist workers, or auto.",
        ),
        "retries": (COUNT, "How often to run a failed test again. A late pass is flaky."),
        "enabled": (BOOLEAN, "Set to false in an override to leave the suite out of some cells."),
    },
    lone="path",
)
INTERPRETER = Record(
    {
        "path": (TEXT, "The Python executable."),
        "archive": (TEXT, "A path or URL of a zip or tar file that holds the Python."),
        "sha256": (Value(_sha256, {"type": "string"}), "The archive's SHA-256."),
    },
    lone="path",
)
COMPILER = Record(
    {
        "c": (TEXT, "The C compiler."),
        "cxx": (TEXT, "The C++ compiler; by default the one beside the C compiler."),
        "fortran": (TEXT, "The Fortran compiler."),
    },
    lone="c",
)
NATIVE_DEPS = Record(
    {
        "conda": (ListOf(), "Packages from conda-forge, for the cell's target."),
        "debian": (ListOf(), "Packages from Debian, for the cell's target."),
    }
)
SETTINGS = Record(
    {
        "build": (BUILD, "How to build."),
        "deps": (ListOf(), "Requirement lines, or `-r FILE`."),
        "native_deps": (NATIVE_DEPS, "Native libraries for the build and the tests."),
        "env": (
            Named(TEXT, r"[^\s=]+", "Use no spaces and no `=`."),
            "Variables for the build and the tests.",
        ),
        "pass_env": (Words(), "Names or globs of your variables to let in."),
        "suites": (Named(SUITE, _NAME, _NAME_ADVICE), "The test suites, by name."),
        "compilers": (Named(COMPILER, _NAME, _NAME_ADVICE), "Compilers given by path, by name."),
        "interpreter": (INTERPRETER, "The cell's Python."),
        "cuda_root": (TEXT, "An installed CUDA toolkit."),
        "high_addresses": (BOOLEAN, "Keep allocations above 4 GB in 64-bit cells; on by default."),
        "allow_failure": (BOOLEAN, "A failure of the cell does not fail the run."),
    }
)
