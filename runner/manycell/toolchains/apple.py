"""Compilers for macOS: the installed ones on a Mac, and zig's clang on Linux."""

import math
import os
import re
from pathlib import Path

from msgspec.structs import replace

from manycell.driver.installation import Toolset
from manycell.host import machine
from manycell.host.compilers import identify_compiler
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.toolchains import installed, zig
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain, make_compilers

# Matches gfortran, Homebrew's gfortran-14 and MacPorts' gfortran-mp-14, with any triple before.
_GFORTRAN_NAME = re.compile(r"(?:.+-)?gfortran(?:-mp)?(?:-(?P<major>\d+))?")
# zig drops these two options unless they are addressed to the linker.
_CMAKE_VARIABLES_FOR_ZIG = {
    "CMAKE_C_OSX_CURRENT_VERSION_FLAG": "-Wl,-current_version,",
    "CMAKE_C_OSX_COMPATIBILITY_VERSION_FLAG": "-Wl,-compatibility_version,",
    "CMAKE_CXX_OSX_CURRENT_VERSION_FLAG": "-Wl,-current_version,",
    "CMAKE_CXX_OSX_COMPATIBILITY_VERSION_FLAG": "-Wl,-compatibility_version,",
}


def choose_macos_toolchain(request: CompilerRequest) -> Toolchain:
    """Return the toolchain for a macOS cell, or raise Unavailable if this host has none."""
    host = machine.detect_host()
    if host.os == "macos":
        return _choose_on_mac(request)
    if host.os == "linux" and request.family == "clang" and not request.fortran:
        return ZigForMacos(request=request)
    missing = "Fortran" if request.fortran else request.family
    raise Unavailable(f"{missing} for macOS needs a Mac; run the cell on one")


def _choose_on_mac(request: CompilerRequest) -> Toolchain:
    platform = request.platform
    host = machine.detect_host()
    compiler = installed.find_host_compiler(replace(request, platform=host, fortran=False))
    if not compiler:
        raise Unavailable(
            "this Mac has no such compiler; `xcode-select --install` installs clang, and "
            "Homebrew has gcc"
        )
    # Apple's clang serves both processors. gcc and gfortran ignore or refuse the other's -arch.
    if platform != host and request.family != "clang":
        raise Unavailable(f"this Mac's gcc cannot build for {platform}; run the cell on such a Mac")
    if request.fortran and not compiler.fortran:
        compiler = replace(compiler, fortran=_find_gfortran(platform))
    return MacToolchain(request=request, compiler=compiler)


def _find_gfortran(platform: Platform) -> Path:
    """Return the best gfortran on PATH for a platform.

    Apple has none. Homebrew's is in another folder than clang, and may have a version in its name.
    """
    for file in _list_gfortrans_best_first():
        compiler = identify_compiler(file.absolute())
        if compiler and installed.builds_for(compiler, platform):
            return compiler.path
    raise Unavailable(
        f"there is no gfortran for {platform} on PATH; on a Mac with that processor, "
        "`brew install gcc` installs one"
    )


def _list_gfortrans_best_first() -> list[Path]:
    ranks: dict[Path, float] = {}
    for folder in os.get_exec_path():
        for file in Path(folder).glob("*gfortran*"):
            match = _GFORTRAN_NAME.fullmatch(file.name)
            if match:
                # One without a version is the user's choice, and comes before the newest.
                ranks[file] = int(match["major"]) if match["major"] else math.inf
    return sorted(ranks, key=lambda file: ranks[file], reverse=True)


class MacToolchain(Toolchain, frozen=True):
    """A compiler that is installed on this Mac, told which processor to build for."""

    request: CompilerRequest
    compiler: installed.HostCompiler

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        arch = "arm64" if platform.arch == "arm" else "x86_64"
        commands = self.compiler.prepare(provisioner).commands
        for role in ("c", "cxx"):
            commands[role] = commands[role].with_options("-arch", arch)
        toolset = Toolset(platform=platform, family=self.compiler.info.family, commands=commands)
        compilers = make_compilers(toolset, "host", provisioner)
        return replace(compilers, cmake={"CMAKE_OSX_ARCHITECTURES": arch})


class ZigForMacos(Toolchain, frozen=True):
    """zig's clang, as a cross compiler for macOS."""

    request: CompilerRequest

    def list_bundles(self) -> list[Bundle]:
        return [self._make_bundle()]

    def _make_bundle(self) -> Bundle:
        version = self.request.choose_version_to_fetch(zig.DEFAULT_CLANG_VERSION)
        major = version.partition(".")[0]
        if major not in zig.RELEASES_BY_CLANG:
            raise Unavailable(
                f"off a Mac, clang for macOS comes as {', '.join(zig.RELEASES_BY_CLANG)} and not "
                f"as {version}; choose one of those"
            )
        return zig.make_zig_bundle(zig.RELEASES_BY_CLANG[major])

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        zig_command = zig.fetch_zig(self._make_bundle(), provisioner)
        options = zig.list_target_options(f"{platform.processor}-macos")
        commands = {
            "c": zig_command.with_options("cc", *options),
            "cxx": zig_command.with_options("c++", *options),
            "ar": zig_command.with_options("ar"),
            "ranlib": zig_command.with_options("ranlib"),
        }
        toolset = Toolset(platform=platform, family="clang", commands=commands)
        compilers = make_compilers(toolset, "zig", provisioner)
        return replace(compilers, cmake=dict(_CMAKE_VARIABLES_FOR_ZIG))
