"""clang for macOS: Apple's own on a Mac, and zig's anywhere else."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from manycell.driver.installation import ToolCommand, Toolset
from manycell.host import machine
from manycell.host.compilers import identify_compiler
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.toolchains import installed, zig
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain, make_compilers


def choose(request: CompilerRequest) -> Toolchain:
    host = machine.detect_host()
    if host.os == "macos":
        return _on_mac(request)
    if host.os == "linux" and request.family == "clang" and not request.fortran:
        return Zig(request)
    what = "Fortran" if request.fortran else request.family
    raise Unavailable(f"{what} for macOS needs a Mac; run the cell on one")


def _on_mac(request: CompilerRequest) -> "OnMac":
    platform = request.platform
    host = machine.detect_host()
    if not (own := installed.find(replace(request, platform=host, fortran=False))):
        raise Unavailable(
            "this Mac has no such compiler; `xcode-select --install` installs clang, and "
            "Homebrew has gcc"
        )
    # Apple's clang serves both processors. gcc and gfortran ignore or refuse the other's -arch.
    if platform != host and request.family != "clang":
        raise Unavailable(f"this Mac's gcc cannot build for {platform}; run the cell on such a Mac")
    if request.fortran and not own.fortran:
        own = replace(own, fortran=_gfortran(platform))
    return OnMac(request, own)


def _gfortran(platform: Platform) -> Path:
    """Apple has none. Homebrew's is in another folder than clang, and may bear its version."""
    files = [file for folder in os.get_exec_path() for file in Path(folder).glob("*gfortran*")]
    matches = {
        file: re.fullmatch(r"(?:.+-)?gfortran(?:-mp)?(?:-(\d+))?", file.name) for file in files
    }
    # One without a version is the user's choice, and comes before the newest.
    versions = {file: int(match[1] or 1000) for file, match in matches.items() if match}
    for file in sorted(versions, key=lambda file: -versions[file]):
        if (found := identify_compiler(file.absolute())) and installed.builds_for(found, platform):
            return found.path
    raise Unavailable(
        f"there is no gfortran for {platform} on PATH; on a Mac with that processor, "
        "`brew install gcc` installs one"
    )


class OnMac(Toolchain, frozen=True):
    request: CompilerRequest
    own: installed.HostCompiler

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        own = self.own.prepare(provisioner)
        arch = "arm64" if platform.arch == "arm" else "x86_64"
        commands = own.commands
        for role in ("c", "cxx"):
            commands[role] = commands[role].with_options("-arch", arch)
        toolset = Toolset(platform, self.own.found.family, commands)
        compilers = make_compilers(toolset, "host", provisioner)
        return replace(compilers, cmake={"CMAKE_OSX_ARCHITECTURES": arch})


class Zig(Toolchain, frozen=True):
    request: CompilerRequest

    def bundles(self) -> list[Bundle]:
        version = self.request.version_to_fetch(zig.USUAL_CLANG)
        if not (release := zig.RELEASES.get(version.partition(".")[0])):
            raise Unavailable(
                f"off a Mac, clang for macOS comes as {', '.join(zig.RELEASES)} and not as "
                f"{version}; choose one of those"
            )
        return [zig.bundle(release)]

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        (program, env) = zig.prepare(self.bundles()[0], provisioner)
        options = zig.options(f"{platform.processor}-macos")
        commands = {
            "c": ToolCommand((program, "cc", *options), env),
            "cxx": ToolCommand((program, "c++", *options), env),
            "ar": ToolCommand((program, "ar"), env),
            "ranlib": ToolCommand((program, "ranlib"), env),
        }
        # zig drops these two options unless they are addressed to the linker.
        cmake = {
            f"CMAKE_{language}_OSX_{kind.upper()}_VERSION_FLAG": f"-Wl,-{kind}_version,"
            for language in ("C", "CXX")
            for kind in ("current", "compatibility")
        }
        compilers = make_compilers(Toolset(platform, "clang", commands), "zig", provisioner)
        return replace(compilers, cmake=cmake)
