"""Compiling for musl: C with the cell's compiler and Debian's musl, and C++ with zig."""

import shutil
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from manycell.axes.libc import Libc
from manycell.driver.installation import ToolCommand, Toolset
from manycell.platforms.platform import NEWER_RELEASE, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.process import Launcher
from manycell.toolchains import gcc, zig
from manycell.toolchains.base import (
    CompilerRequest,
    Compilers,
    Toolchain,
    make_compilers,
)

# NumPy's wheels need the musl 1.2.5 of this one.
RELEASE = NEWER_RELEASE
CXX_ENDINGS = (".cc", ".cpp", ".cxx", ".C", ".pyx")


def bundle(platform: Platform) -> Bundle:
    specs = ("musl", "musl-dev", "linux-libc-dev")
    finish = partial(_arrange, platform)
    return Bundle(
        "musl", "debian", specs, platform.debian, RELEASE, no_deps=specs, post_unpack=finish
    )


def root(provisioner: Provisioner, platform: Platform) -> Path:
    return provisioner.fetch_bundle(bundle(platform)) / "sysroot"


def loader(sysroot: Path) -> Path:
    """It is the C library too. Installers know musl by this name."""
    return next(sysroot.glob("lib/ld-musl-*"))


def _arrange(platform: Platform, folder: Path, launcher: Launcher) -> None:
    """Debian files it beside glibc, and compilers expect a root of its own."""
    own = f"{platform.processor}-linux-musl"
    usr = folder / "usr"
    include = folder / "sysroot/usr/include"
    shutil.copytree(usr / "include" / own, include)
    shutil.copytree(usr / "lib" / own, lib := folder / "sysroot/lib")
    for headers in ("linux", "asm-generic", f"{platform.multiarch}/asm"):
        shutil.copytree(usr / "include" / headers, include / Path(headers).name)
    (lib / f"ld-musl-{platform.processor}.so.1").symlink_to("libc.so")
    include.with_name("lib").symlink_to("../lib")


class ForMusl(Toolchain, frozen=True):
    request: CompilerRequest
    for_glibc: Toolchain
    has_cxx: bool

    def bundles(self) -> list[Bundle]:
        own = [bundle(self.request.platform), *[zig.bundle()] * self.has_cxx]
        return [*self.for_glibc.bundles(), *own]

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        family = self.request.family
        usual = self.for_glibc.prepare(provisioner)
        sysroot = root(provisioner, platform)
        target = f"{platform.processor}-linux-musl"
        options = [f"--sysroot={sysroot}", f"-B{sysroot}/lib/", "-static-libgcc"]
        options += ["-Qunused-arguments"] * (family == "clang")
        commands = usual.commands
        commands["c"] = commands["c"].with_options(*options)
        # CMake tries the C++ compiler even in a project that has no use for it.
        commands["cxx"] = commands["c"]
        origin = usual.origin
        if self.has_cxx:
            program, env = zig.prepare(zig.bundle(), provisioner)
            # zig builds its libc++ once for position-independent code, and again for any other.
            cxx = ToolCommand((program, "c++"), env)
            commands["cxx"] = cxx.with_options(*zig.options(target), "-dynamic", "-fPIC")
            origin += "; C++ by zig's clang"
        compilers = make_compilers(Toolset(platform, family, commands), origin, provisioner)
        return replace(compilers, are_mixed=self.has_cxx)


def plain(platform: Platform) -> ForMusl:
    """The same C compiler on every host."""
    request = CompilerRequest(platform, "gcc", libc=Libc("musl"))
    return ForMusl(request, gcc.FromConda(request), has_cxx=False)
