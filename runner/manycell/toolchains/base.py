"""What a toolchain is asked for, and what it gives."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.artifacts.headers import is_binary_for
from manycell.axes.libc import Libc
from manycell.driver.installation import (
    CELL_STUBS,
    STUBS_VARIABLE,
    ToolCommand,
    Toolset,
    install_cell_driver,
    install_shared_driver,
    is_driver_available,
)
from manycell.driver.orders import Additions, ProgramAdapter
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.keys import compute_key, identify_file
from manycell.system.process import environment, query_program

PROGRAMS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "gfortran", "nvcc")
"""What a cell itself can put on PATH."""
BINUTILS = (
    "ar",
    "ranlib",
    "strip",
    "nm",
    "objcopy",
    "addr2line",
    "windres",
    "dlltool",
    "objdump",
    "readelf",
    "ld",
    "as",
)
# The same sources must give the same DLL, or `--changed` would never find one unchanged.
REPRODUCIBLE = ("-Wl,--no-insert-timestamp",)
_VARIABLES = {"c": "CC", "cxx": "CXX", "fortran": "FC", "ar": "AR", "ranlib": "RANLIB"}


class CompilerRequest(Struct, frozen=True):
    platform: Platform
    family: str
    version: str | None = None
    newest: int | None = None
    """The newest major version, or toolset of MSVC, that the cell's CUDA toolkit accepts."""
    fortran: bool = False
    host_tools: bool = True
    """Whether a compiler on PATH will do."""
    libc: Libc = Libc()

    def version_to_fetch(self, usual: int) -> str:
        return self.version or str(min(usual, self.newest or usual))


class Compilers(Struct, frozen=True, dict=True):
    """A cell's compilers and binary utilities, ready to be called."""

    tools: dict[str, Path]
    """The programs by role: `c`, and where there are such, `cxx`, `fortran` and BINUTILS."""
    origin: str
    libraries: tuple[Path, ...] = ()
    """Folders with the run-time libraries that built code may need."""
    env: dict[str, str] = {}
    ldflags: tuple[str, ...] = ()
    cmake: dict[str, str] = {}
    for_build: dict[str, str] = {}
    """CC_FOR_BUILD and its kin."""
    are_mixed: bool = False
    """Whether C++ comes from another family than C."""
    toolset: Toolset | None = None
    """The real tools behind `tools`. It is None on a host that has no driver."""
    shared: "Compilers | None" = None
    """The same compilers without the cell's changes, if `tools` apply any."""
    changes_key: str = ""
    """A key of those changes."""

    @property
    def c(self) -> Path:
        """The C compiler."""
        return self.tools["c"]

    @property
    def commands(self) -> dict[str, ToolCommand]:
        """The real tools by role, for a toolchain that builds on this one."""
        if self.toolset:
            return dict(self.toolset.commands)
        return {role: ToolCommand((path,)) for role, path in self.tools.items()}

    @cached_property
    def key(self) -> str:
        """A key that changes when a compiler does."""
        if self.toolset:
            return self.toolset.compute_key()
        return compute_key(
            {role: identify_file(path) for role, path in self.tools.items()}, self.env
        )

    @property
    def plain(self) -> "Compilers":
        """The compilers for what several cells share."""
        return self.shared or self

    def with_cell_driver(
        self,
        adapter: ProgramAdapter | None,
        additions: Sequence[Additions],
        nvcc: Path | None,
        work: Path,
    ) -> "Compilers":
        """Return these compilers behind a driver in the cell's folder, which applies changes."""
        if not self.toolset:
            return self
        commands = self.commands
        if nvcc:
            host_compiler = work / CELL_STUBS / self.tools["cxx"].name
            commands["nvcc"] = ToolCommand((nvcc,), {"NVCC_CCBIN": str(host_compiler)})
        toolset = replace(self.toolset, commands=commands)
        tools = install_cell_driver(toolset, adapter, additions, work)
        return replace(self, tools=tools, shared=self, changes_key=compute_key(adapter, additions))

    def added_to(self, env: Mapping[str, str], folders: Sequence[Path] = ()) -> dict[str, str]:
        env = {**self.env, **self.for_build, **env, STUBS_VARIABLE: str(self.c.parent)}
        environment.prepend_to_search_path(env, "PATH", [self.c.parent, *folders])
        # Bare names, found on PATH: make and setuptools split a path at its spaces.
        roles = _VARIABLES.keys() & self.tools.keys()
        return env | {_VARIABLES[role]: self.tools[role].name for role in roles}


class Toolchain(Struct, frozen=True):
    def bundles(self) -> list[Bundle]:
        """What `prepare` will fetch."""
        return []

    @abstractmethod
    def prepare(self, provisioner: Provisioner) -> Compilers: ...


def make_compilers(toolset: Toolset, origin: str, provisioner: Provisioner) -> Compilers:
    """Return compilers that start these tools through the driver, where the host can run it."""
    if is_driver_available():
        return Compilers(install_shared_driver(toolset, provisioner), origin, toolset=toolset)
    programs = {role: Path(command.words[0]) for role, command in toolset.commands.items()}
    return Compilers(programs, origin)


def find_prefixed_tools(
    folder: Path, prefix: str, env: Mapping[str, str] | None = None
) -> dict[str, ToolCommand]:
    """Return, by role, the GNU tools in a folder whose names start with `prefix`."""
    names = {"c": "gcc", "cxx": "g++", "fortran": "gfortran"} | {name: name for name in BINUTILS}
    commands = {}
    for role, name in names.items():
        # Debian adds an ending to some.
        for ending in ("-posix", "", "-[0-9]*"):
            paths = sorted(folder.glob(f"{prefix}{name}{ending}"))
            if paths:
                commands[role] = ToolCommand((paths[0],), env or {})
                break
    return commands


def own_file(compiler: Path, name: str, platform: Platform) -> Path | None:
    """A library that the compiler would link."""
    found = Path(query_program([compiler, f"-print-file-name={name}"]) or "")
    return found.resolve() if found.is_absolute() and is_binary_for(found, platform) else None
