"""gcc for Linux: conda-forge's, any x86-64 one with -m32, and Debian's cross compilers."""

import re
from collections.abc import Mapping
from pathlib import Path
from platform import libc_ver

from msgspec.structs import replace

from manycell.axes.libc import Libc
from manycell.driver.installation import ToolCommand, Toolset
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

DEFAULT_VERSION = 14
"""The version that is fetched for a cell that names none."""
NEWEST_VERSION = 16
"""The newest version that is known to be available."""
BINUTILS_THAT_READ_SYMBOLS = ("ar", "ranlib", "nm")
_BINUTILS_OPTIONS_FOR_32_BITS = {"as": ("--32",), "ld": ("-m", "elf_i386")}


def choose_gcc(request: CompilerRequest) -> Toolchain:
    """Return the host's gcc if it suits the request, or else one to fetch."""
    host = machine.detect_host()
    if request.platform == host:
        return installed.find_host_compiler(request) or CondaGcc(request=request)

    # Another release's cross compiler links against a C library that the cell does not have.
    is_same_release = apt_sources.is_host_release(request.platform.release)
    if is_same_release:
        cross_compiler = installed.find_host_compiler(request)
        if cross_compiler:
            return cross_compiler

    if host.arch == request.platform.arch == "x86" and not request.fortran:
        host_tools = request.host_tools and is_same_release
        gcc_64 = choose_gcc(replace(request, platform=host, host_tools=host_tools))
        is_installed = not gcc_64.list_bundles()
        if request.version or (is_same_release and is_installed):
            return MultilibGcc(request=request, gcc_64=gcc_64)
    return DebianCrossGcc(request=request)


def list_conda_sysroot_specs(libc: Libc) -> tuple[str, ...]:
    """Return the conda packages that give a compiler its glibc."""
    version = libc.version or _choose_default_glibc()
    return (f"sysroot_{machine.detect_host().conda}={version}", *libc.conda_specs)


def _choose_default_glibc() -> str:
    """Return the version of conda-forge's glibc that behaves most like the host's."""
    _, host_version = libc_ver()
    host_numbers = tuple(int(number) for number in re.findall(r"\d+", host_version))
    # From glibc 2.34 on, threads need no -pthread. Builds that work on such a host rely on it.
    return "2.34" if host_numbers >= (2, 34) else "2.17"


def list_conda_ldflags(folder: Path) -> tuple[str, ...]:
    """Return the linker flags for a compiler of conda-forge's that is unpacked in a folder."""
    # ld would not find libstdc++ when it links a C program with a library in C++.
    return (f"-Wl,-rpath-link,{folder / 'lib'}",)


def keep_plain_path(
    commands: dict[str, ToolCommand], provisioner: Provisioner
) -> dict[str, ToolCommand]:
    """Return a fetched gcc's or clang's commands, made to go by the path that the store has.

    A compiler would follow the link to a cache with a space in its path. CMake and libtool then
    misread what it prints of its linker and its libraries.
    """
    if provisioner.store.cache == provisioner.store.location:
        return commands
    kept = dict(commands)
    for role, command in commands.items():
        if role not in BINUTILS:
            kept[role] = command.with_options("-no-canonical-prefixes")
    return kept


def find_fetched_tools(
    prefix: Path, triple: str, provisioner: Provisioner, env: Mapping[str, str] | None = None
) -> dict[str, ToolCommand]:
    """Return, by role, the tools of a fetched gcc, whose folder `bin` is in `prefix`."""
    commands = find_prefixed_tools(prefix / "bin", f"{triple}-", env)
    # Without gcc's plugin, they see no symbol in an object from -flto. A distribution installs it.
    plugin = min(prefix.glob(f"lib*/gcc*/{triple}/*/liblto_plugin.so"), default=None)
    for role in BINUTILS_THAT_READ_SYMBOLS:
        if plugin and role in commands:
            commands[role] = commands[role].with_options(f"--plugin={plugin}")
    return keep_plain_path(commands, provisioner)


class CondaGcc(Toolchain, frozen=True):
    """conda-forge's gcc for the host's own platform."""

    request: CompilerRequest

    def list_bundles(self) -> list[Bundle]:
        return [self._make_bundle()]

    def _make_bundle(self) -> Bundle:
        version = self.request.choose_version_to_fetch(DEFAULT_VERSION)
        subdir = machine.detect_host().conda
        name = f"gcc {version}"
        packages = ["gcc", "gxx"]
        if self.request.fortran:
            name += " with gfortran"
            packages.append("gfortran")
        specs = [f"{package}_impl_{subdir}={version}" for package in packages]
        specs += list_conda_sysroot_specs(self.request.libc)
        return Bundle(
            name=name,
            registry="conda",
            specs=tuple(specs),
            platform=subdir,
            post_unpack=_finish_conda_gcc,
        )

    def prepare(self, provisioner: Provisioner) -> Compilers:
        folder = provisioner.fetch_bundle(self._make_bundle())
        triple = f"{machine.detect_host().processor}-conda-linux-gnu"
        commands = find_fetched_tools(folder, triple, provisioner)
        toolset = Toolset(platform=self.request.platform, family="gcc", commands=commands)
        compilers = make_compilers(toolset, "conda-forge", provisioner)
        return replace(compilers, ldflags=list_conda_ldflags(folder))


class MultilibGcc(Toolchain, frozen=True):
    """A 64-bit gcc, with -m32 and Debian's 32-bit libraries."""

    request: CompilerRequest
    gcc_64: Toolchain

    def list_bundles(self) -> list[Bundle]:
        return [*self.gcc_64.list_bundles(), sysroot.make_sysroot_bundle(self.request.platform)]

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        compilers_64 = self.gcc_64.prepare(provisioner)
        root = provisioner.fetch_bundle(sysroot.make_sysroot_bundle(platform))
        gcc_folder = sysroot.find_gcc_folder(root)
        library_folders = (gcc_folder, *tree.list_library_folders(root, platform))
        headers = root / "usr/include"
        target_headers = headers / platform.multiarch

        c_options = ["-m32", f"--sysroot={root}", f"-idirafter{target_headers}"]
        c_options += [f"-B{folder}/" for folder in library_folders]
        libstdcxx_version = gcc_folder.name
        cxx_options = [
            *c_options,
            "-nostdinc++",
            f"-isystem{headers / 'c++' / libstdcxx_version}",
            f"-isystem{target_headers / 'c++' / libstdcxx_version}",
        ]
        commands = compilers_64.commands
        commands.pop("fortran", None)
        commands["c"] = commands["c"].with_options(*c_options)
        commands["cxx"] = commands["cxx"].with_options(*cxx_options)
        for role, options in _BINUTILS_OPTIONS_FOR_32_BITS.items():
            if role in commands:
                commands[role] = commands[role].with_options(*options)

        toolset = Toolset(platform=platform, family="gcc", commands=commands)
        compilers = make_compilers(toolset, compilers_64.origin, provisioner)
        # ld looks for the libraries of libraries only where it is told.
        ldflags = tuple(f"-Wl,-rpath-link,{folder}" for folder in library_folders)
        return replace(compilers, ldflags=ldflags)


class DebianCrossGcc(Toolchain, frozen=True):
    """Debian's cross compiler for another processor."""

    request: CompilerRequest

    def list_bundles(self) -> list[Bundle]:
        return [self._make_bundle()]

    def _make_bundle(self) -> Bundle:
        platform = self.request.platform
        version_suffix = ""
        if self.request.version:
            major = self.request.version.partition(".")[0]
            version_suffix = f"-{major}"
        # The name of a Debian package cannot have an underscore.
        triple = platform.triple.replace("_", "-")
        packages = [f"g++{version_suffix}-{triple}"]
        if self.request.fortran:
            packages.append(f"gfortran{version_suffix}-{triple}")
        name = f"gcc{version_suffix} for {platform.processor}"
        bundle = create_host_bundle(name, platform.release, *packages)
        return replace(bundle, post_unpack=_finish_cross_gcc)

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        folder = provisioner.fetch_bundle(self._make_bundle())
        env = tree.build_tree_environment(folder, machine.detect_host())
        commands = find_fetched_tools(folder / "usr", platform.triple, provisioner, env)
        for role in commands:
            if role not in BINUTILS:
                commands[role] = commands[role].with_options(f"--sysroot={folder}")
        toolset = Toolset(platform=platform, family="gcc", commands=commands)
        return make_compilers(toolset, "Debian", provisioner)


def _finish_conda_gcc(folder: Path, launcher: Launcher) -> None:
    _escape_folder_in_specs(folder)
    _remove_fortran_preinclude(folder)


def _finish_cross_gcc(folder: Path, launcher: Launcher) -> None:
    tree.bind_programs(folder, machine.detect_host(), launcher)
    _remove_fortran_preinclude(folder)


def _escape_folder_in_specs(folder: Path) -> None:
    """Escape the RPATH that gcc's specs file names, since gcc would split it at a space."""
    escaped = re.sub(r"([\s%{}|;\\])", r"\\\1", str(folder))
    for specs_file in folder.glob("lib/gcc/*/*/specs"):
        text = specs_file.read_text("utf-8")
        specs_file.write_text(text.replace(str(folder), escaped), "utf-8")


def _remove_fortran_preinclude(folder: Path) -> None:
    """Remove an optional header that gfortran fails to include if its path has a space."""
    if " " in str(folder):
        for header in folder.rglob("math-vector-fortran.h"):
            header.unlink()
