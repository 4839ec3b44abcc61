"""A gcc or clang that is already on the host."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from manycell.axes.compiler import Compiler
from manycell.config.settings import NamedCompiler
from manycell.driver.installation import ToolCommand, Toolset
from manycell.host import machine
from manycell.host.compilers import CompilerInfo, identify_compiler
from manycell.platforms.platform import Platform
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError
from manycell.system.process import query_program
from manycell.toolchains.base import (
    BINUTILS,
    REPRODUCIBLE,
    CompilerRequest,
    Compilers,
    Toolchain,
    make_compilers,
)

_IN_TRIPLE = {"linux": ("linux",), "windows": ("mingw", "windows-gnu"), "macos": ("darwin",)}
_MSYS2 = ("ucrt64", "mingw64", "mingw32", "clang64", "clangarm64")
_RUNTIMES = ("libgcc_s_seh-1.dll", "libgcc_s_dw2-1.dll", "libwinpthread-1.dll")


class HostCompiler(Toolchain, frozen=True):
    platform: Platform
    found: CompilerInfo
    cxx: Path | None
    fortran: Path | None

    def prepare(self, provisioner: Provisioner) -> Compilers:
        paths = {"c": self.found.path, "cxx": self.cxx, "fortran": self.fortran}
        for name in BINUTILS:
            own = self.found.path.with_name(f"{self.found.triple}-{name}")
            beside = self.found.path.with_name(name + machine.detect_host().system.exe_suffix)
            paths[name] = next((path for path in (own, beside) if path.exists()), None)
        commands = {role: ToolCommand((path,)) for role, path in paths.items() if path}
        toolset = Toolset(self.platform, self.found.family, commands)
        compilers = make_compilers(toolset, "host", provisioner)
        if self.platform.os == "windows":
            return replace(compilers, libraries=self._dll_folders(), ldflags=REPRODUCIBLE)
        return compilers

    def _dll_folders(self) -> tuple[Path, ...]:
        answers = (
            query_program([self.found.path, f"-print-file-name={name}"]) for name in _RUNTIMES
        )
        folders = [Path(answer).parent for answer in answers if answer and os.path.isabs(answer)]
        return (*folders, self.found.path.parent)


def builds_for(found: CompilerInfo, platform: Platform) -> bool:
    right_system = any(word in found.triple for word in _IN_TRIPLE[platform.os])
    return right_system and found.arch_and_bits == (platform.arch, platform.bits)


@cache
def find(request: CompilerRequest) -> HostCompiler | None:
    """A compiler that builds for the platform with no options, and has every language."""
    family = "clang" if request.family == "clang" else "gcc"
    for path in _candidates(request, family):
        found = identify_compiler(path)
        if not (found and found.family == family and builds_for(found, request.platform)):
            continue
        cxx = found.find_sibling("cxx")
        fortran = found.find_sibling("fortran")
        accepted = found.major <= (request.newest or found.major)
        complete = cxx and (fortran or not request.fortran)
        if (
            Compiler(family, request.version).accepts_version(found.version)
            and accepted
            and complete
        ):
            return HostCompiler(request.platform, found, cxx, fortran)
    return None


def _candidates(request: CompilerRequest, family: str) -> Iterator[Path]:
    if request.version:
        majors = [request.version.partition(".")[0]]
    else:
        majors = [str(major) for major in range(request.newest or 30, 7, -1)]
    prefix = f"{request.platform.triple}-" if request.platform != machine.detect_host() else ""
    endings = ["-posix"] if request.family == "mingw" else []
    for ending in [*endings, "", *(f"-{major}" for major in majors)]:
        if request.host_tools and (path := machine.find_host_tool(f"{prefix}{family}{ending}")):
            yield path
    if os.name == "nt":
        root = Path(os.environ.get("MSYS2_ROOT") or "C:/msys64")
        paths = [
            machine.find_host_program(family),
            *(root / name / f"bin/{family}.exe" for name in _MSYS2),
        ]
        yield from (path for path in paths if path and path.exists())


class ByPath(Toolchain, frozen=True):
    """A compiler that the matrix file names. It may be the project's, so only a build starts it."""

    platform: Platform
    c: Path
    cxx: Path | None
    fortran: Path | None

    def prepare(self, provisioner: Provisioner) -> Compilers:
        if not (found := identify_compiler(self.c)):
            raise StageError(f"{self.c} does not answer like gcc or clang. Check that it runs")
        cxx = self.cxx or found.find_sibling("cxx")
        fortran = self.fortran or found.find_sibling("fortran")
        return HostCompiler(self.platform, found, cxx, fortran).prepare(provisioner)


def named(name: str, compiler: NamedCompiler, platform: Platform, root: Path) -> ByPath:
    def locate(given: str) -> Path:
        path = root / os.path.expanduser(given)
        if found := path if path.is_file() else machine.find_host_program(given):
            return found
        raise StageError(f"there is no {given}. Correct the path of '{name}' under `compilers:`")

    cxx, fortran = (locate(given) if given else None for given in (compiler.cxx, compiler.fortran))
    return ByPath(platform, locate(compiler.c), cxx, fortran)
