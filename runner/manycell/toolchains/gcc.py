"""gcc for Linux: conda-forge's, any x86-64 one with -m32, and Debian's cross compilers."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from platform import libc_ver

from manycell.host import machine
from manycell.provision import debian, sysroot
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Supplies
from manycell.system.process import Launcher
from manycell.toolchains import installed
from manycell.toolchains.base import BINUTILS, Compilers, Toolchain, Wanted, prefixed, wrap

USUAL_VERSION = 14


def choose(wanted: Wanted) -> Toolchain:
    if found := installed.find(wanted):
        return found
    host = machine.host()
    if wanted.platform == host:
        return FromConda(wanted)
    if host.arch == wanted.platform.arch == "x86" and not wanted.fortran:
        wide = choose(replace(wanted, platform=host))
        # Unless a version is asked for, Debian's own compiler is the smaller download.
        if wanted.version or not wide.bundles():
            return Narrowed(wanted, wide)
    return Cross(wanted)


def conda_sysroot() -> str:
    """From glibc 2.34 on, threads need no -pthread; builds that work on such a host rely on it."""
    own = tuple(map(int, re.findall(r"\d+", libc_ver()[1])))
    return f"sysroot_{machine.host().conda}={'2.34' if own >= (2, 34) else '2.17'}"


def _escape_prefix(folder: Path, launcher: Launcher) -> None:
    """The specs file names the folder as an RPATH, and gcc would split it at a space."""
    for specs in folder.glob("lib/gcc/*/*/specs"):
        escaped = re.sub(r"([\s%{}|;\\])", r"\\\1", str(folder))
        text = specs.read_text("utf-8").replace(str(folder), escaped)
        specs.write_text(text, "utf-8")
    _drop_preinclude(folder, launcher)


def _drop_preinclude(folder: Path, launcher: Launcher) -> None:
    """gfortran cannot name this optional header if its path has a space."""
    for header in folder.rglob("math-vector-fortran.h") if " " in str(folder) else ():
        header.unlink()


@dataclass(frozen=True)
class FromConda:
    wanted: Wanted

    def bundles(self) -> list[Bundle]:
        version, subdir = self.wanted.version_to_fetch(USUAL_VERSION), machine.host().conda
        languages = ["gcc", "gxx", *(["gfortran"] if self.wanted.fortran else [])]
        specs = (*(f"{name}_impl_{subdir}={version}" for name in languages), conda_sysroot())
        name = f"gcc {version}{' with gfortran' if self.wanted.fortran else ''}"
        return [Bundle(name, "conda", specs, subdir, finish=_escape_prefix)]

    def prepare(self, supplies: Supplies) -> Compilers:
        folder = supplies.get(self.bundles()[0])
        commands = prefixed(folder / "bin", f"{machine.host().processor}-conda-linux-gnu-")
        return Compilers(wrap(supplies, self.wanted.platform, "gcc", commands), "conda-forge")


@dataclass(frozen=True)
class Narrowed:
    """A 64-bit compiler, with -m32 and Debian's 32-bit libraries."""

    wanted: Wanted
    wide: Toolchain

    def bundles(self) -> list[Bundle]:
        return [*self.wide.bundles(), sysroot.bundle(self.wanted.platform)]

    def prepare(self, supplies: Supplies) -> Compilers:
        platform, wide = self.wanted.platform, self.wide.prepare(supplies)
        root = supplies.get(sysroot.bundle(platform))
        include, own = root / "usr/include", sysroot.gcc_folder(root)
        folders = (own, *debian.library_folders(root, platform))
        options = ["-m32", f"--sysroot={root}", f"-idirafter{include / platform.multiarch}"]
        options += [f"-B{folder}/" for folder in folders]
        headers = (include / "c++", include / platform.multiarch / "c++")
        cxx = ["-nostdinc++", *(f"-isystem{folder / own.name}" for folder in headers)]
        commands: dict[str, list[str | Path]] = {role: [it] for role, it in wide.tools.items()}
        commands.pop("fortran", None)
        commands["c"] += options
        commands["cxx"] += [*options, *cxx]
        tools = wrap(supplies, platform, "gcc", commands)
        # ld looks for the libraries of libraries only where it is told.
        return Compilers(tools, wide.origin, ldflags=tuple(f"-Wl,-rpath-link,{f}" for f in folders))


@dataclass(frozen=True)
class Cross:
    wanted: Wanted

    def bundles(self) -> list[Bundle]:
        version, triple = self.wanted.version, self.wanted.platform.triple
        major = f"-{version.partition('.')[0]}" if version else ""
        languages = ["g++", *(["gfortran"] if self.wanted.fortran else [])]
        specs = [f"{name}{major}-{triple.replace('_', '-')}" for name in languages]
        bundle = debian.for_host(f"gcc{major} for {self.wanted.platform.processor}", *specs)
        return [replace(bundle, finish=_drop_preinclude)]

    def prepare(self, supplies: Supplies) -> Compilers:
        platform, folder = self.wanted.platform, supplies.get(self.bundles()[0])
        found = prefixed(folder / "usr/bin", f"{platform.triple}-")
        commands: dict[str, list[str | Path]] = {
            role: [*path, *([] if role in BINUTILS else [f"--sysroot={folder}"])]
            for role, path in found.items()
        }
        libraries = debian.library_folders(folder, machine.host())
        return Compilers(wrap(supplies, platform, "gcc", commands, libraries=libraries), "Debian")
