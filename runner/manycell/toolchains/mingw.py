"""MinGW-w64, the gcc for Windows: an installed one, or a cross compiler that is fetched."""

from pathlib import Path

from msgspec.structs import replace

from manycell.driver.installation import Toolset
from manycell.host import apt_sources, machine
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.debian.bundles import create_host_bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.toolchains import gcc, installed
from manycell.toolchains.base import (
    REPRODUCIBLE_DLL_FLAGS,
    CompilerRequest,
    Compilers,
    Toolchain,
    make_compilers,
)

_REMEDIES_BY_HOST_OS = {
    "windows": "install MSYS2 and its gcc for this width, or set MSYS2_ROOT",
    "macos": "`brew install mingw-w64` installs one",
}


def choose_mingw(request: CompilerRequest) -> Toolchain:
    """Return the host's MinGW if it suits the request, or else one to fetch."""
    host = machine.detect_host()
    release = request.platform.release
    can_fetch = host.os == "linux" and bool(release)
    # Each distribution's MinGW has other headers, threads and C runtime.
    prefers_installed = not can_fetch or request.version or apt_sources.is_host_release(release)
    if prefers_installed:
        compiler = installed.find_host_compiler(request)
        if compiler:
            return compiler
    if can_fetch:
        return FetchedMingw(request=request)
    remedy = _REMEDIES_BY_HOST_OS.get(host.os, "put one on PATH")
    raise Unavailable(f"this host has no suitable {request.platform.triple}-gcc; {remedy}")


class FetchedMingw(Toolchain, frozen=True):
    """Debian's MinGW, or conda-forge's for a version that Debian does not have."""

    request: CompilerRequest

    @property
    def _bundle_name(self) -> str:
        width = f"({self.request.platform.bits}-bit)"
        if self.request.version:
            return f"MinGW {self.request.version} {width}"
        return f"MinGW {width}"

    def list_bundles(self) -> list[Bundle]:
        return [self._make_bundle()]

    def _make_bundle(self) -> Bundle:
        bundle = self._make_debian_bundle()
        if self.request.version and self.request.platform.bits == 64:
            return replace(bundle, fallback=self._make_conda_bundle())
        return bundle

    def _make_debian_bundle(self) -> Bundle:
        platform = self.request.platform
        tools = ["g++"]
        if self.request.fortran:
            tools.append("gfortran")
        processor = platform.processor.replace("_", "-")
        pin = f"={self.request.version}.*" if self.request.version else ""
        # Only the posix variant has std::thread and std::mutex.
        packages = [f"{tool}-mingw-w64-{processor}-posix{pin}" for tool in tools]
        return create_host_bundle(self._bundle_name, platform.release, *packages)

    def _make_conda_bundle(self) -> Bundle:
        tools = ["gcc", "gxx"]
        if self.request.fortran:
            tools.append("gfortran")
        return Bundle(
            name=self._bundle_name,
            registry="conda",
            specs=tuple(f"{tool}_impl_win-64={self.request.version}" for tool in tools),
            platform=machine.detect_host().conda,
        )

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        folder = provisioner.fetch_bundle(self._make_bundle())
        if (folder / "usr/bin").exists():
            origin = "Debian"
            prefix = folder / "usr"
        else:
            origin = "conda-forge"
            prefix = folder
        env = tree.build_tree_environment(folder, machine.detect_host())
        commands = gcc.find_fetched_tools(prefix, platform.triple, provisioner, env)
        toolset = Toolset(platform=platform, family="gcc", commands=commands)
        compilers = make_compilers(toolset, origin, provisioner)
        dll_folders = _list_dll_folders(prefix, platform.triple)
        return replace(compilers, libraries=dll_folders, ldflags=REPRODUCIBLE_DLL_FLAGS)


def _list_dll_folders(prefix: Path, triple: str) -> tuple[Path, ...]:
    """Return the folders of a MinGW that hold DLLs, with gcc's own first."""
    folders = []
    for pattern in (f"lib/gcc/{triple}/*/*.dll", f"{triple}/**/*.dll"):
        for dll in sorted(prefix.glob(pattern)):
            if dll.parent not in folders:
                folders.append(dll.parent)
    return tuple(folders)
