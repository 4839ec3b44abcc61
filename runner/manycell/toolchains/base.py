"""The types that all toolchains share: the request, the toolchain, and the ready compilers."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.artifacts.headers import is_binary_for
from manycell.axes.libc import Libc
from manycell.driver import bypass
from manycell.driver.installation import (
    CELL_STUBS,
    STUBS_VARIABLE,
    ToolCommand,
    Toolset,
    install_cell_driver,
    install_shared_driver,
    is_driver_available,
)
from manycell.driver.orders import LINKER_ROLE, Additions, LinkLog, ProgramAdapter
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.keys import compute_key, identify_file
from manycell.system.process import environment, query_program
from manycell.workspace.folders import CellFolders

CELL_COMPILER_NAMES = ("cc", "c++", "gcc", "g++", "clang", "clang++", "gfortran", "nvcc")
"""The compilers that a cell can put on PATH itself, so that the host need not have them."""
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
"""The binary utilities that a toolchain may have. The role of each is its name."""
REPRODUCIBLE_DLL_FLAGS = ("-Wl,--no-insert-timestamp",)
"""The same sources must give the same DLL, or `--changed` would never find one unchanged."""

_VARIABLES_BY_ROLE = {"c": "CC", "cxx": "CXX", "fortran": "FC", "ar": "AR", "ranlib": "RANLIB"}
_GNU_COMPILERS_BY_ROLE = {"c": "gcc", "cxx": "g++", "fortran": "gfortran"}


class CompilerRequest(Struct, frozen=True):
    """What a cell needs of its compiler."""

    platform: Platform
    """The platform to build for."""
    family: str
    version: str | None = None
    """The version that the cell's id names, if any."""
    newest_accepted: int | None = None
    """The newest major version, or toolset of MSVC, that the cell's CUDA toolkit accepts."""
    fortran: bool = False
    """Whether a Fortran compiler is needed too."""
    host_tools: bool = True
    """Whether a compiler on PATH will do."""
    libc: Libc = Libc()

    def choose_version_to_fetch(self, default: int) -> str:
        """Return the requested version, or else the default, lowered to what CUDA accepts."""
        if self.version:
            return self.version
        if self.newest_accepted:
            return str(min(default, self.newest_accepted))
        return str(default)


class Compilers(Struct, frozen=True, dict=True):
    """A cell's compilers and binary utilities, ready to be called."""

    tools: dict[str, Path]
    """The programs by role: `c`, and where there are such, `cxx`, `fortran` and BINUTILS."""
    origin: str
    """Where they are from, such as "host" or "conda-forge"."""
    libraries: tuple[Path, ...] = ()
    """Folders with the run-time libraries that built code may need."""
    env: dict[str, str] = {}
    """The variables that the tools need."""
    ldflags: tuple[str, ...] = ()
    """The flags that each link needs."""
    cmake: dict[str, str] = {}
    """The variables that CMake must be given for these tools."""
    system_headers: tuple[Path, ...] = ()
    """The folders with the target's headers, if the compiler cannot be asked for them."""
    sdk_origin: str = ""
    """Where clang-cl's headers and libraries are from."""
    has_substitute_sdk: bool = False
    """Whether those are not Microsoft's."""
    for_build_variables: dict[str, str] = {}
    """Variables such as CC_FOR_BUILD, which name the compilers for the host."""
    for_build_key: str = ""
    """A key that changes when those compilers do."""
    toolset: Toolset | None = None
    """The real tools behind `tools`. It is None on a host that has no driver."""
    unchanged: "Compilers | None" = None
    """The same compilers without the cell's changes, if `tools` apply any."""
    changes_key: str = ""
    """A key of those changes."""
    flags_key: str = ""
    """A key of those changes that alter an object file, which a build's commands do not show."""

    @property
    def c(self) -> Path:
        """The C compiler."""
        return self.tools["c"]

    @property
    def stands_in_for_cl(self) -> bool:
        """Whether these are clang-cl's tools behind the driver."""
        return LINKER_ROLE in self.tools

    @property
    def commands(self) -> dict[str, ToolCommand]:
        """A new dict of the real tools by role, for a toolchain that builds on this one."""
        if self.toolset:
            return dict(self.toolset.commands)
        return {role: ToolCommand(words=(path,)) for role, path in self.tools.items()}

    @cached_property
    def key(self) -> str:
        """A key that changes when a compiler does."""
        if self.toolset:
            return self.toolset.key
        identities = {role: identify_file(path) for role, path in self.tools.items()}
        return compute_key(identities, self.env)

    @property
    def without_cell_changes(self) -> "Compilers":
        """The compilers without this cell's changes, for building what several cells share."""
        return self.unchanged or self

    def with_cell_driver(
        self,
        adapter: ProgramAdapter | None,
        additions: Sequence[Additions],
        nvcc: Path | None,
        link_log: LinkLog,
        folders: CellFolders,
        provisioner: Provisioner,
        name: str = CELL_STUBS,
    ) -> "Compilers":
        """Return these compilers behind a driver in the cell's folder, which applies changes.

        `name` is that of the driver's own folder there.
        """
        if not self.toolset:
            return self
        work = folders.work
        # The project's path may have a space, at which a script splits `$(command -v cc)`.
        link = provisioner.link_folder(work / name, owner=(work, name))
        commands = self.commands
        if nvcc:
            host_compiler = link / self.tools["cxx"].name
            commands["nvcc"] = ToolCommand(words=(nvcc,), env={"NVCC_CCBIN": str(host_compiler)})
        toolset = replace(self.toolset, commands=commands)
        stubs = install_cell_driver(toolset, adapter, additions, work, link_log, name)

        changes_key = compute_key(adapter, additions)
        env = self.env | bypass.make_variables(link, folders.build_tree)
        # ccache would tell compilers apart by the size and time of their stubs.
        env["CCACHE_COMPILERCHECK"] = f"string:{self.key}{changes_key}"
        # A change in the flags for links leaves the objects fit to keep.
        matrix_flags = [
            (added.matrix_flags.by_language, added.matrix_flags.exempt_globs)
            for added in additions
            if added.matrix_flags
        ]
        delegates = [
            (added.delegate, added.delegate_option) for added in additions if added.delegate
        ]
        return replace(
            self,
            tools={role: link / stub.name for role, stub in stubs.items()},
            env=env,
            unchanged=self,
            changes_key=changes_key,
            flags_key=compute_key(matrix_flags, delegates) if matrix_flags or delegates else "",
        )

    def with_fixed_paths(self, work: Path, provisioner: Provisioner) -> "Compilers":
        """Return these compilers under paths that a cell's build can remember.

        The shared stubs' own folder differs from one installation of manycell to another.
        """
        if not self.toolset:
            return self
        link = provisioner.link_folder(self.c.parent, owner=(work, "shared"))
        return replace(self, tools={role: link / stub.name for role, stub in self.tools.items()})

    def add_to_environment(
        self, env: Mapping[str, str], folders: Sequence[Path] = ()
    ) -> dict[str, str]:
        """Return `env` with what a build needs to use these compilers, such as CC.

        PATH starts with the compilers' folder, and then `folders`.
        """
        build_env = {**self.env, **self.for_build_variables, **env}
        build_env[STUBS_VARIABLE] = str(self.c.parent)
        environment.prepend_to_search_path(build_env, "PATH", [self.c.parent, *folders])
        for role, variable in _VARIABLES_BY_ROLE.items():
            if role in self.tools:
                # A bare name, found on PATH: make and setuptools split a path at its spaces.
                build_env[variable] = self.tools[role].name
        return build_env


class Toolchain(Struct, frozen=True):
    """The base class of compilers that have been chosen for a cell, and not yet fetched."""

    def list_bundles(self) -> list[Bundle]:
        """Return what `prepare` will fetch."""
        return []

    @abstractmethod
    def prepare(self, provisioner: Provisioner) -> Compilers:
        """Fetch what is missing, and return the compilers."""


def make_compilers(toolset: Toolset, origin: str, provisioner: Provisioner) -> Compilers:
    """Return compilers that start these tools through the driver, where the host can run it."""
    if is_driver_available():
        stubs = install_shared_driver(toolset, provisioner)
        return Compilers(tools=stubs, origin=origin, toolset=toolset)
    programs = {role: Path(command.words[0]) for role, command in toolset.commands.items()}
    return Compilers(tools=programs, origin=origin)


def find_prefixed_tools(
    folder: Path, prefix: str, env: Mapping[str, str] | None = None
) -> dict[str, ToolCommand]:
    """Return, by role, the GNU tools in a folder whose names start with `prefix`."""
    names = _GNU_COMPILERS_BY_ROLE | {name: name for name in BINUTILS}
    commands = {}
    for role, name in names.items():
        # Debian adds the thread model or the version to some names.
        for ending in ("-posix", "", "-[0-9]*"):
            paths = sorted(folder.glob(f"{prefix}{name}{ending}"))
            if paths:
                commands[role] = ToolCommand(words=(paths[0],), env=env or {})
                break
    return commands


def ask_for_library_path(compiler: Path, name: str) -> Path | None:
    """Return where gcc or clang says that it finds a library, or None if it does not find it."""
    answer = Path(query_program([compiler, f"-print-file-name={name}"]) or "")
    # For a file that it does not find, the compiler prints the bare name.
    return answer if answer.is_absolute() else None


def find_compiler_library(compiler: Path, name: str, platform: Platform) -> Path | None:
    """Return the real path of a library that the compiler would link, if it is for the platform."""
    library = ask_for_library_path(compiler, name)
    if library and is_binary_for(library, platform):
        return library.resolve()
    return None
