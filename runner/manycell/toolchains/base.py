"""What a toolchain is asked for, and what it gives."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Supplies, wrapper
from manycell.system.files import identity
from manycell.system.process.launcher import Argv

BINUTILS = ("ar", "ranlib", "strip", "nm", "objcopy", "windres", "dlltool")
# The same sources must give the same DLL, or `--changed` would never find one unchanged.
REPRODUCIBLE = ("-Wl,--no-insert-timestamp",)


@dataclass(frozen=True)
class Wanted:
    platform: Platform
    family: str
    version: str | None = None
    newest: int | None = None
    """The newest major version that the cell's CUDA toolkit accepts."""
    fortran: bool = False

    def version_to_fetch(self, usual: int) -> str:
        return self.version or str(min(usual, self.newest or usual))


@dataclass(frozen=True)
class Compilers:
    tools: dict[str, Path]
    """By role: `c`, and where there are such, `cxx`, `fortran` and those of BINUTILS."""
    origin: str
    libraries: tuple[Path, ...] = ()
    """Folders with the run-time libraries that built code may need."""
    env: dict[str, str] = field(default_factory=dict)
    ldflags: tuple[str, ...] = ()
    cmake: dict[str, str] = field(default_factory=dict)
    msvc_flags: bool = False

    @property
    def c(self) -> Path:
        return self.tools["c"]

    @property
    def key(self) -> object:
        """Changes when a compiler does."""
        return {role: identity(path) for role, path in self.tools.items()}, self.env


class Toolchain(Protocol):
    def bundles(self) -> list[Bundle]:
        """What `prepare` will fetch."""

    def prepare(self, supplies: Supplies) -> Compilers: ...


def wrap(
    supplies: Supplies,
    platform: Platform,
    family: str,
    commands: Mapping[str, Argv],
    *,
    libraries: tuple[Path, ...] = (),
    env: Mapping[str, str] | None = None,
) -> dict[str, Path]:
    """One program for each role, all in one folder, under every name that builds look for."""
    if os.name == "nt":
        return {role: Path(command[0]) for role, command in commands.items()}
    c, cxx = ("clang", "clang++") if family == "clang" else ("gcc", "g++")
    names = {"c": (c, "cc"), "cxx": (cxx, "c++"), "fortran": ("gfortran",)}
    texts = {
        f"{prefix}{name}": wrapper(command, env, libraries)
        for role, command in commands.items()
        for name in names.get(role, (role,))
        for prefix in ("", f"{platform.triple}-")
    }
    real = [identity(Path(command[0])) for command in commands.values()]
    folder = supplies.scripts(f"{family}-{platform}", texts, real)
    return {role: folder / names.get(role, (role,))[0] for role in commands}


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
