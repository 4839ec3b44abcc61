"""clang for Linux and Windows. One clang serves every target, given that target's libraries."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from manycell.driver.installation import ToolCommand, Toolset
from manycell.host import apt_sources, machine
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.process import Launcher, query_program
from manycell.toolchains import gcc, installed, mingw, sysroot
from manycell.toolchains.base import (
    BINUTILS,
    CompilerRequest,
    Compilers,
    Toolchain,
    find_prefixed_tools,
    make_compilers,
)

USUAL_VERSION = 19


def choose(request: CompilerRequest) -> Toolchain:
    host = machine.detect_host()
    platform = request.platform
    plain = replace(request, fortran=False)
    if host.os != "linux":
        if found := installed.find(plain):
            return found
        raise Unavailable(f"this host has no clang for {platform.triple}; MSYS2 has one")
    own = installed.find(replace(plain, platform=host))
    if own and platform != host and not _serves_other_targets(own, request):
        own = None
    gnu = None
    if platform.os == "windows":
        gnu = mingw.choose(replace(request, family="mingw", version=None, newest=None))
    elif request.fortran:
        gnu = gcc.choose(replace(request, family="gcc", version=None, newest=None))
    return Clang(request, own, gnu)


def _serves_other_targets(own: installed.HostCompiler, request: CompilerRequest) -> bool:
    has_linker = own.found.path.resolve().with_name("ld.lld").exists()
    return has_linker and bool(
        request.version
        or own.found.major == USUAL_VERSION
        or apt_sources.is_host_release(request.platform.release)
    )


def _quote_prefix(folder: Path, launcher: Launcher) -> None:
    """The configuration files name the folder, and clang would split it at a space."""
    for file in folder.glob("bin/*.cfg"):
        if not file.is_symlink():
            escaped = "".join(f"\\{c}" if c in " '\"\\" else c for c in str(folder))
            file.write_text(file.read_text("utf-8").replace(str(folder), escaped), "utf-8")


class Clang(Toolchain, frozen=True):
    request: CompilerRequest
    own: installed.HostCompiler | None
    gnu: Toolchain | None
    """Lends its Fortran compiler, and for Windows its headers and libraries."""

    def _from_conda(self) -> Bundle:
        version = self.request.version_to_fetch(USUAL_VERSION)
        subdir = machine.detect_host().conda
        specs = [f"{name}={version}" for name in ("clang", "clangxx", "lld", "llvm-tools")]
        # Every CUDA toolkit from 12.0 on can read the headers of this libstdc++.
        specs += [f"{name}-devel_{subdir}=12" for name in ("libstdcxx", "libgcc")]
        specs += gcc.conda_sysroot(self.request.libc)
        return Bundle(f"clang {version}", "conda", tuple(specs), subdir, post_unpack=_quote_prefix)

    @property
    def _needs_sysroot(self) -> bool:
        return (
            self.request.platform.os == "linux" and self.request.platform != machine.detect_host()
        )

    def bundles(self) -> list[Bundle]:
        return [
            *([] if self.own else [self._from_conda()]),
            *(self.gnu.bundles() if self.gnu else []),
            *([sysroot.bundle(self.request.platform)] if self._needs_sysroot else []),
        ]

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        commands = self._commands(provisioner)
        gnu = self.gnu.prepare(provisioner) if self.gnu else Compilers({}, "")
        options: Mapping[str, Sequence[str]] = {"c": [], "cxx": []}
        if platform.os == "windows":
            options = _borrow(gnu)
        elif self._needs_sysroot:
            root = provisioner.fetch_bundle(sysroot.bundle(platform))
            options = dict.fromkeys(options, (f"--sysroot={root}", f"--gcc-toolchain={root}/usr"))
        if platform != machine.detect_host():
            for role, more in options.items():
                commands[role] = commands[role].with_options(
                    f"--target={platform.triple}", "-fuse-ld=lld", *more, "-Qunused-arguments"
                )
        for role in ("fortran", *BINUTILS):
            if role in gnu.tools:
                commands[role] = gnu.commands[role]
        ldflags = gnu.ldflags
        if platform == machine.detect_host() and not self.own:
            ldflags += gcc.conda_ldflags(provisioner.fetch_bundle(self._from_conda()))
        origin = "host" if self.own else "conda-forge"
        compilers = make_compilers(Toolset(platform, "clang", commands), origin, provisioner)
        return replace(compilers, libraries=gnu.libraries, ldflags=ldflags)

    def _commands(self, provisioner: Provisioner) -> dict[str, ToolCommand]:
        if self.own and self.own.cxx:
            c = self.own.found.path
            cxx = self.own.cxx
        else:
            c = provisioner.fetch_bundle(self._from_conda()) / "bin/clang"
            cxx = c.with_name("clang++")
        llvm = find_prefixed_tools(c.resolve().parent, "llvm-")
        commands = {role: llvm[role] for role in BINUTILS[:6] if role in llvm}
        # conda-forge's clang has no plugin for GNU ld.
        commands["c"] = ToolCommand((c,), needs_lld_for_lto=not self.own)
        commands["cxx"] = ToolCommand((cxx,), needs_lld_for_lto=not self.own)
        return commands


def _borrow(gnu: Compilers) -> dict[str, list[str]]:
    """The options that point clang at MinGW's files."""

    def folder_of(library: str) -> Path:
        answer = Path(query_program([gnu.c, f"-print-file-name={library}"]) or "")
        if not answer.is_absolute():
            raise StageError(f"{gnu.c} cannot find its {library}. Reinstall that MinGW")
        return answer.resolve().parent

    own = folder_of("libgcc.a")
    system = folder_of("libkernel32.a")
    common = [f"--sysroot={system.parent}", f"-L{own}", f"-B{own}", "-rtlib=libgcc"]
    headers = [path.parent.parent for path in own.glob("include/c++/*/bits/c++config.h")]
    cxx = [f"-isystem{folder}" for folder in (own / "include/c++", *headers)]
    return {"c": common, "cxx": [*common, "-stdlib=libstdc++", *cxx, "-pthread"]}
