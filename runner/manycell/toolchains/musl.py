"""Compiling for musl: C with the cell's compiler and Debian's musl, and C++ with zig."""

import shutil
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from manycell.axes.libc import Libc
from manycell.driver.installation import ToolCommand, Toolset
from manycell.platforms.platform import DEBIAN_13_CODENAME, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.process import Launcher
from manycell.toolchains import gcc, zig
from manycell.toolchains.base import CompilerRequest, Compilers, Toolchain, make_compilers

DEBIAN_RELEASE = DEBIAN_13_CODENAME
"""The release of Debian that musl is taken from. NumPy's wheels need its musl 1.2.5."""
_PACKAGES = ("musl", "musl-dev", "linux-libc-dev")


class MuslToolchain(Toolchain, frozen=True):
    """A compiler for glibc, pointed at musl's headers and libraries."""

    request: CompilerRequest
    for_glibc: Toolchain
    has_cxx: bool
    """Whether the project has C++, for which zig is fetched."""

    def list_bundles(self) -> list[Bundle]:
        bundles = [*self.for_glibc.list_bundles(), _make_musl_bundle(self.request.platform)]
        if self.has_cxx:
            bundles.append(zig.make_zig_bundle())
        return bundles

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        family = self.request.family
        glibc_compilers = self.for_glibc.prepare(provisioner)
        sysroot = fetch_musl_sysroot(provisioner, platform)
        options = [f"--sysroot={sysroot}", f"-B{sysroot}/lib/", "-static-libgcc"]
        if family == "clang":
            options.append("-Qunused-arguments")

        origin = glibc_compilers.origin
        commands = glibc_compilers.commands
        commands["c"] = commands["c"].with_options(*options)
        if self.has_cxx:
            commands["cxx"] = _fetch_cxx_compiler(platform, provisioner)
            origin += "; C++ by zig's clang"
        else:
            # CMake tries the C++ compiler even in a project that has no use for it.
            commands["cxx"] = commands["c"]
        toolset = Toolset(platform=platform, family=family, commands=commands)
        return make_compilers(toolset, origin, provisioner)


def make_default_musl_toolchain(platform: Platform) -> MuslToolchain:
    """Return a C toolchain for musl that is the same on every host."""
    request = CompilerRequest(platform=platform, family="gcc", libc=Libc("musl"))
    return MuslToolchain(request=request, for_glibc=gcc.CondaGcc(request=request), has_cxx=False)


def fetch_musl_sysroot(provisioner: Provisioner, platform: Platform) -> Path:
    """Return the sysroot with musl's headers and libraries, and fetch it first if need be."""
    return provisioner.fetch_bundle(_make_musl_bundle(platform)) / "sysroot"


def find_musl_loader(sysroot: Path) -> Path:
    """Return musl's dynamic loader, which is its C library too, by the name that pip knows."""
    return next(sysroot.glob("lib/ld-musl-*"))


def _fetch_cxx_compiler(platform: Platform, provisioner: Provisioner) -> ToolCommand:
    zig_command = zig.fetch_zig(zig.make_zig_bundle(), provisioner)
    options = zig.list_target_options(_format_musl_triple(platform))
    # Without -fPIC, zig would build its libc++ a second time, for position-dependent code.
    return replace(zig_command.with_options("c++", *options, "-dynamic", "-fPIC"), family="clang")


def _format_musl_triple(platform: Platform) -> str:
    return f"{platform.processor}-linux-musl"


def _make_musl_bundle(platform: Platform) -> Bundle:
    return Bundle(
        name="musl",
        registry="debian",
        specs=_PACKAGES,
        platform=platform.debian,
        release=DEBIAN_RELEASE,
        no_deps=_PACKAGES,
        post_unpack=partial(_arrange_sysroot, platform),
    )


def _arrange_sysroot(platform: Platform, folder: Path, launcher: Launcher) -> None:
    """Give musl a root of its own, as compilers expect. Debian files it beside glibc."""
    triple = _format_musl_triple(platform)
    usr = folder / "usr"
    sysroot = folder / "sysroot"
    shutil.copytree(usr / "include" / triple, sysroot / "usr/include")
    shutil.copytree(usr / "lib" / triple, sysroot / "lib")
    for name in ("linux", "asm-generic", f"{platform.multiarch}/asm"):
        kernel_headers = usr / "include" / name
        shutil.copytree(kernel_headers, sysroot / "usr/include" / kernel_headers.name)
    (sysroot / f"lib/ld-musl-{platform.processor}.so.1").symlink_to("libc.so")
    (sysroot / "usr/lib").symlink_to("../lib")
