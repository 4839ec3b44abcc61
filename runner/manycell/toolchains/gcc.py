"""gcc for Linux: conda-forge's, any x86-64 one with -m32, and Debian's cross compilers."""

import re
from pathlib import Path
from platform import libc_ver

from msgspec.structs import replace

from manycell.axes.libc import Libc
from manycell.driver.installation import Toolset
from manycell.host import apt_sources, machine
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.debian.bundles import create_host_bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.process import Launcher
from manycell.toolchains import installed, sysroot
from manycell.toolchains.base import (
    BINUTILS,
    CompilerRequest,
    Compilers,
    Toolchain,
    find_prefixed_tools,
    make_compilers,
)

USUAL_VERSION = 14
NEWEST_VERSION = 16


def choose(request: CompilerRequest) -> Toolchain:
    host = machine.detect_host()
    if request.platform == host:
        return installed.find(request) or FromConda(request)
    # Another release's cross compiler links against a C library that the cell does not have.
    is_debians = apt_sources.is_host_release(request.platform.release)
    if is_debians and (found := installed.find(request)):
        return found
    if host.arch == request.platform.arch == "x86" and not request.fortran:
        wide = choose(replace(request, platform=host, host_tools=request.host_tools and is_debians))
        if request.version or (is_debians and not wide.bundles()):
            return Multilib(request, wide)
    return Cross(request)


def conda_sysroot(libc: Libc) -> tuple[str, ...]:
    """From glibc 2.34 on, threads need no -pthread; builds that work on such a host rely on it."""
    own = tuple(map(int, re.findall(r"\d+", libc_ver()[1])))
    version = libc.version or ("2.34" if own >= (2, 34) else "2.17")
    return f"sysroot_{machine.detect_host().conda}={version}", *libc.conda_specs


def conda_ldflags(folder: Path) -> tuple[str, ...]:
    """ld would not find libstdc++ when it links a C program with a library in C++."""
    return (f"-Wl,-rpath-link,{folder / 'lib'}",)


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


def _finish_cross(folder: Path, launcher: Launcher) -> None:
    tree.bind_programs(folder, machine.detect_host(), launcher)
    _drop_preinclude(folder, launcher)


class FromConda(Toolchain, frozen=True):
    request: CompilerRequest

    def bundles(self) -> list[Bundle]:
        version = self.request.version_to_fetch(USUAL_VERSION)
        subdir = machine.detect_host().conda
        languages = ["gcc", "gxx", *(["gfortran"] if self.request.fortran else [])]
        specs = (
            *(f"{name}_impl_{subdir}={version}" for name in languages),
            *conda_sysroot(self.request.libc),
        )
        name = f"gcc {version}{' with gfortran' if self.request.fortran else ''}"
        return [Bundle(name, "conda", specs, subdir, post_unpack=_escape_prefix)]

    def prepare(self, provisioner: Provisioner) -> Compilers:
        folder = provisioner.fetch_bundle(self.bundles()[0])
        prefix = f"{machine.detect_host().processor}-conda-linux-gnu-"
        toolset = Toolset(self.request.platform, "gcc", find_prefixed_tools(folder / "bin", prefix))
        compilers = make_compilers(toolset, "conda-forge", provisioner)
        return replace(compilers, ldflags=conda_ldflags(folder))


class Multilib(Toolchain, frozen=True):
    """A 64-bit compiler, with -m32 and Debian's 32-bit libraries."""

    request: CompilerRequest
    wide: Toolchain

    def bundles(self) -> list[Bundle]:
        return [*self.wide.bundles(), sysroot.bundle(self.request.platform)]

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        wide = self.wide.prepare(provisioner)
        root = provisioner.fetch_bundle(sysroot.bundle(platform))
        include = root / "usr/include"
        own = sysroot.gcc_folder(root)
        folders = (own, *tree.list_library_folders(root, platform))
        options = ["-m32", f"--sysroot={root}", f"-idirafter{include / platform.multiarch}"]
        options += [f"-B{folder}/" for folder in folders]
        headers = (include / "c++", include / platform.multiarch / "c++")
        cxx = ["-nostdinc++", *(f"-isystem{folder / own.name}" for folder in headers)]
        commands = wide.commands
        commands.pop("fortran", None)
        commands["c"] = commands["c"].with_options(*options)
        commands["cxx"] = commands["cxx"].with_options(*options, *cxx)
        compilers = make_compilers(Toolset(platform, "gcc", commands), wide.origin, provisioner)
        # ld looks for the libraries of libraries only where it is told.
        return replace(compilers, ldflags=tuple(f"-Wl,-rpath-link,{f}" for f in folders))


class Cross(Toolchain, frozen=True):
    request: CompilerRequest

    def bundles(self) -> list[Bundle]:
        version = self.request.version
        triple = self.request.platform.triple
        major = f"-{version.partition('.')[0]}" if version else ""
        languages = ["g++", *(["gfortran"] if self.request.fortran else [])]
        specs = [f"{name}{major}-{triple.replace('_', '-')}" for name in languages]
        name = f"gcc{major} for {self.request.platform.processor}"
        bundle = create_host_bundle(name, self.request.platform.release, *specs)
        return [replace(bundle, post_unpack=_finish_cross)]

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        folder = provisioner.fetch_bundle(self.bundles()[0])
        env = tree.build_tree_environment(folder, machine.detect_host())
        commands = find_prefixed_tools(folder / "usr/bin", f"{platform.triple}-", env)
        for role in commands.keys() - BINUTILS:
            commands[role] = commands[role].with_options(f"--sysroot={folder}")
        return make_compilers(Toolset(platform, "gcc", commands), "Debian", provisioner)
