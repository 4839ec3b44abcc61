"""What a toolchain is asked for, and what it gives."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from manycell.artifacts.headers import is_binary_for
from manycell.axes.libc import Libc
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.keys import digest, identity
from manycell.system.process import Argv, environment, probe
from manycell.system.scripts import wrapper
from manycell.toolchains import line_tables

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
OWN_FOLDER = "MANYCELL_COMPILERS"
# The same sources must give the same DLL, or `--changed` would never find one unchanged.
REPRODUCIBLE = ("-Wl,--no-insert-timestamp",)
_VARIABLES = {"c": "CC", "cxx": "CXX", "fortran": "FC", "ar": "AR", "ranlib": "RANLIB"}
Commands = dict[str, list[str | Path]]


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
    tools: dict[str, Path]
    """By role: `c`, and where there are such, `cxx`, `fortran` and those of BINUTILS."""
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
    inner: "Compilers | None" = None
    """Where `tools` also make a cell's programs able to start, the same without that."""

    @property
    def c(self) -> Path:
        return self.tools["c"]

    @cached_property
    def key(self) -> str:
        """Changes when a compiler does."""
        return digest({role: identity(path) for role, path in self.plain.tools.items()}, self.env)

    @property
    def plain(self) -> "Compilers":
        """For what several cells share."""
        return self.inner or self

    def added_to(self, env: Mapping[str, str], folders: Sequence[Path] = ()) -> dict[str, str]:
        env = {**self.env, **self.for_build, **env, OWN_FOLDER: str(self.c.parent)}
        environment.prepend(env, "PATH", [self.c.parent, *folders])
        # Bare names, found on PATH: make and setuptools split a path at its spaces.
        roles = _VARIABLES.keys() & self.tools.keys()
        return env | {_VARIABLES[role]: self.tools[role].name for role in roles}


class Toolchain(Struct, frozen=True):
    def bundles(self) -> list[Bundle]:
        """What `prepare` will fetch."""
        return []

    @abstractmethod
    def prepare(self, provisioner: Provisioner) -> Compilers: ...


def wrap(
    provisioner: Provisioner,
    platform: Platform,
    family: str,
    commands: Mapping[str, Argv],
    env: Mapping[str, str] | None = None,
    *,
    before: Mapping[str, str] = {},
) -> dict[str, Path]:
    """One program for each role, all in one folder, under every name that builds look for.

    `before` has, by role, lines of shell to run first.
    """
    if os.name == "nt":
        return {role: Path(command[0]) for role, command in commands.items()}
    names = _names(family)
    # A compiler may be a script or ccache, which looks for `gcc` on PATH, and must not find this.
    scripts = {
        role: wrapper(
            command,
            env,
            OWN_FOLDER if role in names else "",
            before.get(role, "")
            + (line_tables.keeping(family, role, command) if platform.system.embeds_lines else ""),
        )
        for role, command in commands.items()
    }
    texts = {
        f"{prefix}{name}": script
        for role, script in scripts.items()
        for name in names.get(role, (role,))
        for prefix in ("", f"{platform.triple}-")
    }
    real = [identity(Path(command[0])) for command in commands.values()]
    folder = provisioner.scripts(f"{family}-{platform}", texts, real)
    return {role: folder / names.get(role, (role,))[0] for role in commands}


@cache
def _names(family: str) -> dict[str, list[str]]:
    """Its own name first. Under any other that the host answers to, the cell's compiler must."""
    names = {
        "c": ["gcc", "clang", "cc"],
        "cxx": ["g++", "clang++", "c++"],
        "fortran": ["gfortran", "f95"],
    }
    folders = filter(os.path.isdir, os.get_exec_path())
    present = [
        name for folder in folders if os.access(folder, os.R_OK) for name in os.listdir(folder)
    ]
    versioned = sorted({name for name in present if name[-1:].isdigit() and "-" in name})
    for plain in names.values():
        plain.sort(key=lambda name: family == "clang" and not name.startswith("clang"))
        plain += [name for name in versioned if name.rstrip("0123456789.")[:-1] in plain]
    return names


def prefixed(folder: Path, prefix: str, *, compilers: bool = True) -> dict[str, list[Path]]:
    """The GNU tools in `folder` whose names start with `prefix`. Debian adds endings to some."""
    names = {"c": "gcc", "cxx": "g++", "fortran": "gfortran"} if compilers else {}
    found = {}
    for role, name in (names | {name: name for name in BINUTILS}).items():
        for ending in ("-posix", "", "-[0-9]*"):
            if paths := sorted(folder.glob(f"{prefix}{name}{ending}")):
                found[role] = paths[:1]
                break
    return found


def own_file(compiler: Path, name: str, platform: Platform) -> Path | None:
    """A library that the compiler would link."""
    found = Path(probe([compiler, f"-print-file-name={name}"]) or "")
    return found.resolve() if found.is_absolute() and is_binary_for(found, platform) else None
