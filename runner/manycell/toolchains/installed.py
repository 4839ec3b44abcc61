"""A gcc or clang that is already on the host: found on PATH, or named in the matrix file."""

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
from manycell.toolchains.base import (
    BINUTILS,
    REPRODUCIBLE_DLL_FLAGS,
    CompilerRequest,
    Compilers,
    Toolchain,
    ask_for_library_path,
    make_compilers,
)

_TRIPLE_WORDS_BY_OS = {
    "linux": ("linux",),
    "windows": ("mingw", "windows-gnu"),
    "macos": ("darwin",),
}
_MSYS2_ENVIRONMENTS = ("ucrt64", "mingw64", "mingw32", "clang64", "clangarm64")
_MINGW_RUNTIME_DLLS = ("libgcc_s_seh-1.dll", "libgcc_s_dw2-1.dll", "libwinpthread-1.dll")
# The range of the versions to look for in names such as gcc-13.
_OLDEST_MAJOR = 8
_NEWEST_MAJOR = 30


class HostCompiler(Toolchain, frozen=True):
    """An installed compiler, with the binary utilities that lie beside it."""

    platform: Platform
    info: CompilerInfo
    """The path of the C compiler, and what it says of itself."""
    cxx: Path | None
    fortran: Path | None
    cxx_family: str = ""
    """The family of a C++ compiler that the matrix file names, which may not be the C one's."""

    def prepare(self, provisioner: Provisioner) -> Compilers:
        paths = {"c": self.info.path, "cxx": self.cxx, "fortran": self.fortran}
        for name in BINUTILS:
            paths[name] = self._find_binary_utility(name)
        commands = {role: ToolCommand(words=(path,)) for role, path in paths.items() if path}
        if self.cxx_family:
            commands["cxx"] = replace(commands["cxx"], family=self.cxx_family)
        toolset = Toolset(platform=self.platform, family=self.info.family, commands=commands)
        compilers = make_compilers(toolset, "host", provisioner)
        if self.platform.os == "windows":
            dll_folders = self._list_dll_folders()
            return replace(compilers, libraries=dll_folders, ldflags=REPRODUCIBLE_DLL_FLAGS)
        return compilers

    def _find_binary_utility(self, name: str) -> Path | None:
        """Return a tool from the compiler's folder, preferring the one named for its target."""
        exe_suffix = machine.detect_host().system.exe_suffix
        for file_name in (f"{self.info.triple}-{name}", f"{name}{exe_suffix}"):
            path = self.info.path.with_name(file_name)
            if path.exists():
                return path
        return None

    def _list_dll_folders(self) -> tuple[Path, ...]:
        """Return the folders that may hold the DLLs which MinGW's programs need."""
        folders = []
        for name in _MINGW_RUNTIME_DLLS:
            dll = ask_for_library_path(self.info.path, name)
            if dll:
                folders.append(dll.parent)
        folders.append(self.info.path.parent)
        return tuple(folders)


def builds_for(compiler: CompilerInfo, platform: Platform) -> bool:
    """Return whether a compiler builds for a platform when it is given no options."""
    is_right_os = any(word in compiler.triple for word in _TRIPLE_WORDS_BY_OS[platform.os])
    return is_right_os and compiler.arch_and_bits == (platform.arch, platform.bits)


@cache
def find_host_compiler(request: CompilerRequest) -> HostCompiler | None:
    """Return an installed compiler of the requested platform, version and languages, if any."""
    # MinGW is a gcc.
    family = "clang" if request.family == "clang" else "gcc"
    for path in _iterate_candidates(request, family):
        compiler = identify_compiler(path)
        if not compiler or not _suits_request(compiler, request, family):
            continue
        cxx = compiler.find_sibling("cxx")
        fortran = compiler.find_sibling("fortran")
        if cxx and (fortran or not request.fortran):
            return HostCompiler(platform=request.platform, info=compiler, cxx=cxx, fortran=fortran)
    return None


def _suits_request(compiler: CompilerInfo, request: CompilerRequest, family: str) -> bool:
    """Return whether a compiler has the right family, target and version."""
    if compiler.family != family or not builds_for(compiler, request.platform):
        return False
    if request.newest_accepted and compiler.major > request.newest_accepted:
        return False
    return Compiler(family, request.version).accepts_version(compiler.version)


def _iterate_candidates(request: CompilerRequest, family: str) -> Iterator[Path]:
    """Yield the programs that may be the requested compiler, the most likely first."""
    if request.host_tools:
        for name in _list_program_names(request, family):
            path = machine.find_host_tool(name)
            if path:
                yield path
    # A Windows host can fetch no compiler, so its own counts even without `host_tools`.
    if os.name == "nt":
        on_path = machine.find_host_program(family)
        if on_path:
            yield on_path
        msys2_root = Path(os.environ.get("MSYS2_ROOT") or "C:/msys64")
        for msys2_environment in _MSYS2_ENVIRONMENTS:
            path = msys2_root / msys2_environment / f"bin/{family}.exe"
            if path.exists():
                yield path


def _list_program_names(request: CompilerRequest, family: str) -> list[str]:
    """Return the names that the compiler may have on PATH, such as gcc and gcc-13."""
    name = family
    if request.platform != machine.detect_host():
        name = f"{request.platform.triple}-{family}"
    names = [name]
    if request.family == "mingw":
        names.insert(0, f"{name}-posix")
    if request.version:
        major = request.version.partition(".")[0]
        names.append(f"{name}-{major}")
    else:
        majors = range(_OLDEST_MAJOR, (request.newest_accepted or _NEWEST_MAJOR) + 1)
        names += [f"{name}-{major}" for major in reversed(majors)]
    return names


class NamedToolchain(Toolchain, frozen=True):
    """A compiler that the matrix file names. It may be the project's, so only a build starts it."""

    platform: Platform
    c: Path
    cxx: Path | None
    fortran: Path | None

    def prepare(self, provisioner: Provisioner) -> Compilers:
        compiler = identify_compiler(self.c)
        if not compiler:
            raise StageError(f"{self.c} does not answer like gcc or clang. Check that it runs")
        named_cxx = identify_compiler(self.cxx) if self.cxx else None
        host_compiler = HostCompiler(
            platform=self.platform,
            info=compiler,
            cxx=self.cxx or compiler.find_sibling("cxx"),
            fortran=self.fortran or compiler.find_sibling("fortran"),
            cxx_family=named_cxx.family if named_cxx else "",
        )
        return host_compiler.prepare(provisioner)


def locate_named_compiler(
    name: str, compiler: NamedCompiler, platform: Platform, matrix_folder: Path
) -> NamedToolchain:
    """Return the toolchain of an entry of `compilers:`, without starting any of its programs."""

    def locate_program(given: str) -> Path:
        path = matrix_folder / os.path.expanduser(given)
        if path.is_file():
            return path
        on_path = machine.find_host_program(given)
        if on_path:
            return on_path
        raise StageError(f"there is no {given}. Correct the path of '{name}' under `compilers:`")

    cxx = locate_program(compiler.cxx) if compiler.cxx else None
    fortran = locate_program(compiler.fortran) if compiler.fortran else None
    return NamedToolchain(platform=platform, c=locate_program(compiler.c), cxx=cxx, fortran=fortran)
