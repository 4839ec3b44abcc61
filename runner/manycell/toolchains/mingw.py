"""MinGW-w64, as a cross compiler."""

from pathlib import Path

from msgspec.structs import replace

from manycell.driver.installation import Toolset
from manycell.host import apt_sources, machine
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.debian.bundles import create_host_bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import Unavailable
from manycell.toolchains import installed
from manycell.toolchains.base import (
    REPRODUCIBLE,
    CompilerRequest,
    Compilers,
    Toolchain,
    find_prefixed_tools,
    make_compilers,
)


def choose(request: CompilerRequest) -> Toolchain:
    can_fetch = machine.detect_host().os == "linux" and bool(request.platform.release)
    # Each distribution's MinGW has other headers, threads and C runtime.
    prefers_own = (
        not can_fetch or request.version or apt_sources.is_host_release(request.platform.release)
    )
    if prefers_own and (found := installed.find(request)):
        return found
    if can_fetch:
        return Fetched(request)
    remedy = {
        "windows": "install MSYS2 and its gcc for this width, or set MSYS2_ROOT",
        "macos": "`brew install mingw-w64` installs one",
    }.get(machine.detect_host().os, "put one on PATH")
    raise Unavailable(f"this host has no suitable {request.platform.triple}-gcc; {remedy}")


class Fetched(Toolchain, frozen=True):
    request: CompilerRequest

    def bundles(self) -> list[Bundle]:
        version = self.request.version
        platform = self.request.platform
        name = " ".join(filter(None, ["MinGW", version, f"({platform.bits}-bit)"]))
        fortran = ["gfortran"] if self.request.fortran else []
        # Only the posix variant has std::thread and std::mutex.
        ending = f"mingw-w64-{platform.processor.replace('_', '-')}-posix"
        pin = f"={version}.*" if version else ""
        packages = (f"{tool}-{ending}{pin}" for tool in ["g++", *fortran])
        bundle = create_host_bundle(name, platform.release, *packages)
        if version and platform.bits == 64:
            specs = tuple(f"{tool}_impl_win-64={version}" for tool in ["gcc", "gxx", *fortran])
            return [
                replace(bundle, fallback=Bundle(name, "conda", specs, machine.detect_host().conda))
            ]
        return [bundle]

    def prepare(self, provisioner: Provisioner) -> Compilers:
        platform = self.request.platform
        folder = provisioner.fetch_bundle(self.bundles()[0])
        from_debian = (folder / "usr/bin").exists()
        prefix = folder / "usr" if from_debian else folder
        env = tree.build_tree_environment(folder, machine.detect_host())
        commands = find_prefixed_tools(prefix / "bin", f"{platform.triple}-", env)
        origin = "Debian" if from_debian else "conda-forge"
        compilers = make_compilers(Toolset(platform, "gcc", commands), origin, provisioner)
        libraries = _dll_folders(prefix, platform.triple)
        return replace(compilers, libraries=libraries, ldflags=REPRODUCIBLE)


def _dll_folders(prefix: Path, triple: str) -> tuple[Path, ...]:
    patterns = (f"lib/gcc/{triple}/*/*.dll", f"{triple}/**/*.dll")
    dlls = (dll for pattern in patterns for dll in sorted(prefix.glob(pattern)))
    return tuple(dict.fromkeys(dll.parent for dll in dlls))
