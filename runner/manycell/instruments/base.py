"""The hooks of an instrument, in the order in which a cell calls them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from manycell.axes import Cell
from manycell.axes.libc import Libc
from manycell.builders.environment import BuildEnvironment
from manycell.driver.orders import Additions
from manycell.model.failures import Failure
from manycell.model.results import Binary, Fact
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.pyenv.virtualenvs import Venv
from manycell.runtimes.base import Runtime
from manycell.suites.watch import Watch
from manycell.toolchains.base import CompilerRequest, Compilers
from manycell.toolchains.cuda import Toolkit
from manycell.workspace.folders import CellFolders


class Effects(Struct, frozen=True, kw_only=True):
    """What having an instrument means for the rest of a cell."""

    is_intrusive: bool = False
    """Whether the cell's code runs under the instrument.

    If so, no benchmark is timed, and the host's Python and valgrind are not used on that code.
    """
    has_own_compiler: bool = False
    """Whether the instrument compiles the cell's code itself, so that code is not foreign."""
    runs_kernels: bool = False
    """Whether the instrument runs CUDA kernels itself, so that the cell needs no GPU."""
    no_gpu: str = ""
    """Why no kernel of the cell can run on any GPU, if that is so."""
    slowdown: int = 1
    """What the default time limits are multiplied by."""
    libc: Libc = Libc()
    """The C library that the cell must have, if its matrix names none."""
    passed_variables: tuple[str, ...] = ()
    """Globs of the user's variables that reach the cell without `pass_env`."""


class ProvisionedTools(Struct, frozen=True, kw_only=True):
    """A cell whose compilers and runtime are at hand, and that has not been built yet."""

    cell: Cell
    folders: CellFolders
    compilers: Compilers
    runtime: Runtime
    toolkit: Toolkit | None
    library_folders: Sequence[Path]
    """The folders with the libraries of `native_deps`."""
    is_emulated: bool
    provisioner: Provisioner


class Preparation(Struct, frozen=True, kw_only=True):
    """What an instrument changes about a cell's build and its processes."""

    additions: Additions | None = None
    """What the driver adds to each compilation and link."""
    toolkit: Toolkit | None = None
    """The CUDA toolkit that the build gets in the place of the real one."""
    isolates_libraries: bool = False
    """Whether the cell's libraries would break the host's programs, which must not find them."""
    needs_fixed_layout: bool = False
    """Whether addresses must not be randomised."""
    tools: Mapping[str, str] = {}
    """Entries for `tools` in the results, such as a program's version."""


class BinaryNotes(Struct, frozen=True, kw_only=True):
    """What an instrument has to say about a build's binaries."""

    facts: dict[str, Fact] = {}
    problems: dict[str, Failure] = {}
    """Messages that fail the cell before any test runs, each with its kind."""
    warnings: list[str] = []


class TestedCell(Struct, frozen=True, kw_only=True):
    """A built cell in which one suite is about to run."""

    __test__ = False

    suite: str
    build: BuildEnvironment
    binaries: Sequence[Binary]
    venv: Venv | None
    env: Mapping[str, str]
    """The tests' variables so far."""
    has_gpu: bool
    provisioner: Provisioner


class SuiteSetup(Struct, frozen=True, kw_only=True):
    """What an instrument adds to one suite."""

    variables: Mapping[str, str] = {}
    prefix: Sequence[str] = ()
    """Words to put in front of the suite's command."""
    watch: Watch | None = None
    """The hooks before and after each test."""


class Instrument:
    """The base class of the instruments. Each hook does nothing unless it is overridden."""

    def get_effects(self) -> Effects:
        """Return what the instrument means for the rest of the cell."""
        return Effects()

    def accepts_host_compiler(self, request: CompilerRequest) -> bool:
        """Return whether a compiler on the host's PATH will do. Otherwise one is fetched."""
        return True

    def check_possible(self, *, compiles: bool, is_emulated: bool) -> None:
        """Raise Unavailable if the instrument cannot work in this cell.

        `compiles` is false in a cell that tests ready-made wheels.
        """

    def list_bundles(self) -> list[Bundle]:
        """Return what `prepare` will fetch."""
        return []

    def prepare(self, tools: ProvisionedTools) -> Preparation:
        """Fetch and build what the instrument needs, and return how the build is to change."""
        return Preparation()

    def check_failed_build(self) -> None:
        """Raise Unavailable if a build has failed for a limit of the instrument."""

    def list_python_files(self) -> Mapping[str, str]:
        """Return the texts of files for the cell's site-packages, by their paths there."""
        return {}

    def inspect_binaries(self, binaries: Sequence[Binary]) -> BinaryNotes:
        """Return the instrument's facts, problems and warnings about the built binaries."""
        return BinaryNotes()

    def set_up_suite(self, tested: TestedCell) -> SuiteSetup:
        """Return the variables and the hooks for one suite."""
        return SuiteSetup()

    def find_shortfall(self) -> str | None:
        """Return why a cell that has run all its tests counts only as `partial`, if it does."""
        return None


def list_maths_library(tools: ProvisionedTools) -> tuple[str, ...]:
    """Return the option that links libm, where that is a library of its own.

    A project may get by without it only as long as the optimiser inlines `sin` or `sqrt`.
    """
    return ("-lm",) if tools.cell.platform.system.binary_format == "ELF" else ()
